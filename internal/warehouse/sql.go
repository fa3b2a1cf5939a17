package warehouse

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"sf2dbt/internal/dialect"
	"sf2dbt/internal/schema"
)

const (
	// maxStatement keeps a statement under Snowflake's 1 MB.
	maxStatement = 900_000
	// idsPerStatement bounds an IN list.
	idsPerStatement = 10_000
)

// Timestamp returns a UTC timestamp literal; the zero time is NULL.
func Timestamp(d dialect.Dialect, t time.Time) string {
	text := "null"
	if !t.IsZero() {
		text = t.UTC().Format("'2006-01-02 15:04:05.000'")
	}
	return text + "::" + d.Type(schema.Timestamp)
}

// now is the warehouse's clock in UTC, which all runs share.
func (w *Warehouse) now() string {
	return w.Dialect.Pick("make_timestamp(epoch_us(now()))", "sysdate()")
}

// List returns texts as the parenthesised literals of an IN.
func (w *Warehouse) List(texts []string) string {
	return "(" + join(texts, w.Dialect.Literal) + ")"
}

// nullable returns a literal, or NULL for empty text.
func (w *Warehouse) nullable(text string) string {
	if text == "" {
		return "null::varchar"
	}
	return w.Dialect.Literal(text)
}

// element reads one key of a record, as JSON.
func (w *Warehouse) element(record, key string) string {
	return w.Dialect.Pick("json_extract("+record+", "+jsonPath(key)+")", dialect.Element(record, key))
}

func jsonPath(key string) string { return dialect.DuckDB.Literal(`$."` + key + `"`) }

// jsonText reads a record as text.
func (w *Warehouse) jsonText(record string) string {
	return w.Dialect.Pick(record+"::varchar", "to_json("+record+")")
}

// Digest returns a 64-bit hash of a value, fit to stand for it in a comparison.
// DuckDB's hash barely mixes every eighth byte, so that texts two digits apart often collide; the shifted copy covers those bytes.
func (w *Warehouse) Digest(value string) string {
	return fmt.Sprintf(w.Dialect.Pick("hash(%s::varchar, '1234' || %[1]s::varchar)", "hash(%s)"), value)
}

// without is a record less some keys.
func (w *Warehouse) without(record string, keys []string) string {
	if len(keys) == 0 {
		return record
	}
	// DuckDB's JSON functions would respell numbers and escapes, and records are compared as text. A record is flat.
	pair := `,"(?:` + strings.Join(each(keys, regexp.QuoteMeta), "|") + `)":(?:"(?:[^"\\]|\\.)*"|[^,}]*)`
	return w.Dialect.Pick(
		fmt.Sprintf("('{' || ltrim(regexp_replace(',' || substr(%s::varchar, 2), %s, '', 'g'), ','))::json", record, w.Dialect.Literal(pair)),
		"object_delete("+record+", "+join(keys, w.Dialect.Literal)+")::variant")
}

// valueLists turns rows of literals into relations named v, as few as fit in a statement each.
func valueLists(columns []string, rows [][]string) []string {
	var lists []string
	var list strings.Builder
	for i, row := range rows {
		list.WriteString("(" + strings.Join(row, ", ") + ")")
		if i == len(rows)-1 || list.Len()+len(strings.Join(rows[i+1], ", ")) > maxStatement {
			lists = append(lists, fmt.Sprintf("(select * from (values %s) as t (%s)) as v", list.String(), strings.Join(columns, ", ")))
			list.Reset()
		} else {
			list.WriteString(", ")
		}
	}
	return lists
}

// upserts returns the MERGEs of rows of literals into a table, on the first keys of the columns.
func upserts(table string, columns []string, keys int, rows [][]string) []string {
	same := func(column string) string { return "t." + column + " = v." + column }
	return each(valueLists(columns, rows), func(v string) string {
		return fmt.Sprintf("merge into %s as t using %s on %s when matched then update set %s when not matched then insert (%s) values (%s)",
			table, v, strings.Join(each(columns[:keys], same), " and "), join(columns[keys:], assignment),
			strings.Join(columns, ", "), join(columns, fromV))
	})
}

func number(n int64) string { return strconv.FormatInt(n, 10) }

func fromV(column string) string      { return "v." + column }
func assignment(column string) string { return column + " = v." + column }

func each[T any](items []T, render func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = render(item)
	}
	return texts
}

func join[T any](items []T, render func(T) string) string {
	return strings.Join(each(items, render), ", ")
}
