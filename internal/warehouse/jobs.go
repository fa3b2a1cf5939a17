package warehouse

import (
	"context"
	"database/sql"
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

var jobColumns = strings.Fields("run_id object_name kind status batches_done batches_total rows_read rows_stored errors error_message api_calls started_at finished_at updated_at")

// SaveJobs adds or updates this run's jobs.
func (w *Warehouse) SaveJobs(ctx context.Context, jobs []Job) error {
	d := w.Dialect
	rows := make([][]string, len(jobs))
	for i, j := range jobs {
		rows[i] = []string{
			d.Literal(w.RunID), d.Literal(j.Object), d.Literal(j.Kind), d.Literal(j.Status),
			number(j.BatchesDone), number(j.BatchesTotal), number(j.RowsRead), number(j.RowsStored), number(j.Errors), w.nullable(j.Error),
			number(j.APICalls), Timestamp(d, j.StartedAt), Timestamp(d, j.FinishedAt), Timestamp(d, time.Now()),
		}
	}
	return w.execEach(ctx, w.Driver.DB(), upserts(w.Table(jobsTable), jobColumns, 3, rows))
}

// LastJobs returns each object's latest job of a kind.
func (w *Warehouse) LastJobs(ctx context.Context, kind string) (map[string]Job, error) {
	jobs := map[string]Job{}
	if exists, err := w.Has(ctx, jobsTable); !exists {
		return jobs, err
	}
	var j Job
	var message sql.NullString
	var finished sql.NullTime
	// A run that found the object busy must not hide the run that has it.
	query := fmt.Sprintf("select %s from %s where kind = %s and status <> %s qualify row_number() over (partition by object_name order by started_at desc) = 1",
		strings.Join(jobColumns[:len(jobColumns)-1], ", "), w.Table(jobsTable), w.Dialect.Literal(kind), w.Dialect.Literal(Busy))
	err := w.Query(ctx, w.Driver.DB(), query, func() error {
		j.Error, j.StartedAt, j.FinishedAt = message.String, j.StartedAt.UTC(), finished.Time.UTC()
		jobs[j.Object] = j
		return nil
	}, &j.RunID, &j.Object, &j.Kind, &j.Status, &j.BatchesDone, &j.BatchesTotal, &j.RowsRead, &j.RowsStored, &j.Errors, &message, &j.APICalls, &j.StartedAt, &finished)
	return jobs, err
}
