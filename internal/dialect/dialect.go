// Package dialect knows how each warehouse spells types, names, literals and reads from a record.
//
// It links no driver. Any text that it quotes stays text.
package dialect

import (
	"strings"

	"sf2dbt/internal/schema"
)

// A Dialect is a warehouse's SQL. Its value is the warehouse type of the config.
type Dialect string

// The supported warehouses.
const (
	DuckDB    Dialect = "duckdb"
	Snowflake Dialect = "snowflake"
)

// Pick returns the spelling that belongs to d.
func (d Dialect) Pick(duckdb, snowflake string) string {
	if d == Snowflake {
		return snowflake
	}
	return duckdb
}

// Fold gives a name the letter case that the warehouse stores.
func (d Dialect) Fold(name string) string {
	if d == Snowflake {
		return strings.ToUpper(name)
	}
	return strings.ToLower(name)
}

// Quote folds and quotes each part of a name, so that reserved words are safe and unquoted SQL still finds it.
func (d Dialect) Quote(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = `"` + strings.ReplaceAll(d.Fold(part), `"`, `""`) + `"`
	}
	return strings.Join(quoted, ".")
}

// Literal returns text as a string literal. NUL, which ends a statement early, is dropped.
func (d Dialect) Literal(text string) string {
	if d == Snowflake {
		text = strings.ReplaceAll(text, `\`, `\\`)
	}
	return "'" + strings.ReplaceAll(strings.ReplaceAll(text, "\x00", ""), "'", "''") + "'"
}

// Variant is the type of a column that holds JSON.
func (d Dialect) Variant() string { return d.Pick("json", "variant") }

// Type returns the warehouse type of a logical type, fit for a cast.
func (d Dialect) Type(t schema.Type) string {
	switch t {
	case schema.Boolean, schema.Date, schema.Time:
		return string(t)
	case schema.Number:
		return d.Pick("decimal(38, 10)", "number(38, 10)")
	case schema.Precise:
		return d.Pick("decimal(38, 18)", "number(38, 18)")
	case schema.Timestamp:
		return d.Pick("timestamp", "timestamp_ntz")
	default:
		return "varchar"
	}
}

// ColumnType returns the warehouse type of a model's column: the user's, or else the field's.
func (d Dialect) ColumnType(c schema.Column) string {
	if c.SQLType != "" {
		return c.SQLType
	}
	return d.Type(c.Type)
}
