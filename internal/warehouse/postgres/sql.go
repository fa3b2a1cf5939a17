package postgres

import (
	"database/sql"
	"fmt"
	"regexp"
	"strings"

	"sf2dbt/internal/dialect"
	"sf2dbt/internal/warehouse"
)

const now = "(statement_timestamp() at time zone 'UTC')"

// SQL implements warehouse.Driver.
func (v *Driver) SQL() warehouse.SQL {
	q := spellings
	q.Dialect = inDatabase{d, v.database}
	return q
}

// inDatabase is the Dialect of a session, which reaches only one database and knows that by its exact name.
type inDatabase struct {
	SQL
	database string
}

// Quote leaves the database out of a longer name, since not every statement takes one.
func (s inDatabase) Quote(parts ...string) string {
	switch {
	case parts[0] != s.database:
		return d.Quote(parts...)
	case len(parts) > 1:
		return d.Quote(parts[1:]...)
	}
	return dialect.QuoteExactly(s.database)
}

var spellings = warehouse.SQL{
	Dialect: d,
	Now:     now,
	Begin:   "begin; set local " + ownTransaction + " = 'on'",

	RecordType: "jsonb",
	DigestType: "bigint",
	VariedType: "varchar",
	// The information schema would hide a table on which the role has no privilege, and a run would take it for lost.
	ListTables: func(_, schema string) string {
		return "select tablename from pg_catalog.pg_tables where schemaname = " + d.Literal(d.Fold(schema))
	},
	FindSchema: func(_, schema string) string {
		return "select nspname from pg_catalog.pg_namespace where nspname = " + d.Literal(d.Fold(schema))
	},
	CreateSchema: func(_, schema string) string { return unlessPresent("create schema " + d.Quote(schema)) },
	CreateTable:  createTable,
	Tally:        tally,
	AddToTally:   addToTally,
	Indexed:      true,
	TempName:     func(_, _, name string) string { return d.Quote("pg_temp", name) },
	TempTable:    tempTable,

	Element:     func(record, key string) string { return "(" + record + " -> " + d.Literal(key) + ")" },
	ElementText: func(record, key string) string { return "(" + record + " ->> " + d.Literal(key) + ")" },
	Elements: func(record string, keys []string) string {
		return "(select array(select whole -> key from unnest(" + textArray(keys) + ") as key) " +
			"from unnest(array[" + record + "]) as whole)"
	},
	Unpack: func(relation string, keys []string) (string, func(string) string) {
		parse, read := d.Fields(keys)
		return "(select *, " + parse + " from " + relation + ")", read
	},
	Without:     func(record string, keys []string) string { return "(" + record + " - " + textArray(keys) + ")" },
	JSONText:    func(value string) string { return value + "::text" },
	RecordBytes: func(record string) string { return "pg_column_size(" + record + ")::bigint" },
	// jsonb's own hash gives a number and its negative one value.
	Digest: func(value string) string { return "('x' || left(" + sha256(value+"::text") + ", 16))::bit(64)::bigint" },

	MaxBy: func(value, order string) string {
		return "(array_agg(" + value + " order by " + order + " desc nulls last))[1]"
	},
	Contains:    func(text, part string) string { return "(strpos(" + text + ", " + part + ") > 0)" },
	CastOrNull:  d.TryCast,
	LastingHash: sha256,
	ByteLength:  func(text string) string { return "octet_length(" + text + ")" },
	// A function takes at most 100 arguments, and an array any number.
	Concat: func(texts []string) string { return "array_to_string(array[" + strings.Join(texts, ", ") + "], '')" },

	// NOT IN compares each row with every other unless its hash table may take this much, which is 1 GB.
	UserSession: func(string) string { return "set work_mem = '16MB'; set hash_mem_multiplier = 64" },
	TypeName:    typeName,
	Flatten:     flatten,
}

func textArray(texts []string) string {
	return "array[" + warehouse.Join(texts, d.Literal) + "]::text[]"
}

func sha256(text string) string { return "encode(sha256(convert_to(" + text + ", 'UTF8')), 'hex')" }

// anonymous returns a statement that runs a block of PL/pgSQL.
func anonymous(block string) string { return "do " + d.Literal(block) }

// takeTurns makes the transactions that create something wait for each other, whatever their order of tables.
const takeTurns = "perform pg_advisory_xact_lock(hashtextextended('sf2dbt: create', 0));"

// unlessPresent stands for IF NOT EXISTS, which fails when another session is creating the same thing.
func unlessPresent(statements ...string) string {
	return anonymous("begin " + takeTurns + " begin " + strings.Join(statements, "; ") +
		"; exception when duplicate_schema or duplicate_table or unique_violation then null; end; end")
}

var idColumn = regexp.MustCompile(`\b(_id|record_id) varchar`)

// byteOrdered has a list of columns sort Ids as Salesforce does, whatever the database's language is.
func byteOrdered(columns string) string { return idColumn.ReplaceAllString(columns, `$0 collate "C"`) }

// twoRowsAPage leaves a record of up to 4 KB as it is. Compressing one takes longer than storing it, and saves little.
const twoRowsAPage = " with (toast_tuple_target = 4080)"

func createTable(t warehouse.NewTable) string {
	table := d.Quote(t.Schema, t.Name)
	statements := []string{"create table " + table + " " + byteOrdered(t.Columns)}
	if t.Raw {
		return unlessPresent(statements[0]+twoRowsAPage) + ";\n" + adoptRawTable(t.Schema, t.Name)
	}
	for _, columns := range t.Indexes {
		statements = append(statements, "create index on "+table+" ("+columns+")")
	}
	return unlessPresent(statements...)
}

// tempTable gathers the statistics of a filled table, since autovacuum never visits a temporary one.
func tempTable(name, definition string, paged ...string) string {
	create := "drop table if exists " + name + "; create temporary table " + name + " "
	if strings.HasPrefix(definition, "(") {
		return create + byteOrdered(definition)
	}
	create += definition
	if len(paged) > 0 {
		create += "; create index on " + name + " (" + strings.Join(paged, ", ") + ")"
	}
	return create + "; analyze " + name
}

var typeNames = map[string]string{
	"INT2": "SMALLINT", "INT4": "INTEGER", "INT8": "BIGINT", "NUMERIC": "DECIMAL", "FLOAT4": "REAL", "FLOAT8": "DOUBLE",
	"BOOL": "BOOLEAN", "BYTEA": "BINARY", "JSONB": "JSON",
	"POINT": "GEOMETRY", // it would pass for an integer
}

func typeName(driversName string) string {
	if strings.HasPrefix(driversName, "_") {
		return "ARRAY"
	}
	if name, differs := typeNames[driversName]; differs {
		return name
	}
	return driversName
}

func flatten(value, sqlType string) string {
	switch sqlType {
	case "TIMESTAMPTZ":
		return "(" + value + " at time zone 'UTC')"
	case "TEXT", "VARCHAR", "BPCHAR":
		return "(" + value + `::text collate "default")`
	case "ARRAY":
		return "to_json(" + value + ")"
	case "JSON":
		return "(" + value + " #>> '{}')"
	}
	return value
}

// Patched implements warehouse.Driver.
func (*Driver) Patched(_ *sql.Conn, stored, given string, kept, fresh []string) (string, error) {
	const only = "(select %s - array(select jsonb_object_keys(%[1]s) except select unnest(%s)))"
	old, changed := fmt.Sprintf(only, stored, textArray(kept)), fmt.Sprintf(only, given, textArray(fresh))
	return "(" + old + " || " + changed + ")", nil
}
