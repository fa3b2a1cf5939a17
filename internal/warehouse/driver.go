package warehouse

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"time"
)

// A Driver is an open warehouse, and holds only what differs from the others. It is safe for concurrent use.
// Only this package calls it.
type Driver interface {
	SQL() SQL
	Traits() Traits
	DB() *sql.DB
	Stage(Place) StageStore
	// Blobs returns where downloaded files are kept. workDir is a folder of this run alone, which may not exist yet.
	Blobs(place Place, workDir string) BlobStore

	// WithRoom makes room for work of some size and runs it. It may run work again after a failure for want of room.
	WithRoom(ctx context.Context, size Size, work func() error) error
	// Patched returns SQL, valid on conn, for the record that has the kept fields of stored and the fresh fields of
	// given. No field is both.
	Patched(conn *sql.Conn, stored, given string, kept, fresh []string) (string, error)
	// Explain adds a remedy to an error of the database, where it knows one.
	Explain(err error) error
	Close() error
}

// Traits are the facts about an open warehouse that callers plan by.
type Traits struct {
	// Database names the database that holds every Place.
	Database string
	// SingleProcess means that opening the database has shut out every other process.
	SingleProcess bool
	// LocalFiles means that downloaded files lie on this machine, so that listing them is free.
	LocalFiles bool
	// Writers is how many commits are worth running side by side.
	Writers int
	// PagesAhead is how many staged pages of one read may wait for a commit.
	PagesAhead int
	// EarlyCopies is how many batches of new records are worth sending at once, each in a transaction of its own.
	// It is zero unless a copy takes no lock that another needs.
	EarlyCopies int
	// BatchBytes is how many bytes of records, each of about the given size, are worth one commit.
	BatchBytes func(recordBytes int64) int64
	// Meter is nil unless the warehouse bills for the time it is awake.
	Meter Meter
}

// A Size tells a warehouse that manages its own memory what some work will do. The zero Size is small work.
type Size struct {
	// Rows of about RecordBytes each will be stored.
	Rows, RecordBytes int64
	// DeletesFrom is the full name of a table from all over which rows will be deleted. A WHERE may narrow it.
	DeletesFrom string
}

// An Executor is a driver's pool, or one of its sessions.
type Executor interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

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

// A StageStore is a driver's side of one Place's stage.
type StageStore interface {
	// NewEncoder starts a staged file, whose name ends in Extension.
	NewEncoder(w io.Writer) Encoder
	Extension() string

	// Create creates the stage if it is missing.
	Create(ctx context.Context) error
	// Upload makes a finished local file loadable under its Name. It may remove the local file.
	Upload(ctx context.Context, file *File) error
	// List returns the names of all uploaded files.
	List(ctx context.Context) ([]string, error)
	// Remove removes the uploaded files in a folder, which ends in a slash.
	Remove(ctx context.Context, folder string) error

	// Copy appends every row of the files to a table of RawColumns, or fails. It issues no DDL.
	Copy(ctx context.Context, tx Executor, table string, files []*File, load Load) error
	// Incoming returns SQL for a relation of RawColumns that holds the files' rows, valid on conn until the next call.
	// It may issue DDL, so it runs outside any transaction.
	Incoming(ctx context.Context, conn *sql.Conn, files []*File, load Load) (string, error)
}

// LocalStage is part of the StageStore of a warehouse that loads files straight from the work folder.
type LocalStage struct{}

// Create has nothing to create.
func (LocalStage) Create(context.Context) error { return nil }

// Upload leaves the file where it is.
func (LocalStage) Upload(context.Context, *File) error { return nil }

// List finds nothing, since a work folder holds no other run's files.
func (LocalStage) List(context.Context) ([]string, error) { return nil, nil }

// Remove leaves the files to Discard.
func (LocalStage) Remove(context.Context, string) error { return nil }

// A Refusal is an error in a server's own words, which may run over several lines. Driver.Explain makes it.
type Refusal struct {
	Err error
	// Denied means that a grant is missing. A server may say the same of an object that does not exist.
	Denied bool
}

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }

// Denied reports whether a statement failed for want of a grant.
func Denied(err error) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Denied
}
