// Package duckdb is all that sf2dbt knows of DuckDB: an embedded file, whose lock keeps every other process out.
//
// It keeps DuckDB's memory limit as low as the work allows, and never downloads an extension.
package duckdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/duckdb/duckdb-go/v2"

	"sf2dbt/internal/warehouse"
)

const d = Dialect

const checkPathRemedy = "Check warehouse.path in sf2dbt.yml, and that you may write there"

// Options say which file to open, and how.
type Options struct {
	Path string
	// WorkDir takes what does not fit in memory.
	WorkDir string
	// ReadOnly creates and changes nothing; a missing file reads as an empty database.
	ReadOnly bool
	// Wait is how long to wait for another process to close the file.
	Wait time.Duration
	// Fields is how many the widest object has, if that is known. It affects only speed and memory.
	Fields int
	// OneThread saves CPU time where the work is serial.
	OneThread bool

	keepOrder bool // of inserted rows, which costs memory
}

// A Driver is an open DuckDB file.
type Driver struct {
	memory    memory
	groupRows int64
	db        *sql.DB
	database  string
	folder    string       // of the file
	functions atomic.Int64 // registered so far
}

// Open opens or creates the file. It returns warehouse.ErrBusy if another process has it.
func Open(ctx context.Context, o Options) (*Driver, error) {
	// The file is attached, not opened, since only ATTACH takes a row group size.
	connector, err := duckdb.NewConnector("?autoinstall_known_extensions=false", nil)
	if err != nil {
		return nil, fmt.Errorf("start DuckDB: %w", err)
	}
	// dbt names the database after the file, and its views refer to that name.
	name, _, _ := strings.Cut(strings.TrimLeft(filepath.Base(o.Path), "."), ".")
	if name == "memory" || name == "main" || name == "temp" || name == "system" || name == "" {
		name += "_db"
	}
	driver := &Driver{
		db: sql.OpenDB(connector), database: strings.ToLower(name), folder: filepath.Dir(o.Path),
		groupRows: groupRows(o.Fields),
	}
	driver.db.SetMaxIdleConns(16)
	if err := errors.Join(driver.configure(ctx, o), driver.lendPick(ctx)); err != nil {
		_ = driver.Close()
		return nil, fmt.Errorf("set up DuckDB: %w", err)
	}
	if err := driver.attach(ctx, o); err != nil {
		_ = driver.Close()
		return nil, err
	}
	return driver, nil
}

// OpenScratch opens an empty warehouse in memory, for a push that must store nothing.
func OpenScratch(ctx context.Context, workDir string) (*warehouse.Database, error) {
	driver, err := Open(ctx, Options{WorkDir: workDir, ReadOnly: true, OneThread: true, keepOrder: true})
	if err != nil {
		return nil, err
	}
	return warehouse.NewDatabase(driver, workDir), nil
}

// attach waits for the file's lock for as long as the Options say.
func (v *Driver) attach(ctx context.Context, o Options) error {
	if !o.ReadOnly {
		if err := os.MkdirAll(filepath.Dir(o.Path), 0o755); err != nil {
			return fmt.Errorf("open the warehouse: %w\nCheck warehouse.path in sf2dbt.yml", err)
		}
	}
	try := func() (_ struct{}, err error) {
		err = v.attachOnce(ctx, o)
		switch {
		case mentions(err, "Could not set lock"):
			err = fmt.Errorf("%s is %w\nDuckDB allows one process at a time: "+
				"wait for the other sf2dbt or dbt, or close your SQL client", o.Path, warehouse.ErrBusy)
		case err != nil:
			err = backoff.Permanent(fmt.Errorf("open %s: %w\n%s", o.Path, err, checkPathRemedy))
		}
		return struct{}{}, err
	}
	_, err := backoff.Retry(ctx, try, backoff.WithBackOff(backoff.NewConstantBackOff(100*time.Millisecond)),
		backoff.WithMaxElapsedTime(max(o.Wait, time.Millisecond)))
	return err
}

func (v *Driver) attachOnce(ctx context.Context, o Options) error {
	attach := func(path, options string) error {
		statement := fmt.Sprintf("attach %s as %s (type duckdb%s)", d.Literal(path), d.Quote(v.database), options)
		_, err := v.db.ExecContext(ctx, statement)
		return err
	}
	switch {
	case o.ReadOnly && missing(o.Path):
		return attach(":memory:", "")
	case o.ReadOnly:
		return attach(o.Path, ", read_only")
	}
	writable := fmt.Sprintf(", row_group_size %d", v.groupRows)
	// Storage v1.4.0 opens in every dbt-duckdb still in use.
	err := attach(o.Path, writable+", storage_version 'v1.4.0'")
	if mentions(err, "cannot be lowered") { // dbt made the file, in a newer format
		return attach(o.Path, writable)
	}
	return err
}

func missing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// mentions tells DuckDB's errors apart, which have no codes.
func mentions(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

// DB implements warehouse.Driver.
func (v *Driver) DB() *sql.DB { return v.db }

// Traits implements warehouse.Driver. Little goes on at once, since DuckDB shares this machine's cores and memory.
func (v *Driver) Traits() warehouse.Traits {
	return warehouse.Traits{
		Database: v.database, SingleProcess: true, LocalFiles: true, Writers: 2, PagesAhead: 8, BatchBytes: v.batchBytes,
	}
}

// Explain implements warehouse.Driver.
func (*Driver) Explain(err error) error {
	if mentions(err, "No space left") || mentions(err, "File too large") {
		return fmt.Errorf("%w\nFree some disk space and run again; committed batches are kept", err)
	}
	if outOfMemory(err) {
		cause, _, _ := strings.Cut(err.Error(), "\n") // the rest advises settings that a user cannot reach
		return fmt.Errorf("%s\nGive the process more memory, or leave long text out with exclude_fields", cause)
	}
	return err
}

// Close implements warehouse.Driver.
func (v *Driver) Close() error { return v.db.Close() }
