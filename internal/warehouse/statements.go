package warehouse

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// MaxStatement keeps a statement under 1 MB, the least that a warehouse takes.
	MaxStatement = 900_000
	// IDsPerStatement bounds an IN list.
	IDsPerStatement = 10_000
)

// ValueLists turns rows of literals into relations named v, as few as fit in a statement each.
func ValueLists(columns []string, rows [][]string) (lists []string) {
	start, size := 0, 0
	for i, row := range rows {
		rowSize := len(strings.Join(row, ", ")) + len("(), ")
		if i > start && size+rowSize > MaxStatement {
			lists, start, size = append(lists, valueList(columns, rows[start:i])), i, 0
		}
		size += rowSize
	}
	if len(rows) > 0 {
		lists = append(lists, valueList(columns, rows[start:]))
	}
	return lists
}

// valueList spells a value once if all rows share it, since parsing the values is most of such a statement's time.
// The first column is always listed, to keep the number of rows.
func valueList(columns []string, rows [][]string) string {
	var selected, listed []string
	kept := make([][]string, len(rows))
	for at, column := range columns {
		differs := func(row []string) bool { return row[at] != rows[0][at] }
		if at > 0 && !slices.ContainsFunc(rows, differs) {
			selected = append(selected, rows[0][at]+" as "+column)
			continue
		}
		selected, listed = append(selected, "t."+column), append(listed, column)
		for i, row := range rows {
			kept[i] = append(kept[i], row[at])
		}
	}
	values := Join(kept, func(row []string) string { return "(" + strings.Join(row, ", ") + ")" })
	return fmt.Sprintf("(select %s from (values %s) as t (%s)) as v",
		strings.Join(selected, ", "), values, strings.Join(listed, ", "))
}

const upsertStatement = `merge into %s as t using %s on %s
when matched then update set %s
when not matched then insert (%s) values (%s)`

// Upserts returns the MERGEs of rows of literals into a table, on the first keys of the columns.
func Upserts(table string, columns []string, keys int, rows [][]string) []string {
	same := strings.Join(Map(columns[:keys], func(key string) string { return "t." + assignment(key) }), " and ")
	return Map(ValueLists(columns, rows), func(v string) string {
		return fmt.Sprintf(upsertStatement, table, v, same,
			Join(columns[keys:], assignment), strings.Join(columns, ", "), Join(columns, fromV))
	})
}

// FirstOfEach returns a relation of the first row of each partition, with one more column, _rank.
// rows is what follows a FROM.
func FirstOfEach(rows, partition, order string) string {
	return "(select * from " + ranked(rows, partition, order) + " where _rank = 1)"
}

func ranked(rows, partition, order string) string {
	const relation = "(select *, row_number() over (partition by %s order by %s) as _rank from %s) as ranked"
	return fmt.Sprintf(relation, partition, order, rows)
}

// Fill replaces the named blanks of a long statement, such as {table}. What it puts in is not searched again.
func Fill(statement string, blanks map[string]any) string {
	var pairs []string
	for name, value := range blanks {
		pairs = append(pairs, "{"+name+"}", fmt.Sprint(value))
	}
	return strings.NewReplacer(pairs...).Replace(statement)
}

// Number returns an integer literal.
func Number(n int64) string { return strconv.FormatInt(n, 10) }

func fromV(column string) string      { return "v." + column }
func assignment(column string) string { return column + " = v." + column }

// Map renders each item.
func Map[T any](items []T, render func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = render(item)
	}
	return texts
}

// Join renders each item, with commas between.
func Join[T any](items []T, render func(T) string) string {
	return strings.Join(Map(items, render), ", ")
}
