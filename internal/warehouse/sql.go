package warehouse

import (
	"time"

	"sf2dbt/internal/dialect"
	"sf2dbt/internal/schema"
)

// SQL is a warehouse's Dialect and its spelling of all else that differs between warehouses.
// Every argument and result is SQL, except keys, the parts of names and type names.
// Only Begin, AddToTally and FloatStandIn may be unset.
type SQL struct {
	dialect.Dialect

	// Now is the warehouse's clock in UTC, which all runs share.
	Now string
	// Begin opens a transaction, where no Meter names it. Empty stands for the standard statement.
	Begin string

	// RecordType is the column type of stored records, DigestType that of a Digest, and VariedType that of text
	// which is not worth compressing.
	RecordType, DigestType, VariedType string
	// ListTables is a query for the names of a schema's tables.
	ListTables func(database, schema string) string
	// FindSchema is a query that has a row if the schema exists.
	FindSchema func(database, schema string) string
	// CreateSchema and CreateTable create what is missing. Two runs may send the same one at once.
	CreateSchema func(database, schema string) string
	CreateTable  func(NewTable) string
	// Tally is a query for one row about a raw table: its row_count, its highest load_id or 0, and its newest stamp.
	// What it costs does not grow with the table.
	Tally func(database, schema, table string) string
	// AddToTally is the statement that a commit sends after its rows. It is nil where the warehouse counts by itself.
	AddToTally func(schema, table string, rows Addition) string
	// Indexed means that a raw table's rows are found by _id without a scan, but not by _modstamp.
	Indexed bool
	// TempName returns the name to give a temporary table.
	TempName func(database, schema, name string) string
	// TempTable creates or replaces a temporary table, from a column list in parentheses or from AS and a query.
	// Its rows will be read in ranges of the paged columns.
	TempTable func(name, definition string, paged ...string) string

	// Element reads one key of a record as JSON, and ElementText as text.
	Element, ElementText func(record, key string) string
	// Elements reads some keys of a record, as the argument of a Digest.
	Elements func(record string, keys []string) string
	// Unpack prepares a relation for reading many keys of its column "record". What read returns can be cast.
	Unpack func(relation string, keys []string) (unpacked string, read func(key string) string)
	// Without is a record less some keys, of which there is one at least. The rest keeps its spelling.
	Without func(record string, keys []string) string
	// JSONText shows JSON as text.
	JSONText func(value string) string
	// RecordBytes measures a record, or is 0 where no batch has to fit in memory.
	RecordBytes func(record string) string
	// Digest is a 64-bit hash of JSON, fit to stand for it in a comparison. It may change with the warehouse's version.
	Digest func(value string) string

	// MaxBy aggregates to the value of the row that has the greatest order.
	MaxBy func(value, order string) string
	// Contains tests for a part of a text.
	Contains func(text, part string) string
	// CastOrNull gives text a type, or is NULL if it does not fit.
	CastOrNull func(text, sqlType string) string
	// LastingHash is a hash in lower-case hexadecimal that no version of the warehouse changes.
	LastingHash func(text string) string
	// ByteLength is about how many bytes a text has.
	ByteLength func(text string) string
	// Concat joins any number of texts, among which NULL counts as empty.
	Concat func(texts []string) string

	// UserSession readies a session to evaluate the user's views, in UTC. It is empty if every session is ready.
	UserSession func(database string) string
	// TypeName turns the driver's name for a type into the standard one, such as DECIMAL, where they differ.
	TypeName func(driversName string) string
	// Flatten takes a value and the TypeName of its type. It turns a timestamp with a zone into one in UTC,
	// and a list, an object or JSON into text. Text loses a collation that ignores differences. Any other value stays.
	Flatten func(value, sqlType string) string
	// FloatStandIn is text that tells all floats apart. It is nil if a float's own text does.
	FloatStandIn func(value string) string
	// CaselessNames means that even quoted names match in any letter case.
	CaselessNames bool
}

// A NewTable is a table to create.
type NewTable struct {
	Database, Schema, Name string
	// Columns is their list, in parentheses.
	Columns string
	// Indexes are the lists of columns by which a few rows of many are looked up.
	Indexes []string
	// Raw marks an object's table, whose indexes the warehouse chooses.
	Raw bool
}

// CountingTally is SQL.Tally for a warehouse that answers these aggregates from metadata.
func CountingTally(table string) string {
	return "select count(*) as row_count, coalesce(max(_load_id), 0) as load_id, max(_modstamp) as newest from " + table
}

// Timestamp returns a UTC timestamp literal; the zero time is NULL.
func (q SQL) Timestamp(t time.Time) string {
	text := "null"
	if !t.IsZero() {
		text = t.UTC().Format("'2006-01-02 15:04:05.000'")
	}
	return text + "::" + q.Type(schema.Timestamp)
}

// List returns texts as the parenthesised literals of an IN.
func (q SQL) List(texts []string) string { return "(" + Join(texts, q.Literal) + ")" }

// Nullable returns a literal, or NULL for empty text.
func (q SQL) Nullable(text string) string {
	if text == "" {
		return "null::varchar"
	}
	return q.Literal(text)
}

// omit is Without for any number of keys.
func (q SQL) omit(record string, keys []string) string {
	if len(keys) == 0 {
		return record
	}
	return q.Without(record, keys)
}
