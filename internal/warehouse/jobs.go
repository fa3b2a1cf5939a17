package warehouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The kinds of job.
const (
	IngestJob = "ingest"
	PushJob   = "push"
)

// The statuses of a job.
const (
	Running = "running"
	Done    = "ok"
	Failed  = "failed"
	Busy    = "busy"    // another run has the object
	Stopped = "stopped" // by the API budget, the time limit or a signal
	Killed  = "killed"  // its run is gone, and never said how it ended
	Skipped = "skipped" // a glob matched an object that cannot be read
)

// StatusOf returns the status of a job that has ended with err. stops are the errors that only interrupt a job.
func StatusOf(ctx context.Context, err error, stops ...error) string {
	switch {
	case err == nil:
		return Done
	case ctx.Err() != nil, slices.ContainsFunc(stops, func(stop error) bool { return errors.Is(err, stop) }):
		return Stopped
	case errors.Is(err, ErrBusy):
		return Busy
	}
	return Failed
}

// A Job is a row of sf_sync_jobs: one object in one run.
type Job struct {
	RunID        string    `json:"run_id"`
	Object       string    `json:"object"`
	Kind         string    `json:"kind"`
	Status       string    `json:"status"`
	BatchesDone  int64     `json:"batches_done"`
	BatchesTotal int64     `json:"batches_total"`
	RowsRead     int64     `json:"rows_read"`
	RowsStored   int64     `json:"rows_stored"`
	Errors       int64     `json:"errors"`
	Error        string    `json:"error,omitempty"`
	APICalls     int64     `json:"api_calls"`
	StartedAt    time.Time `json:"started_at"`
	FinishedAt   time.Time `json:"finished_at,omitzero"`
}

var jobsDefinition = Definition{
	Name: jobsTable, Indexes: []string{"run_id"},
	Columns: `run_id varchar, object_name varchar, kind varchar, status varchar,
batches_done bigint, batches_total bigint, rows_read bigint, rows_stored bigint, errors bigint, error_message varchar,
api_calls bigint, started_at $timestamp, updated_at $timestamp, finished_at $timestamp`,
}

// jobKeys is how many of the jobColumns, from the first, tell jobs apart.
const jobKeys = 3

var jobColumns = strings.Fields(`run_id object_name kind status batches_done batches_total rows_read rows_stored
errors error_message api_calls started_at finished_at updated_at`)

// Jobs are the rows of sf_sync_jobs.
type Jobs struct{ store *Store }

// Save adds or updates jobs. One with no RunID is this run's.
func (js Jobs) Save(ctx context.Context, jobs []Job) error {
	return js.store.DB.ExecAll(ctx, js.upserts(jobs)...)
}

func (js Jobs) upserts(jobs []Job) []string {
	return Upserts(js.store.Table(jobsTable), jobColumns, jobKeys, js.rows(jobs))
}

const addMissingJobs = `insert into {jobs} ({columns}) select {values} from {rows}
left join {jobs} as t on t.run_id = v.run_id and t.object_name = v.object_name and t.kind = v.kind
where t.run_id is null`

// addMissing adds those of another run's jobs that it did not save itself.
func (js Jobs) addMissing(ctx context.Context, jobs []Job) error {
	return js.store.DB.ExecAll(ctx, Map(ValueLists(jobColumns, js.rows(jobs)), func(v string) string {
		return Fill(addMissingJobs, map[string]any{
			"jobs": js.store.Table(jobsTable), "rows": v,
			"columns": strings.Join(jobColumns, ", "), "values": Join(jobColumns, fromV),
		})
	})...)
}

// rows returns the jobs as SQL values. Of several with one key it keeps the last, since a MERGE would add them all.
func (js Jobs) rows(jobs []Job) (rows [][]string) {
	s, q := js.store, js.store.SQL
	seen, now := map[[jobKeys]string]bool{}, q.Timestamp(time.Now())
	for _, j := range slices.Backward(jobs) {
		key := [jobKeys]string{cmp.Or(j.RunID, s.RunID), j.Object, j.Kind}
		if !seen[key] {
			rows = append(rows, append(Map(key[:], q.Literal), q.Literal(j.Status),
				Number(j.BatchesDone), Number(j.BatchesTotal), Number(j.RowsRead), Number(j.RowsStored),
				Number(j.Errors), q.Nullable(j.Error), Number(j.APICalls),
				q.Timestamp(j.StartedAt), q.Timestamp(j.FinishedAt), now))
		}
		seen[key] = true
	}
	return rows
}

const jobsQuery = `select run_id, object_name, kind, status, batches_done, batches_total, rows_read, rows_stored,
  errors, coalesce(error_message, ''), api_calls, started_at, finished_at
from %s as latest`

// Last returns each object's latest job of a kind, also from runs that are still going, or have not recorded it.
func (js Jobs) Last(ctx context.Context, kind string) (map[string]Job, error) {
	s := js.store
	others, err := s.markers.others(ctx) // first, since a run records its jobs before it removes its marker
	if err != nil {
		return nil, err
	}
	jobs, err := js.lastRecorded(ctx, kind)
	for i := range jobs {
		if jobs[i].Status == Running && jobs[i].RunID != s.RunID && !isLive(others, jobs[i].RunID) {
			jobs[i].Status = Killed
		}
	}
	jobs = append(jobs, s.copy.lateJobs(ctx)...)
	for _, m := range others {
		jobs = append(jobs, m.recordedJobs()...)
	}
	last := map[string]Job{}
	for _, j := range jobs {
		was, has := last[j.Object]
		later := !has || j.RunID != was.RunID && j.StartedAt.After(was.StartedAt)
		if later && j.Kind == kind && j.Status != Busy {
			last[j.Object] = j
		}
	}
	return last, err
}

func (js Jobs) lastRecorded(ctx context.Context, kind string) ([]Job, error) {
	s := js.store
	if exists, err := s.Has(ctx, jobsTable); !exists {
		return nil, err
	}
	// A run that found the object busy must not hide the run that has it.
	rows := fmt.Sprintf("%s where kind = %s and status <> '%s'", s.Table(jobsTable), s.SQL.Literal(kind), Busy)
	query := fmt.Sprintf(jobsQuery, FirstOfEach(rows, "object_name", "started_at desc"))
	return Collect(ctx, s.DB.Runner, query, func(j *Job) []any {
		return []any{
			&j.RunID, &j.Object, &j.Kind, &j.Status, &j.BatchesDone, &j.BatchesTotal, &j.RowsRead, &j.RowsStored,
			&j.Errors, &j.Error, &j.APICalls, utc{&j.StartedAt}, utc{&j.FinishedAt},
		}
	})
}
