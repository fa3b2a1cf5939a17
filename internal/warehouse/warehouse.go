// Package warehouse stores raw rows, state and metadata, with the same SQL on every warehouse.
//
// A batch's rows and its checkpoint commit together or not at all, and only for the holder of the object's lease.
// Raw tables only grow, except through Remove.
package warehouse

import (
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sf2dbt/internal/dialect"
)

const (
	runTimeLayout = "20060102t150405"
	// rollbackTime is how long a cancelled transaction may take to end.
	rollbackTime = 750 * time.Millisecond
)

// A Warehouse is one run's view of one org's schema. It is safe for concurrent use.
type Warehouse struct {
	Driver  Driver
	Dialect dialect.Dialect
	Place   Place
	// RunID names this run in leases, jobs and staged files.
	RunID string

	workDir string
	files   atomic.Int64

	mu       sync.Mutex
	tables   map[string]bool // folded names; nil until read
	uploaded map[string]bool // folders of the stage that hold this run's files
}

// New returns a Warehouse that writes staged files in workDir. It sends no statement.
func New(v Driver, place Place, workDir string) *Warehouse {
	return &Warehouse{
		Driver: v, Dialect: v.Dialect(), Place: place, workDir: workDir,
		RunID:    time.Now().UTC().Format(runTimeLayout) + "_" + strings.ToLower(rand.Text()[:8]),
		uploaded: map[string]bool{},
	}
}

// At returns a Warehouse for another place in the same database.
func (w *Warehouse) At(place Place) *Warehouse { return New(w.Driver, place, w.workDir) }

// Table returns the full, quoted name of a table in the schema.
func (w *Warehouse) Table(name string) string {
	return w.Dialect.Quote(w.Driver.Database(), w.Place.Schema, name)
}

// Temporary returns the full name to give a temporary table.
func (w *Warehouse) Temporary(name string) string {
	return w.Dialect.Pick(w.Dialect.Quote(name), w.Table(name))
}

// Exec runs one statement and returns how many rows it affected.
func (w *Warehouse) Exec(ctx context.Context, on Executor, statement string) (int64, error) {
	result, err := on.ExecContext(ctx, statement)
	for w.grows(ctx, on, err) {
		result, err = on.ExecContext(ctx, statement)
	}
	if err != nil {
		return 0, w.failure(ctx, err)
	}
	affected, _ := result.RowsAffected() // DDL has no count
	return affected, nil
}

// Query runs one query and calls each after scanning every row into the targets.
func (w *Warehouse) Query(ctx context.Context, on Executor, query string, each func() error, targets ...any) error {
	rows, err := on.QueryContext(ctx, query)
	for w.grows(ctx, on, err) {
		rows, err = on.QueryContext(ctx, query)
	}
	if err != nil {
		return w.failure(ctx, err)
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return w.failure(ctx, err)
		}
		if each == nil {
			continue
		}
		if err := each(); err != nil {
			return err
		}
	}
	return w.failure(ctx, rows.Err())
}

// grows reports whether a statement that failed may run again with more room. In a transaction, all of that must.
func (w *Warehouse) grows(ctx context.Context, on Executor, err error) bool {
	_, inTransaction := on.(*sql.Tx)
	return !inTransaction && w.Driver.Grow(ctx, err)
}

// texts returns a query's one column of text.
func (w *Warehouse) texts(ctx context.Context, on Executor, query string) ([]string, error) {
	var all []string
	var one string
	err := w.Query(ctx, on, query, func() error { all = append(all, one); return nil }, &one)
	return all, err
}

// WithConn lends one session to work.
func (w *Warehouse) WithConn(ctx context.Context, work func(*sql.Conn) error) error {
	conn, err := w.Driver.DB().Conn(ctx)
	if err != nil {
		return w.failure(ctx, err)
	}
	defer func() { _ = conn.Close() }()
	return work(conn)
}

// Transact commits what work does, or rolls it back if work fails. Work that ran out of memory is run again.
// A session whose transaction may still be open is closed, so that no later commit can keep half of the work.
func (w *Warehouse) Transact(ctx context.Context, conn *sql.Conn, work func(Executor) error) error {
	// The Snowflake driver cannot roll back once the transaction's own context is cancelled, so that one ends a little later.
	lasting, end := Linger(ctx, rollbackTime)
	defer end()
	discard := func() { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }

	tx, err := conn.BeginTx(lasting, nil)
	if err == nil {
		if err := work(tx); err != nil {
			if tx.Rollback() != nil {
				discard()
			} else if w.Driver.Grow(ctx, err) {
				return w.Transact(ctx, conn, work)
			}
			return err
		}
		err = tx.Commit()
	}
	if err != nil {
		discard()
	}
	return w.failure(ctx, err)
}

// alone runs statements in one transaction that no other run's call of alone overlaps.
// Snowflake enforces no key, so two MERGEs at once could both insert a row.
func (w *Warehouse) alone(ctx context.Context, conn *sql.Conn, statements ...string) error {
	if !w.Driver.Exclusive() {
		statements = append([]string{"update " + w.Table(lockTable) + " set taken_at = " + w.now()}, statements...)
	}
	return w.execAll(ctx, conn, statements)
}

func (w *Warehouse) execAll(ctx context.Context, conn *sql.Conn, statements []string) error {
	return w.Transact(ctx, conn, func(tx Executor) error { return w.execEach(ctx, tx, statements) })
}

func (w *Warehouse) execEach(ctx context.Context, on Executor, statements []string) error {
	for _, statement := range statements {
		if _, err := w.Exec(ctx, on, statement); err != nil {
			return err
		}
	}
	return nil
}

func (w *Warehouse) failure(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, ErrBusy):
		return err
	}
	return fmt.Errorf("%s: %w", w.Dialect, w.Driver.Explain(err))
}
