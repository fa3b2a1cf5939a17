package project

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"

	"sf2dbt/describe"
	"sf2dbt/internal/config"
	"sf2dbt/internal/dialect"
	"sf2dbt/internal/fakeorg"
	"sf2dbt/internal/schema"
	"sf2dbt/internal/warehouse/duckdb"
	"sf2dbt/internal/warehouse/snowflake"
)

// Query runs SQL on the warehouse and returns its rows as text. NULL is empty.
func (p *Project) Query(format string, args ...any) (table [][]string) {
	p.T.Helper()
	ctx := p.T.Context()
	var db *sql.DB
	query := fmt.Sprintf(format, args...)
	if p.Snowflake != nil {
		driver, err := snowflake.Open(ctx, p.Snowflake.Settings(database))
		p.must(err)
		defer func() { p.must(driver.Close()) }()
		db = driver.DB()
	} else {
		driver, err := duckdb.Open(ctx, duckdb.Options{Path: p.Path("warehouse.duckdb"), WorkDir: p.T.TempDir()})
		p.must(err)
		defer func() { p.must(driver.Close()) }()
		db, query = driver.DB(), "reset memory_limit; use "+driver.Database()+"; "+query
	}
	rows, err := db.QueryContext(ctx, query)
	p.must(err)
	defer func() { p.must(rows.Close()) }()
	columns, err := rows.Columns()
	p.must(err)
	cells, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range cells {
		targets[i] = &cells[i]
	}
	for rows.Next() {
		p.must(rows.Scan(targets...))
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = cell.String
		}
		table = append(table, row)
	}
	p.must(rows.Err())
	return table
}

// Holds fails the test unless a query gives the wanted text: rows separated by ";", cells by ",".
func (p *Project) Holds(want, format string, args ...any) {
	p.T.Helper()
	var rows []string
	for _, row := range p.Query(format, args...) {
		rows = append(rows, strings.Join(row, ","))
	}
	if got := strings.Join(rows, ";"); got != want {
		p.T.Fatalf("%s\n got %s\nwant %s", fmt.Sprintf(format, args...), got, want)
	}
}

// Raw returns the name of an object's raw table.
func (p *Project) Raw(object string) string { return p.Dialect.Quote("raw_data", object) }

// Newest returns the newest stored version of each record of a raw table, by _id. IsDeleted is "true" or "false" in each.
func (p *Project) Newest(table string) map[string]fakeorg.Row {
	p.T.Helper()
	records := map[string]fakeorg.Row{}
	for _, row := range p.Query("select _id, _deleted::varchar, %s from %s qualify row_number() over (partition by _id order by _load_id desc) = 1",
		p.Dialect.Pick("record::varchar", "to_json(record)"), table) {
		decoder := json.NewDecoder(strings.NewReader(row[2]))
		decoder.UseNumber()
		var values map[string]any
		p.must(decoder.Decode(&values))
		record := fakeorg.Row{}
		for field, value := range values {
			if record[field] = fmt.Sprint(value); value == json.Number(record[field]) {
				record[field] = decimal(record[field], 40)
			}
		}
		record[schema.DeletedField] = row[1]
		records[row[0]] = record
	}
	return records
}

// RawEqualsOrg fails the test unless each object's newest versions equal the org, cell for cell.
func (p *Project) RawEqualsOrg(objects ...string) {
	p.T.Helper()
	for _, object := range objects {
		if diff := Difference(p.Org.Rows(object), p.Newest(p.Raw(object)), p.FieldNames(object)); diff != "" {
			p.T.Fatalf("%s differs (-org +warehouse):\n%s", object, diff)
		}
	}
}

// FieldNames lists the fields that the org shows of an object.
func (p *Project) FieldNames(object string) (names []string) {
	for _, f := range p.Org.Fields(object) {
		if f.Name != "LastViewedDate" && f.Name != "LastReferencedDate" {
			names = append(names, f.Name)
		}
	}
	return names
}

// Difference compares some fields of the org's rows with stored ones, by Id.
// A stored row that the org no longer has must be marked deleted.
func Difference(org []fakeorg.Row, stored map[string]fakeorg.Row, fields []string) string {
	narrow := func(row fakeorg.Row) fakeorg.Row {
		narrowed := fakeorg.Row{schema.DeletedField: "false"}
		for _, field := range append(slices.Clone(fields), schema.DeletedField) {
			if row[field] != "" {
				narrowed[field] = row[field]
			}
		}
		return narrowed
	}
	want, got := map[string]fakeorg.Row{}, map[string]fakeorg.Row{}
	for _, row := range org {
		want[row[schema.IDField]] = narrow(row)
	}
	for id, row := range stored {
		if want[id] != nil || row[schema.DeletedField] != "true" {
			got[id] = narrow(row)
		}
		if maps.Equal(want[id], got[id]) {
			delete(want, id)
			delete(got, id)
		}
	}
	diff := cmp.Diff(want, got)
	return diff[:min(len(diff), 4000)]
}

// ModelEqualsOrg fails the test unless each object's staging model, as dbt built it, equals the org cell for cell.
func (p *Project) ModelEqualsOrg(objects ...string) {
	p.T.Helper()
	for _, object := range objects {
		p.SourceEqualsOrg("salesforce", p.Org, object)
	}
}

// SourceEqualsOrg is ModelEqualsOrg for one source of several.
func (p *Project) SourceEqualsOrg(source string, org *fakeorg.Org, object string) {
	p.T.Helper()
	cfg, err := config.Load(p.Path("sf2dbt.yml"))
	p.must(err)
	lock, err := describe.ReadLock(describe.LockPath(cfg))
	p.must(err)
	locked := lock.Source(source).Object(object)
	settings, _ := cfg.Sources[slices.IndexFunc(cfg.Sources, func(s config.Source) bool { return s.Name == source })].Settings(object)
	columns, err := locked.Columns(settings)
	p.must(err)
	columns = slices.DeleteFunc(columns, func(c schema.Column) bool { return c.Status != schema.Synced || c.Name == schema.DeletedField })
	list, fields := []string{"_id", "is_deleted::varchar"}, []string{}
	for _, c := range columns {
		list, fields = append(list, asText(p.Dialect, c)), append(fields, c.Name)
	}
	built := map[string]fakeorg.Row{}
	table := p.Query("select %s from main.stg_%s_%s", strings.Join(list, ", "), source, locked.Table)
	for _, cells := range table {
		built[cells[0]] = fakeorg.Row{schema.DeletedField: cells[1]}
		for i, c := range columns {
			built[cells[0]][c.Name] = canonical(cells[i+2], c.Type)
		}
	}
	if len(built) != len(table) {
		p.T.Fatalf("the model of %s has %d rows for %d Ids", object, len(table), len(built))
	}
	rows := slices.DeleteFunc(org.Rows(object), func(row fakeorg.Row) bool { return settings.Deletes == "hard" && row[schema.DeletedField] == "true" })
	for _, row := range rows {
		for _, c := range columns {
			row[c.Name] = canonical(row[c.Name], c.Type)
		}
	}
	if diff := Difference(rows, built, fields); diff != "" {
		p.T.Fatalf("the model of %s differs (-org +model):\n%s", object, diff)
	}
}

func asText(d dialect.Dialect, c schema.Column) string {
	if c.Type == schema.Timestamp {
		return fmt.Sprintf(d.Pick("strftime(%s, '%%Y-%%m-%%d %%H:%%M:%%S.%%g')", "to_varchar(%s, 'YYYY-MM-DD HH24:MI:SS.FF3')"), c.Alias)
	}
	return c.Alias + "::varchar"
}

// canonical spells a value so that the org's text and a model's are equal when the values are.
func canonical(text string, t schema.Type) string {
	switch {
	case text == "":
		return text
	case t == schema.Number:
		return decimal(text, 10)
	case t == schema.Precise:
		return decimal(text, 18)
	case t == schema.Timestamp || t == schema.Time:
		whole, fraction, _ := strings.Cut(strings.TrimSuffix(strings.Replace(text, "T", " ", 1), "+00:00"), ".")
		return whole + "." + strings.TrimRight(fraction, "0")
	}
	return text
}

// decimal rounds a number half away from zero, and writes it without exponent or trailing zeros.
func decimal(text string, places int) string {
	number, ok := new(big.Rat).SetString(text)
	if !ok {
		return text
	}
	text = strings.TrimSuffix(strings.TrimRight(number.FloatString(places), "0"), ".")
	if text == "-0" {
		return "0"
	}
	return text
}
