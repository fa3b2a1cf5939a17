package warehousetest

import (
	"cmp"
	"context"
	"database/sql"
	"strings"
	"testing"
	"time"

	diff "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"sf2dbt/internal/warehouse"
)

// object is a reserved word in SQL.
const object = "Order"

var objects = []string{object}

type fixture struct {
	*testing.T
	ctx      context.Context
	driver   warehouse.Driver
	place    warehouse.Place
	database *warehouse.Database

	store *warehouse.Store // the current run
	state warehouse.State  // its state of the object
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// got unwraps a result that cannot be an error.
func got[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (f *fixture) equal(what string, have, want any) {
	f.Helper()
	if d := diff.Diff(want, have, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(warehouse.State{})); d != "" {
		f.Errorf("%s (-want +got):\n%s", what, d)
	}
}

func (f *fixture) newRun() *warehouse.Store { return f.database.Store(f.place) }

// start starts a run on the object.
func (f *fixture) start() {
	f.Helper()
	f.store = f.newRun()
	must(f, f.store.Prepare(f.ctx, objects))
	f.state = got(f.store.Leases.Take(f.ctx, objects))[object]
	must(f, f.store.Leases.Busy(f.state))
}

// conclude ends the object's part of the current run with a state.
func (f *fixture) conclude(states ...*warehouse.State) (outcomes []*warehouse.Outcome) {
	f.Helper()
	for _, state := range states {
		job := &warehouse.Job{
			RunID: f.store.RunID, Object: state.Object, Kind: warehouse.IngestJob, Status: warehouse.Done,
			StartedAt: stamp(1),
		}
		outcomes = append(outcomes, &warehouse.Outcome{Job: job, State: state, MaxLag: time.Hour})
	}
	must(f, f.store.States.Conclude(f.ctx, outcomes))
	return outcomes
}

// release ends a run's leases.
func (f *fixture) release(run *warehouse.Store) {
	must(f, run.Leases.Release(f.ctx, nil, func(context.Context) error { return nil }))
}

// stored returns the object's state as another run would read it.
func (f *fixture) stored() warehouse.State {
	return got(f.newRun().States.Read(f.ctx, objects))[object]
}

func (f *fixture) sharedOnly() {
	if f.store.Traits.SingleProcess {
		f.Skip("one process at a time opens this warehouse")
	}
}

func (f *fixture) meteredOnly() {
	if f.store.Traits.Meter == nil {
		f.Skip("statements cost nothing on this warehouse")
	}
}

// A rec is a record stamped on a day of January 2026, or with no stamp for day 0.
type rec struct {
	id      string
	day     int
	json    string
	deleted bool
}

func live(id string, day int, json string) rec { return rec{id, day, cmp.Or(json, "{}"), false} }
func gone(id string, day int, json string) rec { return rec{id, day, cmp.Or(json, "{}"), true} }

func stamp(day int) time.Time { return time.Date(2026, 1, day, 3, 4, 5, 678e6, time.UTC) }

func (f *fixture) file(w *warehouse.Store, folder string, records ...rec) *warehouse.File {
	f.Helper()
	file := f.unfinished(w, folder, records...)
	must(f, file.Finish(f.ctx))
	return file
}

func (f *fixture) unfinished(w *warehouse.Store, folder string, records ...rec) *warehouse.File {
	f.Helper()
	file := w.Stage.NewFile(folder)
	f.Cleanup(func() { warehouse.Discard(file) })
	for _, r := range records {
		row := warehouse.Row{ID: []byte(r.id), Deleted: r.deleted, JSON: []byte(r.json)}
		if r.day > 0 {
			row.Stamp = stamp(r.day).AppendFormat(nil, "2006-01-02T15:04:05.000+00:00")
		}
		must(f, file.Write(&row))
	}
	return file
}

func (f *fixture) files(records ...rec) []*warehouse.File {
	f.Helper()
	return []*warehouse.File{f.file(f.store, object, records...)}
}

// tryCommit commits one batch, and returns its error.
func (f *fixture) tryCommit(state *warehouse.State, rows warehouse.Rows) error {
	_, err := f.store.Raw.Commit(f.ctx, warehouse.Batch{State: state, Rows: rows})
	return err
}

// commit commits rows, and checks how many of them were stored.
func (f *fixture) commit(want int64, reason string, rows warehouse.Rows) {
	f.Helper()
	stored, err := f.store.Raw.Commit(f.ctx, warehouse.Batch{State: &f.state, Reason: reason, Rows: rows})
	must(f, err)
	f.equal("rows stored", stored, want)
}

// load commits records, and checks how many of them were stored.
func (f *fixture) load(want int64, records ...rec) {
	f.Helper()
	f.commit(want, "changed", warehouse.Files{Staged: f.files(records...)})
}

// expand fills in the tables' full names.
func (f *fixture) expand(statement string) string {
	return strings.NewReplacer("$raw", f.store.Table(object), "$state", f.store.Table("sf_sync_state"),
		"$meta", f.store.Table("sf_meta_fields"), "$jobs", f.store.Table("sf_sync_jobs")).Replace(statement)
}

func (f *fixture) exec(statement string) {
	f.Helper()
	must(f, f.store.DB.ExecAll(f.ctx, f.expand(statement)))
}

// rows returns a query's rows, with | between values.
func (f *fixture) rows(query string) (lines []string) {
	f.Helper()
	rows, err := f.driver.DB().QueryContext(f.ctx, f.expand(query))
	must(f, err)
	defer func() { must(f, rows.Close()) }()
	for rows.Next() {
		targets := make([]any, len(got(rows.Columns())))
		for i := range targets {
			targets[i] = new(sql.NullString)
		}
		must(f, rows.Scan(targets...))
		values := make([]string, len(targets))
		for i, target := range targets {
			values[i] = "null"
			if target.(*sql.NullString).Valid {
				values[i] = target.(*sql.NullString).String
			}
		}
		lines = append(lines, strings.Join(values, "|"))
	}
	must(f, rows.Err())
	return lines
}

func (f *fixture) want(query string, lines ...string) {
	f.Helper()
	f.equal(query, f.rows(query), lines)
}

// text is SQL that reads a key of the record.
func (f *fixture) text(key string) string { return f.store.SQL.ElementText("record", key) }
