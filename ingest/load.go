package ingest

import (
	"context"
	"errors"
	"maps"
	"net/http"

	"sf2dbt/internal/record"
	"sf2dbt/internal/salesforce"
	"sf2dbt/internal/warehouse"
)

// maxRecent bounds the hashes in a checkpoint. Records beyond it are compared in the warehouse.
const maxRecent = 2000

// loading returns a reading that commits complete records. open, if not nil, is checkpointed with each chunk.
func (s *syncer) loading(reason string, open *openRead) *reading {
	r := &reading{worker: s.worker, resumable: open != nil}
	// Of a read of everything, only what the next lookback reaches will be met again.
	horizon := ""
	if open != nil && open.All {
		horizon = warehouse.StampText(open.Started.Add(-s.target.settings.Lookback))
	}
	r.known = func(row *record.Row, hash string) bool {
		if string(row.Stamp) >= horizon && len(s.touched) < 2*maxRecent {
			s.touched[string(row.ID)] = true
		}
		if open != nil && !open.All && !open.resumed && len(s.fresh) < fewRows {
			s.fresh[string(row.ID)] = true
		}
		return s.Recent[string(row.ID)] == hash
	}
	r.take = func(ctx context.Context, c chunk) error {
		if c.after == nil && !c.staged() && (!c.last || s.Open == nil) {
			return nil
		}
		return s.commit(ctx, warehouse.Batch{Reason: reason, Files: c.files, Unseen: open != nil && open.Unseen}, func(next *progress) {
			s.remember(next, c)
			if next.Open = nil; c.last {
				s.complete(next, open)
			} else if c.after != nil {
				at := *open
				at.position = *c.after
				next.Open = &at
			}
		})
	}
	return r
}

// remember keeps Recent true of the table once a chunk is stored.
func (s *syncer) remember(next *progress, c chunk) {
	if c.hashes == nil && c.staged() || next.Recent == nil {
		next.Recent = map[string]string{}
	}
	for id, hash := range c.hashes {
		if delete(next.Recent, id); s.touched[id] && len(next.Recent) < maxRecent {
			next.Recent[id] = hash
		}
	}
}

// loadByCursor reads every record, or those changed since the cursor, and then moves the cursor.
func (s *syncer) loadByCursor(ctx context.Context, next step) error {
	open := &openRead{All: next.action == loadAll, Reason: next.reason, Signature: s.target.signature(), Started: s.client.Now(), Day: s.day}
	q := s.all()
	if open.All {
		open.Unseen, q.expect = s.Rows == 0, unknown
	} else {
		q = q.and(s.target.stamp + " >= " + s.since(s.Changes))
	}
	return s.close(open, s.loading(open.Reason, open).read(ctx, q))
}

// resume finishes the open read. If Salesforce no longer has it, the steps that follow read the same records anew.
func (s *syncer) resume(ctx context.Context) error {
	open := *s.Open
	open.resumed = true
	err := s.close(&open, s.loading(open.Reason, &open).readFrom(ctx, s.all(), open.position))
	if err != nil && s.Open == nil && ctx.Err() == nil && unresumable(err) {
		return nil
	}
	return err
}

func unresumable(err error) bool {
	return errors.Is(err, errJobLost) || salesforce.IsGone(err) || salesforce.IsTimeout(err) || jobFailed(err)
}

// close ends a read by cursor: it moves the cursors if the read is complete, and drops one that cannot be resumed.
func (s *syncer) close(open *openRead, err error) error {
	if err == nil {
		s.complete(&s.progress, open)
	} else if unresumable(err) {
		s.Open = nil
	}
	return err
}

// complete records in p what is known once a read by cursor is wholly stored. Doing so twice changes nothing.
func (s *syncer) complete(p *progress, open *openRead) {
	if p.Open, p.Changes = nil, open.Started; !open.All {
		return
	}
	p.Parents, p.Leavers, p.Day, p.Reload = open.Started, open.Started, open.Day, false
	p.landed.Fields = maps.Clone(s.target.shape)
	if p.Deletes.IsZero() || open.Unseen {
		p.Deletes = open.Started.Add(-s.target.settings.Lookback)
	}
	if !open.Unseen && !s.done[compare] {
		p.Reconcile = true // rows that were there before may have left the org, which reading does not show
		return
	}
	p.ReconciledAt, p.Adopted = open.Started, false
	p.Reconcile = p.Reconcile && open.resumed
}

// followParents reads again the records whose formulas read a parent that has changed.
func (s *syncer) followParents(ctx context.Context) error {
	started := s.client.Now()
	for _, path := range s.target.parents {
		err := s.loading("formula", nil).read(ctx, s.all().and(parentChanged(path, s.since(s.Parents))))
		if refused(err) {
			s.Reconcile = true // Salesforce will not run the join, and a compare needs none
		} else if err != nil {
			return err
		}
	}
	s.Parents = started
	return nil
}

// refused reports whether Salesforce turned a request down, as it would again.
func refused(err error) bool {
	var refusal *salesforce.Error
	return errors.As(err, &refusal) && !errors.Is(err, salesforce.ErrBudget) &&
		(refusal.Status == http.StatusBadRequest || refusal.Status == http.StatusNotFound || salesforce.Unreadable(err) || salesforce.IsTimeout(err))
}
