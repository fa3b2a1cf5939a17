package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sf2dbt/ingest"
	"sf2dbt/internal/salesforce"
	"sf2dbt/internal/schema"
	"sf2dbt/internal/warehouse"
)

// An objectSummary is what a run did for one object.
type objectSummary struct {
	Org string `json:"org,omitempty"`
	warehouse.Job
	ingest.Downloads
	Required     bool      `json:"required"`
	Steps        []string  `json:"steps,omitempty"`
	SyncedAt     time.Time `json:"synced_at,omitzero"`
	ReconciledAt time.Time `json:"reconciled_at,omitzero"`
}

// land ingests one org's objects and adds them to the summary. Its error is one that stopped them all.
func (a *app) land(ctx context.Context, s *survey, l *landing) error {
	results := map[string]ingest.Result{}
	defer func() { a.summarise(s, l, results) }()
	pending := everyObject
	// The schema can change between describing and reading. Those objects are then described and read once more.
	for again := true; ; again = false {
		if err := a.ingest(ctx, s, l, pending, results); err != nil {
			return err
		}
		moved := map[string]bool{}
		for name, result := range results {
			if result.Status == ingest.Failed && salesforce.IsCode(result.Err, "INVALID_FIELD", "INVALID_TYPE", "INVALIDENTITY", "NOT_FOUND") {
				moved[name] = true
			}
		}
		if !again || len(moved) == 0 {
			break
		}
		if err := a.fetch(ctx, s); err != nil {
			return err
		}
		pending = func(name string) bool { return moved[name] }
		for _, gone := range s.catalog.Gone {
			delete(results, gone)
		}
	}
	if !l.generates || ctx.Err() != nil {
		return nil
	}
	asked, err := a.document(ctx, s, func(name string) bool {
		return results[name].Status == ingest.Done && slices.Contains(results[name].Steps, "reconcile")
	})
	if asked {
		return errors.Join(err, s.refreshMeta(ctx))
	}
	return err
}

func (a *app) ingest(ctx context.Context, s *survey, l *landing, wanted func(string) bool, results map[string]ingest.Result) error {
	if l.generates {
		drifted := map[string]bool{}
		for _, change := range schema.Diff(s.locked, &s.resolved) {
			drifted[change.Object] = true
		}
		if _, err := a.document(ctx, s, func(name string) bool { return drifted[name] }); err != nil {
			return err
		}
	}
	if err := s.claim(ctx, l.confirmOrg, true); err != nil {
		return err
	}
	objects := slices.DeleteFunc(s.objects(), func(o ingest.Object) bool { return !wanted(o.Schema.Name) })
	for i := range objects {
		if !l.generates {
			objects[i].Shortfall = shortfall(s.locked, objects[i])
		}
	}
	options := l.options(s)
	options.Observe = func(p ingest.Progress) { a.progress(qualified(s.source.Org, p.Object), p) }
	landed, err := ingest.Run(ctx, options, objects)
	for _, result := range landed {
		result.RowsStored += results[result.Object].RowsStored
		result.Files, result.Bytes = result.Files+results[result.Object].Files, result.Bytes+results[result.Object].Bytes
		results[result.Object] = result
	}
	return err
}

func (l *landing) options(s *survey) ingest.Options {
	options := s.ingestOptions()
	options.Full, options.Reconcile, options.ConfirmDeletes = l.full, l.reconcile, l.confirmDeletes
	return options
}

// shortfall names the columns that the committed model reads and that the org can no longer fill as the lock file has them.
func shortfall(locked *schema.Source, o ingest.Object) error {
	if locked == nil || locked.Object(o.Schema.Name) == nil {
		return nil
	}
	live := map[string]schema.Type{}
	for _, f := range o.Schema.SyncedFields() {
		live[f.Name] = f.Type
	}
	columns, err := locked.Object(o.Schema.Name).Columns(o.Settings)
	var faults []string
	for _, c := range columns {
		switch now := live[c.Name]; {
		case c.Status != schema.Synced || now == c.Type:
		case now == "":
			faults = append(faults, c.Name+" is gone or hidden")
		default:
			faults = append(faults, fmt.Sprintf("%s is now %s, not %s", c.Name, now, c.Type))
		}
	}
	if len(faults) == 0 {
		return err
	}
	return fmt.Errorf("%s, so the model no longer matches; the other fields have landed\n"+
		"Restore the field or its permission, or run sf2dbt describe && sf2dbt generate and commit the result", strings.Join(faults, "; "))
}

// summarise adds an org's objects to the summary, with those that could not be described or are gone.
func (a *app) summarise(s *survey, l *landing, results map[string]ingest.Result) {
	fail := func(name, status string, err error) {
		now := time.Now().UTC()
		results[name] = ingest.Result{Job: warehouse.Job{RunID: s.warehouse.RunID, Object: name, Kind: "ingest", Status: status, Errors: 1, Error: err.Error(), StartedAt: now, FinishedAt: now}}
	}
	if s.catalog != nil {
		for name, err := range s.catalog.Failed {
			fail(name, ingest.Failed, err)
		}
		for _, name := range s.catalog.Gone {
			status := ingest.Skipped
			if s.catalog.Named(name) || !l.generates && !s.locked.Object(name).Removed {
				status = ingest.Failed
			}
			fail(name, status, errors.New("the org no longer shows this object; its data and its model are kept\n"+
				"Restore the user's permission, or take it out of objects: in sf2dbt.yml and run sf2dbt run"))
		}
	}
	a.record(func(sum *summary) {
		for name, r := range results {
			if r.Err != nil {
				r.Error = s.explain(name, r.Err).Error()
			}
			settings, _ := s.source.Settings(name)
			sum.Objects = append(sum.Objects, objectSummary{s.source.Org, r.Job, r.Downloads, settings.Required, r.Steps, r.SyncedAt, r.ReconciledAt})
			sum.Changed = sum.Changed || r.RowsStored > 0 || r.Files > 0
		}
		slices.SortFunc(sum.Objects, func(x, y objectSummary) int {
			return cmp.Or(cmp.Compare(x.Org, y.Org), cmp.Compare(x.Object, y.Object))
		})
	})
}

// showObjects prints the closing table.
func (a *app) showObjects(took time.Duration) {
	if len(a.summary.Objects) == 0 {
		return
	}
	var rows [][]string
	var read, stored int64
	for _, o := range a.summary.Objects {
		name := qualified(o.Org, o.Object)
		if o.Status == ingest.Skipped || o.Status != ingest.Done && !o.Required {
			a.note("%s %s: %s", name, o.Status, o.Error)
		}
		read, stored = read+o.RowsRead, stored+o.RowsStored
		rows = append(rows, []string{name, o.Status, count(o.RowsRead), count(o.RowsStored), elapsed(o.FinishedAt.Sub(o.StartedAt)), count(o.APICalls), strings.Join(o.Steps, ", ")})
	}
	a.table("OBJECT,STATUS,READ,STORED,TIME,REQUESTS,STEPS", rows)
	a.say("\n%s read and %s stored in %s, with %s.\n", counted(read, "row"), count(stored), elapsed(took), counted(a.apiCalls(), "API call"))
	a.showDownloads()
}

// objectErrors returns the faults of required objects. Those with one cause are named together.
func (a *app) objectErrors() error {
	var causes []string
	objects := map[string][]string{}
	for _, o := range a.summary.Objects {
		if o.Required && o.Status != ingest.Done && o.Status != ingest.Skipped {
			if objects[o.Error] == nil {
				causes = append(causes, o.Error)
			}
			objects[o.Error] = append(objects[o.Error], qualified(o.Org, o.Object))
		}
	}
	if len(causes) == 0 {
		return nil
	}
	for i, cause := range causes {
		causes[i] = strings.Join(objects[cause], ", ") + ": " + cause
	}
	return exitError{exitIncomplete, errors.New(strings.Join(causes, "\n"))}
}
