package push

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"sf2dbt/internal/salesforce"
	"sf2dbt/internal/warehouse"
)

const (
	// bulkFrom is the number of changed rows from which Bulk jobs are worth their overhead.
	bulkFrom = 2000
	// maxBatchBytes keeps an upload far below Salesforce's 100 MB, even with every character quoted.
	maxBatchBytes = 24 << 20
	lockRetries   = 5
)

type row = warehouse.Change

// A miss is a row that Salesforce does not have.
type miss struct {
	at          int // among the rows sent together
	reason      string
	unprocessed bool
}

// A group is rows of a batch that can travel together.
type group struct {
	rows []row
	// cleared are the lookups by a parent's key that are NULL. Only the lookup's own field can be cleared.
	cleared []int
	// literalNull rows hold the text #N/A, which Bulk cannot carry.
	literalNull bool
	// gapless rows follow one another among the changes.
	gapless bool
}

// A sender sends one set of changes.
type sender struct {
	*run
	plan    *plan
	changes *warehouse.Changes
}

func (s *sender) sendAll(ctx context.Context) error {
	var batch []row
	bytes := 0
	err := s.changes.Pages(ctx, func(page []row) error {
		for _, one := range page {
			for _, cell := range one.Cells {
				bytes += len(cell) + len(bulkNull) + 1
			}
			if batch = append(batch, one); len(batch) < s.Settings.BatchSize && bytes < maxBatchBytes {
				continue
			}
			if err := s.sendBatch(ctx, batch); err != nil {
				return err
			}
			batch, bytes = batch[:0], 0
		}
		return nil
	})
	if err != nil || len(batch) == 0 {
		return err
	}
	return s.sendBatch(ctx, batch)
}

func (s *sender) sendBatch(ctx context.Context, rows []row) error {
	defer s.report()
	size, result := len(rows), &s.result
	var unfit []warehouse.Rejection
	rows = slices.DeleteFunc(rows, func(one row) bool {
		at, err := s.plan.spell(one.Cells)
		if err != nil {
			unfit = append(unfit, s.rejection(one, "INVALID_VALUE:"+s.plan.cells[at].column.Name+" "+err.Error()))
		}
		return err != nil
	})
	if err := s.pusher.Reject(ctx, unfit); err != nil {
		return err
	}
	result.Rejected += int64(len(unfit))
	for _, g := range s.plan.groups(rows) {
		g.gapless = len(g.rows) == size
		if err := s.sendGroup(ctx, g); err != nil {
			return err
		}
	}
	s.mu.Lock()
	s.job.BatchesDone++
	s.mu.Unlock()
	if result.Unprocessed == 0 && (result.Rejected == 0 || s.Settings.AllowFailures) {
		return nil
	}
	remedy := "The next run tries them again"
	if result.Unprocessed == 0 {
		remedy = "Fix them and run again, or set allow_failures: true to go on past rejects"
	}
	return fmt.Errorf("%w with %d rejected and %d unprocessed\n%s\n%s.sf_push_errors lists them all. %s",
		ErrIncomplete, result.Rejected, result.Unprocessed, strings.Join(result.Reasons, "\n"), s.Warehouse.Place.Schema, remedy)
}

// groups splits a batch. Rows that differ, but might not in Bulk's results, never share a job.
func (p *plan) groups(rows []row) []group {
	type shape struct {
		cleared     string
		literalNull bool
		turn        int
	}
	var groups []group
	places, alike, layout := map[shape]int{}, map[fingerprint][][]string{}, p.layout()
	byID := p.memory.Key == warehouse.IDKey
	for _, one := range rows {
		sh, g := shape{literalNull: slices.Contains(one.Cells[:p.sent], bulkNull)}, group{}
		for i := range p.sent {
			if p.cells[i].parent != nil && one.Cells[i] == "" && p.settings.Action != insert {
				g.cleared, sh.cleared = append(g.cleared, i), sh.cleared+p.cells[i].header+","
			}
		}
		if !byID {
			cells := p.identifying(one)
			mark := layout.fingerprint(cells)
			if sh.turn = slices.IndexFunc(alike[mark], func(other []string) bool { return slices.Equal(other, cells) }); sh.turn < 0 {
				sh.turn, alike[mark] = len(alike[mark]), append(alike[mark], cells)
			}
		}
		at, known := places[sh]
		if !known {
			if g.literalNull = sh.literalNull; groups == nil {
				g.rows = make([]row, 0, len(rows))
			}
			at, places[sh], groups = len(groups), len(groups), append(groups, g)
		}
		groups[at].rows = append(groups[at].rows, one)
	}
	return groups
}

// sendGroup sends rows, and again those that met a lock.
func (s *sender) sendGroup(ctx context.Context, g group) error {
	for retries := 0; ; retries++ {
		batch, misses, err := s.transmit(ctx, g)
		if err != nil && misses == nil {
			s.result.Unprocessed += int64(len(g.rows))
			return err
		}
		var locked []row
		var forget []int64
		var rejections []warehouse.Rejection
		for _, m := range misses {
			one := g.rows[m.at]
			switch {
			case deletes(s.Settings.Action) && strings.HasPrefix(m.reason, "ENTITY_IS_DELETED"): // as after a lost reply
				continue
			case retries < lockRetries && strings.Contains(m.reason, "UNABLE_TO_LOCK_ROW"):
				locked = append(locked, one)
			case m.unprocessed:
				s.result.Unprocessed++
				rejections = append(rejections, s.rejection(one, "UNPROCESSED:"+m.reason))
			default:
				s.result.Rejected++
				rejections = append(rejections, s.rejection(one, m.reason))
			}
			forget = append(forget, one.Number)
		}
		s.result.Succeeded += int64(len(g.rows) - len(forget))
		if err = cmp.Or(err, s.pusher.Conclude(s.last, batch, forget, rejections)); err == nil && locked != nil {
			err = s.Client.Pause(ctx, retries)
		}
		if err != nil || locked == nil {
			s.result.Unprocessed += int64(len(locked))
			return err
		}
		g.rows, g.gapless = locked, false
	}
}

// transmit begins a batch and has Salesforce act on it. The misses are in the order of the rows.
// An error that comes with misses leaves no other row in doubt.
func (s *sender) transmit(ctx context.Context, g group) (warehouse.OpenBatch, []miss, error) {
	bulkOnly := s.Settings.Action == insert || s.Settings.Action == hardDelete
	if bulkOnly || !s.noBulk && !g.literalNull && s.changes.Changed >= bulkFrom && len(g.rows) > salesforce.MaxCollection {
		s.csv = s.plan.appendCSV(s.csv[:0], g)
		jobID, err := s.Client.OpenWrite(ctx, s.plan.spec(), s.csv)
		switch {
		case err == nil:
			return s.runJob(ctx, jobID, g)
		case bulkOnly && salesforce.BulkRefused(err):
			return warehouse.OpenBatch{}, nil, fmt.Errorf("%w\nThis action needs the Bulk API, and hard_delete the permission Bulk API Hard Delete", err)
		case !salesforce.BulkRefused(err):
			return warehouse.OpenBatch{}, nil, err
		}
		s.noBulk = true
		s.Note("%s: the Bulk API refuses, so the rest goes %d rows to an API call (%v)", s.Settings.Name, salesforce.MaxCollection, err)
	}
	batch, err := s.begin(ctx, g, ticket{})
	if err != nil {
		return batch, nil, err
	}
	misses, err := s.sendCollections(ctx, g.rows)
	return batch, misses, err
}

func (s *sender) begin(ctx context.Context, g group, t ticket) (warehouse.OpenBatch, error) {
	numbers := make([]int64, len(g.rows))
	for i, one := range g.rows {
		numbers[i] = one.Number
	}
	return s.changes.Begin(ctx, s.OrgID, t.String(), numbers, g.gapless)
}
