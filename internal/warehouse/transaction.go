package warehouse

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"sf2dbt/internal/concurrent"
)

const (
	// rollbackTime is how long a cancelled transaction may take to end.
	rollbackTime = 1500 * time.Millisecond
	// lockTries bounds how often work is run that does not get a lock.
	lockTries = 9
	// deadAfter is how old a transaction must be before the lack of a marker shows that its run is gone.
	deadAfter = briefRun + 2*beatEvery
)

// A transaction is what the Runners of one have in common.
type transaction struct {
	hasTurn bool
	early   bool // an EarlyCopy began it, and it holds that one's rows
}

// Transact commits what work does, or rolls it back if work fails.
// Work that ran out of memory, or did not get a lock, is run again.
func (c *Conn) Transact(ctx context.Context, size Size, work func(tx Runner) error) error {
	var failure error
	gaveUp := c.store.retryOnLock(ctx, size, func() error {
		var rolledBack bool
		rolledBack, failure = c.transactOnce(ctx, work)
		if rolledBack { // only then is it safe to run again
			return failure
		}
		return nil
	})
	if failure != nil {
		return failure
	}
	return c.store.explain(ctx, gaveUp)
}

func (c *Conn) transactOnce(ctx context.Context, work func(tx Runner) error) (rolledBack bool, err error) {
	s := c.store
	lasting, end := WithGrace(ctx, rollbackTime)
	defer end()
	if s.Traits.SingleProcess { // its commit waits for no one, and is not to be cut short
		lasting = context.WithoutCancel(ctx)
	}
	send := func(until context.Context, statement string) error {
		_, err := c.conn.ExecContext(until, statement)
		if err != nil {
			c.abandon()
		}
		return s.explain(ctx, err)
	}
	tx := &transaction{early: c.begun}
	c.begun = false
	if !tx.early {
		if err := send(ctx, s.begin()); err != nil {
			return false, err
		}
	}
	defer func() {
		if tx.hasTurn {
			s.turn.Release(1)
		}
	}()
	if err := work(Runner{store: s, on: c.conn, tx: tx}); err != nil {
		return send(lasting, "rollback") == nil, err
	}
	return false, send(lasting, "commit")
}

// begin returns the statement that opens a transaction.
func (s *Store) begin() string {
	if s.Traits.Meter != nil {
		return s.Traits.Meter.Begin(s.transactionPrefix() + s.RunID)
	}
	return cmp.Or(s.SQL.Begin, "begin")
}

// TransactAll runs statements in one transaction.
func (c *Conn) TransactAll(ctx context.Context, size Size, statements ...string) error {
	return c.Transact(ctx, size, func(tx Runner) error { return tx.ExecAll(ctx, statements...) })
}

// takeTurn makes the rest of a transaction overlap that of no other which has called it. The statements that follow
// see all that those others wrote, so no two MERGEs can insert one key, which a warehouse may not enforce.
// A run's own transactions queue here, since a lock takes only so many waiters.
func (r Runner) takeTurn(ctx context.Context) error {
	s := r.store
	if s.Traits.SingleProcess || r.tx.hasTurn {
		return nil
	}
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return context.Cause(ctx)
	}
	r.tx.hasTurn = true
	locked, err := r.Exec(ctx, "update "+s.Table(lockTable)+" set taken_at = "+s.SQL.Now)
	if err == nil && locked == 0 {
		_, err = r.Exec(ctx, s.seedLock())
	}
	return err
}

func (s *Store) seedLock() string {
	return "insert into " + s.Table(lockTable) + " (taken_at) select " + s.SQL.Now +
		" from (select count(*) as seeded from " + s.Table(lockTable) + ") as found where seeded = 0"
}

// execSerialized runs statements in a transaction that takes its turn first.
func (c *Conn) execSerialized(ctx context.Context, statements ...string) error {
	return c.Transact(ctx, Size{}, func(tx Runner) error {
		if err := tx.takeTurn(ctx); err != nil {
			return err
		}
		return tx.ExecAll(ctx, statements...)
	})
}

// transactionPrefix starts the names of the transactions of all runs that keep their markers in this run's place.
func (s *Store) transactionPrefix() string {
	return fmt.Sprintf("sf2dbt_%08x_", uint32(xxhash.Sum64String(s.Table(s.Place.Stage))))
}

// retryOnLock runs work that leaves nothing behind if it fails, and runs it again while it is kept from a lock.
func (s *Store) retryOnLock(ctx context.Context, size Size, work func() error) error {
	for try := 1; ; try++ {
		err := s.database.driver.WithRoom(ctx, size, work)
		if meter := s.Traits.Meter; meter == nil || try == lockTries || !meter.Blocked(err) {
			return err
		}
		s.abortKilledRuns(ctx)
		if concurrent.Sleep(ctx, time.Duration(try-1)*time.Second) != nil {
			return err
		}
	}
}

// abortKilledRuns ends the transactions of killed runs. If it fails, the warehouse ends them after some minutes.
func (s *Store) abortKilledRuns(ctx context.Context) {
	others, err := s.markers.others(ctx)
	if err != nil {
		return
	}
	_ = s.Traits.Meter.Abort(ctx, func(name string, age time.Duration) bool {
		run, ours := strings.CutPrefix(name, s.transactionPrefix())
		return ours && run != s.RunID && age >= deadAfter && !isLive(others, run)
	})
}
