package warehouse

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// LeaseTime is how long a lease outlives a run that stopped renewing it.
const LeaseTime = 3 * time.Minute

// ErrLeaseLost means that another run has taken the object over. Nothing was committed.
var ErrLeaseLost = fmt.Errorf("the lease ran out and the object is now %w\nLet that run finish; it carries on from the last committed batch", ErrBusy)

// Lease claims each object that no live run holds, and returns all states as States does.
// This run may write an object only if the Holder of its state is RunID.
func (w *Warehouse) Lease(ctx context.Context, objects []string) (map[string]State, error) {
	rows := make([][]string, len(objects))
	for i, object := range objects {
		rows[i] = []string{w.Dialect.Literal(object)}
	}
	free := " and (t.lease_owner is null or t.lease_expires_at <= " + w.now() + ")"
	if w.Driver.Exclusive() {
		free = ""
	}
	claims := each(valueLists([]string{"object_name"}, rows), func(v string) string {
		return fmt.Sprintf(`merge into %s as t using %s on t.object_name = v.object_name
when matched%s then update set lease_owner = %s, lease_expires_at = %s
when not matched then insert (object_name, format_version, load_id, row_count, generation, lease_owner, lease_expires_at)
values (v.object_name, %d, 0, 0, 0, %[4]s, %[5]s)`, w.Table(stateTable), v, free, w.Dialect.Literal(w.RunID), w.expiry(), FormatVersion)
	})
	if err := w.WithConn(ctx, func(conn *sql.Conn) error { return w.alone(ctx, conn, claims...) }); err != nil {
		return nil, err
	}
	states, err := w.States(ctx, objects)
	if err != nil {
		return nil, err
	}
	var leased []string
	for _, object := range objects {
		if states[object].Holder == w.RunID {
			leased = append(leased, object)
		}
	}
	return states, w.sweep(ctx, leased)
}

func (w *Warehouse) expiry() string {
	seconds := int(LeaseTime.Seconds())
	return w.Dialect.Pick(fmt.Sprintf("%s + interval %d second", w.now(), seconds), fmt.Sprintf("dateadd(second, %d, %s)", seconds, w.now()))
}

// Renew extends every lease that this run holds.
func (w *Warehouse) Renew(ctx context.Context) error {
	if w.Driver.Exclusive() {
		return nil
	}
	_, err := w.Exec(ctx, w.Driver.DB(), fmt.Sprintf("update %s set lease_expires_at = %s where lease_owner = %s",
		w.Table(stateTable), w.expiry(), w.Dialect.Literal(w.RunID)))
	return err
}

// Release saves states that have moved on without storing rows, and lets the next run start on the objects at once.
// A state is left as it is stored if its lease was lost, or if a commit whose reply was lost got ahead of it.
func (w *Warehouse) Release(ctx context.Context, objects []string, states []State) error {
	if len(objects) == 0 {
		return nil
	}
	return w.WithConn(ctx, func(conn *sql.Conn) error {
		return w.Transact(ctx, conn, func(tx Executor) error {
			if _, err := w.save(ctx, tx, states); err != nil {
				return err
			}
			_, err := w.Exec(ctx, tx, fmt.Sprintf("update %s set lease_owner = null, lease_expires_at = null where lease_owner = %s and object_name in %s",
				w.Table(stateTable), w.Dialect.Literal(w.RunID), w.List(objects)))
			return err
		})
	})
}

// Busy returns the error for an object whose lease this run did not get, or nil if it did.
func (w *Warehouse) Busy(s State) error {
	if s.Holder == w.RunID {
		return nil
	}
	return fmt.Errorf("%w (run %s)\nTry again when it ends; a killed run's lease expires within %d minutes", ErrBusy, s.Holder, int(LeaseTime.Minutes()))
}
