package ingest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"sf2dbt/internal/salesforce"
	"sf2dbt/internal/warehouse"
)

// A syncer executes one object's plan.
type syncer struct {
	*worker
	progress
	facts
	options Options
	orgID   string
	steps   []string // those that ran

	downloaded Downloads

	deleteLog func() (salesforce.DeleteLog, error)
	// fresh holds the Ids that this run's changes step read, and touched the entries of Recent that this run has met.
	fresh, touched map[string]bool
	nominees       map[string]bool // the Ids that this run has nominated
}

// begin fits the stored progress to what is asked for now.
func (s *syncer) begin(today func() (string, error)) (err error) {
	s.now, s.done = s.client.Now(), map[action]bool{}
	s.fresh, s.touched, s.nominees = map[string]bool{}, map[string]bool{}, map[string]bool{}
	if len(s.target.names(s.target.daily)) > 0 {
		if s.day, err = today(); err != nil {
			return err
		}
	}
	s.forget(s.target)
	if s.Open != nil && s.Open.Signature != s.target.signature() {
		s.Open = nil
	}
	if s.options.Full && (s.Open == nil || !s.Open.All) {
		s.Reload, s.Open, s.Overflows = true, nil, nil
	}
	if s.options.Full || s.options.Reconcile {
		s.Recent, s.Digest = nil, ""
	}
	s.Reconcile = s.Reconcile || s.options.Reconcile
	return nil
}

// run executes steps until none remains.
func (s *syncer) run(ctx context.Context) error {
	s.prefetch(ctx)
	for {
		steps := plan(s.target, &s.progress, s.facts)
		if len(steps) == 0 {
			break
		}
		next := steps[0]
		s.steps = append(s.steps, next.String())
		s.report(func(*warehouse.Job) { s.step = next.String() })
		err := s.execute(ctx, next)
		s.vacate()
		s.keepOverflows()
		if errors.Is(err, errKeyless) && s.byID() {
			s.Keyless, s.Open = true, nil
			continue
		}
		if err != nil {
			return err
		}
		s.done[next.action] = true
	}
	s.Parents, s.Leavers = latest(s.Parents, s.now), latest(s.Leavers, s.now)
	maps.DeleteFunc(s.Recent, func(id, _ string) bool { return !s.touched[id] })
	s.NotLive.IDs = slices.DeleteFunc(s.NotLive.IDs, func(id string) bool { return !s.nominees[id] })
	if err := s.syncFiles(ctx); err != nil {
		return err
	}
	if len(s.Overflows) > 0 {
		return fmt.Errorf("%s holds a number too large for its column; the raw rows have it, the model would show NULL\n"+
			"Give the field a type such as double or varchar under columns: in sf2dbt.yml, or mend the value and run with --full", strings.Join(s.Overflows, " and "))
	}
	return nil
}

// keepOverflows adds the fields that have overflowed in this run to those of earlier runs, less those that have since been dealt with.
func (s *syncer) keepOverflows() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Overflows = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Overflows, s.overflows)))), func(field string) bool {
		_, sqlType := s.target.settings.Override(field)
		return sqlType != "" || s.target.shape[field] == ""
	})
}

func (s *syncer) execute(ctx context.Context, next step) error {
	switch next.action {
	case resume:
		return s.resume(ctx)
	case loadAll, changes:
		return s.loadByCursor(ctx, next)
	case parents:
		return s.followParents(ctx)
	case leavers:
		return s.findLeavers(ctx)
	case deletes:
		return s.followDeleteLog(ctx)
	case compare:
		return s.compare(ctx, next)
	default:
		return s.readWhole(ctx, next)
	}
}

// prefetch asks for the delete log beside the first query, so that both travel in one call.
func (s *syncer) prefetch(ctx context.Context) {
	start := s.Deletes
	if slices.ContainsFunc(plan(s.target, &s.progress, s.facts), func(next step) bool { return next.action == deletes }) {
		s.deleteLog = sync.OnceValues(func() (salesforce.DeleteLog, error) { return s.client.Deleted(ctx, s.target.name, start, s.now) })
		go func() { _, _ = s.deleteLog() }()
	}
}

// commit stores a batch together with the progress as update leaves it. If that fails, the progress is as it was.
func (s *syncer) commit(ctx context.Context, b warehouse.Batch, update func(*progress)) error {
	s.keepOverflows()
	next := s.progress
	next.Recent = maps.Clone(s.Recent)
	update(&next)
	state := next.state()
	return s.write(ctx, b.Files, func() error {
		stored, err := s.warehouse.Commit(ctx, &state, b)
		if err != nil {
			return err
		}
		s.progress, s.State = next, state
		s.report(func(job *warehouse.Job) { job.RowsStored += stored })
		return nil
	})
}

// byID reports whether the org can be asked for records by their stored Id.
func (s *syncer) byID() bool { return s.target.keyed && !s.Keyless }

// all returns the query for complete records within the filter.
func (s *syncer) all() query {
	return query{object: s.target.name, fields: s.target.fields}.and(s.target.where)
}

// since returns a cursor, less the lookback, as SOQL. Stamps are whole seconds, so conditions on it use >=.
func (s *syncer) since(cursor time.Time) string {
	return salesforce.DateTime(cursor.Add(-s.target.settings.Lookback))
}

func (s step) String() string {
	if s.action == compare {
		return pick(s.reason == "formula", "today", s.reason)
	}
	return string(s.action)
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
