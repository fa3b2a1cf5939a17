package ingest

import (
	"context"

	"sf2dbt/ingest/extract"
	"sf2dbt/internal/record"
	"sf2dbt/internal/warehouse"
)

// maxRecent bounds the hashes in a checkpoint. Records beyond it are compared in the warehouse.
const maxRecent = 2000

// A loader commits the complete records of one read.
type loader struct {
	run    *objectRun
	reason string
	open   *openRead // if set, it is checkpointed with each chunk
	unseen bool      // the table holds none of the read's records
	// horizon is the earliest stamp that the next run's lookback will meet again.
	horizon string
	dropped map[string]string // by Id, the stamps of the records that were already stored
	watch   warehouse.RepeatWatch
}

// newLoader returns the loader for one read. With open, a later run can finish the read.
func newLoader(r *objectRun, reason string, open *openRead) *loader {
	l := &loader{run: r, reason: reason, open: open, dropped: map[string]string{}}
	l.watch.AfterLoad = r.progress.LoadID
	if open == nil {
		return l
	}
	l.unseen = open.Unseen && !open.Windowed // a window that an earlier run began is read again from its start
	if open.All {
		l.horizon = warehouse.StampText(open.Started.Add(-r.spec.settings.Lookback))
	}
	if open.resumed && r.progress.Rows > 0 {
		// The batches of the earlier runs are not known, only that their loads came after the read began.
		l.watch = warehouse.RepeatWatch{AfterLoad: open.AfterLoad, Overlap: true}
	}
	return l
}

// loadQuery stores the complete records of a query that moves no cursor.
func loadQuery(ctx context.Context, r *objectRun, reason string, q extract.Query) error {
	l := newLoader(r, reason, nil)
	if err := r.reader.Read(ctx, q, l.sink()); err != nil {
		return err
	}
	return l.repairOvertaken(ctx)
}

// loadIDs stores the complete records that have the Ids, and returns the Ids that the org lacks within the filter.
func loadIDs(ctx context.Context, r *objectRun, reason string, ids []string) ([]string, error) {
	return r.reader.ReadIDs(ctx, r.spec.all(), ids, newLoader(r, reason, nil).sink())
}

func (l *loader) sink() extract.Sink {
	sink := extract.Sink{Take: l.take, Known: l.known, Resumable: l.open != nil}
	if l.unseen {
		sink.Start = l.run.warehouse.Raw.EarlyCopies(&l.run.progress.State, l.reason).Start
	}
	return sink
}

// known notes that a row was met, and reports whether it or a later version is already stored.
func (l *loader) known(row *record.Row, hash string) bool {
	met := &l.run.met
	if string(row.Stamp) >= l.horizon && len(met.touched) < 2*maxRecent {
		met.touched[string(row.ID)] = true
	}
	if l.open != nil && !l.open.All && !l.open.resumed && len(met.fresh) < extract.FewRows {
		met.fresh[string(row.ID)] = true
	}
	delete(met.binned, string(row.ID))
	if row.Deleted && len(met.binned) < extract.FewRows {
		met.binned[string(row.ID)] = true
	}
	if l.run.progress.Recent[string(row.ID)] == hash {
		l.dropped[string(row.ID)] = string(row.Stamp)
		return true
	}
	return string(row.Stamp) < l.dropped[string(row.ID)]
}

// take commits a chunk, unless it has no rows and would not move the checkpoint.
func (l *loader) take(ctx context.Context, c extract.Chunk) error {
	r := l.run
	l.watch.Add(c.Files)
	if c.After == nil && !c.Staged() && (!c.Final || r.progress.Open == nil) {
		return nil
	}
	files := warehouse.Files{Staged: c.Files, Unseen: l.unseen, Early: c.Early}
	files.Repeated = func(ids []string) error { return r.reader.CheckUnique(ctx, r.spec.all(), ids) }
	commit := r.commitSoon
	if c.After != nil { // a later run would go on from here
		commit = r.commit
	}
	return commit(ctx, l.reason, files, func(next *progress) {
		l.remember(next, c)
		next.Open = nil
		if c.Final {
			next.completeRead(r.spec, r.facts, l.open)
		} else if c.After != nil {
			open := *l.open
			open.Position, open.Failed = *c.After, false
			next.Open = &open
		}
	})
}

// remember keeps Recent and NotLive true of the table once a chunk is stored.
func (l *loader) remember(next *progress, c extract.Chunk) {
	unknown := c.Hashes == nil && c.Staged()
	if unknown || next.Recent == nil {
		next.Recent = map[string]string{}
	}
	if unknown {
		clear(l.run.met.binned)
	}
	if c.Staged() {
		next.NotLive = notLive{}
	}
	for id, hash := range c.Hashes {
		delete(next.Recent, id)
		if l.run.met.touched[id] && len(next.Recent) < maxRecent {
			next.Recent[id] = hash
		}
	}
}

// repairOvertaken asks by Id for each record that the finished read gave twice, the second time as an earlier version.
func (l *loader) repairOvertaken(ctx context.Context) error {
	r := l.run
	if !l.watch.Overlap {
		return nil
	}
	var overtaken []string
	err := r.write(ctx, nil, func() (err error) {
		overtaken, err = r.warehouse.Raw.Overtaken(ctx, r.spec.Name, &l.watch)
		return err
	})
	if err == nil {
		err = readAgainByID(ctx, r, l.reason, overtaken)
	}
	if err != nil {
		r.progress.Reconcile = true // a cursor may have passed them, so only a compare would find them again
	}
	return err
}
