// Package duckdb is the warehouse driver for an embedded DuckDB file, whose lock keeps every other process out.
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

	"sf2dbt/internal/dialect"
	"sf2dbt/internal/warehouse"
)

const d = dialect.DuckDB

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
	driver := &Driver{groupRows: groupRows(o.Fields), db: sql.OpenDB(connector), database: strings.ToLower(name), folder: filepath.Dir(o.Path)}
	driver.db.SetMaxIdleConns(16)
	if err := driver.attach(ctx, o); err != nil {
		_ = driver.Close()
		return nil, err
	}
	return driver, nil
}

func (v *Driver) attach(ctx context.Context, o Options) error {
	err := v.limitResources(ctx, o.WorkDir)
	if err != nil {
		return fmt.Errorf("set up DuckDB: %w", err)
	}
	// Storage v1.4.0 opens in every dbt-duckdb still in use.
	writable := fmt.Sprintf("type duckdb, row_group_size %d", v.groupRows)
	path, options := o.Path, writable+", storage_version 'v1.4.0'"
	if _, err := os.Stat(path); o.ReadOnly && errors.Is(err, fs.ErrNotExist) {
		path, options = ":memory:", "type duckdb"
	} else if o.ReadOnly {
		options = "type duckdb, read_only"
	} else if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return fmt.Errorf("open the warehouse: %w\nCheck warehouse.path in sf2dbt.yml", err)
	}
	attach := func(options string) (sql.Result, error) {
		return v.db.ExecContext(ctx, fmt.Sprintf("attach %s as %s (%s)", d.Literal(path), d.Quote(v.database), options))
	}
	_, err = backoff.Retry(ctx, func() (sql.Result, error) {
		result, err := attach(options)
		if err != nil && strings.Contains(err.Error(), "cannot be lowered") { // dbt made the file, in a newer format
			result, err = attach(writable)
		}
		if err != nil && strings.Contains(err.Error(), "Could not set lock") {
			return nil, fmt.Errorf("%s is %w\nDuckDB allows one process at a time: wait for the other sf2dbt or dbt, or close your SQL client", o.Path, warehouse.ErrBusy)
		} else if err != nil {
			return nil, backoff.Permanent(fmt.Errorf("open %s: %w\nCheck warehouse.path in sf2dbt.yml, and that you may write there", o.Path, err))
		}
		return result, nil
	}, backoff.WithBackOff(backoff.NewConstantBackOff(100*time.Millisecond)), backoff.WithMaxElapsedTime(max(o.Wait, time.Millisecond)))
	return err
}

// Dialect implements warehouse.Driver.
func (*Driver) Dialect() dialect.Dialect { return d }

// DB implements warehouse.Driver.
func (v *Driver) DB() *sql.DB { return v.db }

// Database implements warehouse.Driver.
func (v *Driver) Database() string { return v.database }

// Exclusive implements warehouse.Driver.
func (*Driver) Exclusive() bool { return true }

// Explain implements warehouse.Driver.
func (*Driver) Explain(err error) error {
	if text := err.Error(); strings.Contains(text, "No space left") || strings.Contains(text, "File too large") {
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
