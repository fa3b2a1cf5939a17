package warehouse

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"time"

	"sf2dbt/internal/dialect"
)

// ErrBusy means that another process holds the database or the object.
var ErrBusy = errors.New("in use by another process")

// A Place is one org's schema and stage.
type Place struct{ Schema, Stage string }

// A Load labels the rows of one commit.
type Load struct {
	ID     int64
	Time   time.Time
	Reason string
}

// A Row is one record on its way to a staged file. Stamp is a canonical datetime, or empty.
type Row struct {
	ID, Stamp []byte
	Deleted   bool
	JSON      []byte
}

// An Encoder writes rows in the format that its warehouse loads. It keeps no reference to a Row.
type Encoder interface {
	Write(row *Row) error
	// Close flushes; it leaves the underlying writer open.
	Close() error
}

// A Driver holds only what differs between warehouses. Its methods are safe for concurrent use.
type Driver interface {
	Dialect() dialect.Dialect
	DB() *sql.DB
	// Database names the database that holds every Place.
	Database() string
	// Exclusive reports whether opening the database already shuts out every other process.
	Exclusive() bool
	// Explain adds a remedy to an error of the database, where it knows one.
	Explain(err error) error
	Close() error

	// NewEncoder starts a staged file, whose name ends in Extension.
	NewEncoder(w io.Writer) Encoder
	Extension() string
	// BatchBytes is how many bytes of records, each of about the given size, are worth one commit.
	BatchBytes(recordBytes int64) int64
	// Reserve makes room to store so many records of about the given size.
	Reserve(ctx context.Context, rows, recordBytes int64) error
	// ReserveDelete makes room to delete rows from all over a table.
	ReserveDelete(ctx context.Context, table string) error
	// Grow makes more room if err was for want of it, and reports whether to try again.
	Grow(ctx context.Context, err error) bool

	// CreateStage creates the stage if it is missing.
	CreateStage(ctx context.Context, place Place) error
	// Upload makes a finished local file loadable under its Name. It may remove the local file.
	Upload(ctx context.Context, place Place, file *File) error
	// Staged lists the names of all uploaded files.
	Staged(ctx context.Context, place Place) ([]string, error)
	// Unstage removes the uploaded files in a folder, which ends in a slash.
	Unstage(ctx context.Context, place Place, folder string) error

	// FileStore returns where downloaded files are kept. workDir is a folder of this run alone, which may not exist yet.
	FileStore(place Place, workDir string) FileStore

	// Copy appends every row of the files to a table of RawColumns, or fails. It issues no DDL.
	Copy(ctx context.Context, tx Executor, place Place, table string, files []*File, load Load) error
	// Incoming returns SQL for a relation of RawColumns that holds the files' rows, valid on conn until the next call.
	// It may issue DDL, so it runs outside any transaction.
	Incoming(ctx context.Context, conn *sql.Conn, place Place, files []*File, load Load) (string, error)
	// Patched returns SQL, valid on conn, for the record that has the kept fields of stored and the fresh fields of given.
	// No field is both.
	Patched(conn *sql.Conn, stored, given string, kept, fresh []string) (string, error)
}

// An Executor is a pool, a connection or a transaction.
type Executor interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}
