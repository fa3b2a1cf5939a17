package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"sf2dbt/ingest"
	"sf2dbt/internal/atomicfile"
	"sf2dbt/internal/config"
	"sf2dbt/internal/warehouse"
)

// A run shuts everyone out of a DuckDB file, so it publishes its status in a file beside it.
const (
	statusSuffix = ".status.json"
	publishEvery = time.Second
)

type statusRow struct {
	Org          string         `json:"org,omitempty"`
	Object       string         `json:"object"`
	SyncedAt     time.Time      `json:"synced_at,omitzero"`
	ReconciledAt time.Time      `json:"reconciled_at,omitzero"`
	Rows         int64          `json:"rows"`
	Job          *warehouse.Job `json:"job,omitempty"`
}

func (a *app) statusCommand() *cobra.Command {
	return a.configured(&cobra.Command{
		Use:     "status",
		Short:   "Show when each object was synced and reconciled, and any running job",
		Example: "  sf2dbt status\n  sf2dbt status --output json",
	}, func(ctx context.Context, _ []string) error {
		found, err := a.publishedStatus()
		if err != nil {
			found, err = a.readStatus(ctx, readOnly)
		}
		found = slices.DeleteFunc(found, func(row statusRow) bool {
			at := slices.IndexFunc(a.sources, func(s config.Source) bool { return s.Org == row.Org })
			return at < 0 || !a.picks(&a.sources[at], row.Object)
		})
		a.summary.Result = found
		if len(found) == 0 && err == nil {
			a.say("Nothing has been ingested yet. Start with: sf2dbt run\n")
		} else if len(found) > 0 {
			a.showStatus(found)
		}
		return err
	})
}

func (a *app) picks(source *config.Source, object string) bool {
	settings, _ := source.Settings(object)
	return a.selector.Picks(object, settings)
}

func (a *app) readStatus(ctx context.Context, mode access) ([]statusRow, error) {
	var found perSource[statusRow]
	err := a.eachSource(ctx, func(ctx context.Context, _ int, source *config.Source) error {
		w, err := a.warehouse(ctx, source, mode)
		if err != nil {
			return err
		}
		states, err := w.States(ctx, nil)
		if err != nil {
			return err
		}
		jobs, err := w.LastJobs(ctx, "ingest")
		for _, name := range slices.Sorted(maps.Keys(states)) {
			state := states[name]
			row := statusRow{source.Org, name, state.SyncedAt, state.ReconciledAt, state.Rows, nil}
			if live := a.display.latest(qualified(source.Org, name)); live != nil {
				row.Job = &live.Job
			} else if job, ran := jobs[name]; ran {
				if job.Status == ingest.Running && (w.Driver.Exclusive() || job.RunID != state.Holder) {
					job.Status = "killed"
				}
				row.Job = &job
			}
			found.add(source, row)
		}
		return err
	})
	return found.inOrder(a.sources), err
}

func (a *app) showStatus(found []statusRow) {
	var rows [][]string
	for _, row := range found {
		cells := []string{qualified(row.Org, row.Object), moment(row.SyncedAt), moment(row.ReconciledAt), count(row.Rows)}
		if job := row.Job; job != nil {
			cells = append(cells, job.Status, fmt.Sprintf("%d/%d", job.BatchesDone, job.BatchesTotal), count(job.Errors), job.Error)
		}
		rows = append(rows, cells)
	}
	a.table("OBJECT,SYNCED AT,RECONCILED AT,RAW ROWS,LAST JOB,BATCHES,ERRORS,", rows)
}

// publishStatus keeps the status file current until the function that it returns is called.
func (a *app) publishStatus(ctx context.Context) (stop func()) {
	path, _ := a.duckDBPath()
	if path == "" {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for published := false; ; {
			select {
			case <-ctx.Done():
				if published {
					_ = os.Remove(path + statusSuffix)
				}
				return
			case <-time.After(publishEvery):
			}
			if !a.isOpen() {
				continue
			}
			if rows, err := a.readStatus(ctx, readWrite); err == nil {
				text, _ := json.Marshal(rows) // plain data
				published = atomicfile.Write(path+statusSuffix, text, 0o644) == nil || published
			}
		}
	}()
	return func() { cancel(); <-stopped }
}

// publishedStatus reads the status file of a run that is alive.
func (a *app) publishedStatus() (rows []statusRow, err error) {
	path, _ := a.duckDBPath()
	info, err := os.Stat(path + statusSuffix)
	if path == "" || err != nil || time.Since(info.ModTime()) > 5*publishEvery {
		return nil, errors.New("no run is publishing its status")
	}
	text, err := os.ReadFile(path + statusSuffix)
	if err == nil {
		err = json.Unmarshal(text, &rows)
	}
	return rows, err
}
