package duckdb

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sf2dbt/internal/dialect"
	"sf2dbt/internal/warehouse"
)

const now = "make_timestamp(epoch_us(now()))"

// SQL implements warehouse.Driver.
func (*Driver) SQL() warehouse.SQL { return spellings }

var spellings = warehouse.SQL{
	Dialect: d,
	Now:     now,

	RecordType: "json using compression zstd",
	DigestType: "ubigint",
	VariedType: "varchar using compression uncompressed",
	ListTables: func(database, schema string) string {
		return "select table_name from duckdb_tables() where database_name = " + d.Literal(database) +
			" and lower(schema_name) = " + d.Literal(d.Fold(schema))
	},
	FindSchema: func(database, schema string) string {
		return "select schema_name from information_schema.schemata where catalog_name = " + d.Literal(database) +
			" and schema_name = " + d.Literal(d.Fold(schema))
	},
	CreateSchema: func(database, schema string) string {
		return "create schema if not exists " + d.Quote(database, schema)
	},
	CreateTable: func(t warehouse.NewTable) string {
		return "create table if not exists " + d.Quote(t.Database, t.Schema, t.Name) + " " + t.Columns
	},
	Tally: func(database, schema, table string) string {
		return warehouse.CountingTally(d.Quote(database, schema, table))
	},
	TempName: func(_, _, name string) string { return d.Quote(name) },
	TempTable: func(name, definition string, _ ...string) string {
		return "create or replace temporary table " + name + " " + definition
	},

	Element:     func(record, key string) string { return "json_extract(" + record + ", " + jsonPath(key) + ")" },
	ElementText: func(record, key string) string { return "json_extract_string(" + record + ", " + jsonPath(key) + ")" },
	Elements:    pick,
	Unpack:      unpack,
	Without:     without,
	JSONText:    func(value string) string { return value + "::varchar" },
	RecordBytes: func(record string) string { return "strlen(" + record + "::varchar)" },
	Digest:      digest,

	MaxBy:       func(value, order string) string { return "max_by(" + value + ", " + order + ")" },
	Contains:    func(text, part string) string { return "contains(" + text + ", " + part + ")" },
	CastOrNull:  dialect.TryCast,
	LastingHash: func(text string) string { return "sha1(" + text + ")" },
	ByteLength:  func(text string) string { return "strlen(" + text + ")" },
	Concat:      func(texts []string) string { return "concat(" + strings.Join(texts, ", ") + ")" },

	TypeName:      typeName,
	UserSession:   func(database string) string { return "use " + d.Quote(database) + "; set timezone = 'UTC'" },
	Flatten:       flatten,
	CaselessNames: true,
}

func jsonPath(key string) string { return d.Literal(`$."` + key + `"`) }

// jsonPaths is a list of paths, for which DuckDB parses a record only once.
func jsonPaths(keys []string) string { return "[" + warehouse.Join(keys, jsonPath) + "]" }

// unpack extracts all keys in one call. A call for each would hold a parsed copy of the records, and run out of memory.
func unpack(relation string, keys []string) (string, func(key string) string) {
	unpacked := "(select *, json_extract_string(record, " + jsonPaths(keys) + ") as texts from " + relation + ")"
	return unpacked, func(key string) string { return fmt.Sprintf("texts[%d]", slices.Index(keys, key)+1) }
}

// without edits the text of a record, which is flat. DuckDB's JSON functions would respell numbers and escapes,
// and records are compared as text.
func without(record string, keys []string) string {
	pair := `,"(?:` + strings.Join(warehouse.Map(keys, regexp.QuoteMeta), "|") + `)":(?:"(?:[^"\\]|\\.)*"|[^,}]*)`
	const edit = "('{' || ltrim(regexp_replace(',' || substr(%s::varchar, 2), %s, '', 'g'), ','))::json"
	return fmt.Sprintf(edit, record, d.Literal(pair))
}

// digest does not use DuckDB's hash, which is four times as fast but often gives one value to two texts that are two
// digits apart. A collision would drop a changed record.
func digest(value string) string { return "md5_number_lower(" + value + "::varchar)" }

func typeName(driversName string) string {
	if strings.HasSuffix(driversName, "]") {
		return "LIST"
	}
	return driversName
}

func flatten(value, sqlType string) string {
	switch sqlType {
	case "TIMESTAMPTZ":
		return "timezone('UTC', " + value + ")"
	case "LIST", "ARRAY", "STRUCT", "MAP":
		return "to_json(" + value + ")"
	case "JSON": // reading a number out of it would go through a double
		const unquoted = "(case when json_type(%s) in ('VARCHAR', 'NULL') then %[1]s ->> '$' else %[1]s::varchar end)"
		return fmt.Sprintf(unquoted, value)
	}
	return value
}
