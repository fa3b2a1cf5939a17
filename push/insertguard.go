package push

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"sf2dbt/internal/salesforce"
	"sf2dbt/push/ledger"
)

// A suspicion is a reason to think that new rows of an insert are in the org already.
type suspicion struct {
	reason string
	// Which rows those are: the numbered ones, those whose keys otherPush has inserted, or else all.
	numbers   []int64
	otherPush string
}

// rows names those rows for a message.
func (s suspicion) rows() string {
	switch {
	case s.numbers != nil:
		return "those rows"
	case s.otherPush != "":
		return "the keys of " + s.otherPush
	}
	return "all its new rows"
}

// An insertGuard keeps a run from inserting rows that the org has already. A stream is checked a part at a time.
type insertGuard struct {
	run *run
	// passed says that the push as a whole has been judged, and only single rows are still looked for.
	passed bool
	// answered says that --assume has been used for some known rows.
	answered bool
	// standing, if it has a reason, holds for all further parts.
	standing suspicion
}

// check adds a problem for an insert that may repeat its rows, or does as --assume says.
// It reports whether more keys are known now, so that the changes must be found and checked again.
func (g *insertGuard) check(ctx context.Context, p *plan, changes *ledger.Changes, found *problems) (bool, error) {
	r := g.run
	if p.settings.Action != insert || changes.Changed == 0 {
		return false, nil
	}
	if err := g.settleFormerNames(ctx, p); err != nil || r.Assume == AssumeNotInserted {
		return false, err
	}
	s, err := g.suspect(ctx, p, changes)
	// An answer that was given for some rows does not cover all others.
	exact := s.numbers != nil || s.otherPush != ""
	switch {
	case err != nil || s.reason == "":
		g.passed = true
		return false, err
	case r.Assume == "", g.answered && !exact:
		found.add("its rows may be in %s already: %s; look for them in Salesforce, then run sf2dbt push %s "+
			"with --assume %s, which takes %s as inserted, or with --assume %s, which inserts them",
			p.object.Name, s.reason, r.Settings.Name, AssumeInserted, s.rows(), AssumeNotInserted)
		return false, nil
	case r.DryRun:
		r.note("without --dry-run, %s would be taken as inserted first", s.rows())
		return false, nil
	case len(*found) > 0:
		return false, nil
	}
	g.answered = exact
	// The run may stop before it sends. The next must then know which column the keys came from.
	saveSource := func() error { return r.ledger.SaveSource(ctx, r.OrgID, r.history.next) }
	if s.otherPush == "" {
		rows := ledger.All()
		if s.numbers != nil {
			rows = ledger.Only(s.numbers)
		} else {
			g.standing = s
		}
		if err := changes.Remember(ctx, rows); err != nil {
			return false, err
		}
		return true, saveSource()
	}
	if err := saveSource(); err != nil {
		return false, err
	}
	if err := changes.Adopt(ctx, s.otherPush); err != nil {
		return false, err
	}
	r.Assume = "" // it was no answer about a batch that the other push left open
	return true, r.settleOpenBatches(ctx)
}

// settleFormerNames settles each other push whose keys the rows are compared with.
func (g *insertGuard) settleFormerNames(ctx context.Context, p *plan) error {
	settled := map[string]bool{g.run.history.next.Name: true}
	for _, key := range p.policy.FormerKeys {
		if settled[key.Push] || !key.InRows() {
			continue
		}
		settled[key.Push] = true
		if err := g.run.settleRetired(ctx, key.Push); err != nil {
			return err
		}
	}
	return nil
}

// suspect returns the first suspicion that there is, the most exact first.
func (g *insertGuard) suspect(ctx context.Context, p *plan, changes *ledger.Changes) (suspicion, error) {
	if numbers, err := changes.InsertedUnderFormerKeys(ctx); err != nil || numbers != nil {
		return suspicion{numbers: numbers, reason: fmt.Sprintf(
			"%d of its %d new rows were inserted when another column was the key, or under another name",
			len(numbers), changes.Changed)}, err
	}
	if g.passed || g.standing.reason != "" {
		return g.standing, nil
	}
	inserters, err := changes.Inserters(ctx)
	if err != nil {
		return suspicion{}, err
	}
	if s := g.run.history.suspect(inserters); s.reason != "" && !g.answered {
		return s, nil
	}
	unaccounted := -changes.Unchanged
	for _, one := range inserters {
		unaccounted += one.Rows
	}
	if unaccounted > 0 {
		likeness, err := changes.Likeness(ctx)
		alike := p.countAlike(likeness)
		if err != nil || alike > 0 && 2*alike >= min(changes.Changed, likeness.Departed) {
			return suspicion{reason: fmt.Sprintf("%d of its %d new rows look like rows that were inserted under other keys",
				alike, changes.Changed)}, err
		}
	}
	if g.run.history.last.Key != "" {
		return suspicion{}, nil
	}
	// Nothing says how this push knew its rows before, as after the loss of the warehouse.
	return suspectInOrg(ctx, g.run.Client, p, changes)
}

// suspect looks for a new key column, and for the same push under another name.
func (h *sourceHistory) suspect(inserters []ledger.Inserter) suspicion {
	isNew := true
	for _, one := range inserters {
		isNew = isNew && one.Name != h.next.Name
	}
	if !isNew && h.last.Key != "" && h.last.Key != h.next.Key {
		return suspicion{reason: fmt.Sprintf("its key was %s, and is now %s", h.last.Key, h.next.Key)}
	}
	for _, other := range inserters {
		source := h.all[other.Name]
		successor := isNew && h.retired(other.Name)
		sameKeys := cmp.Or(source.Key, h.next.Key) == h.next.Key
		switch {
		case other.Name == h.next.Name: // it shares keys with itself only through a former key column
		case other.SameRow > 0, successor && other.SameKey > 0 && sameKeys:
			return suspicion{
				reason: fmt.Sprintf("the push %s inserted %d of its keys", other.Name, other.SameKey), otherPush: other.Name,
			}
		case successor && source.Relation != "" && source.Relation == h.next.Relation:
			return suspicion{reason: fmt.Sprintf("the push %s inserted rows of %s", other.Name, source.Relation)}
		}
	}
	return suspicion{}
}

// countAlike returns how many new rows resemble inserted ones. If the key is sent too, the other values may be as
// common as a status, so they count only where they are rare, and not in one row alone.
func (p *plan) countAlike(l ledger.Likeness) int64 {
	switch {
	case len(p.policy.ValueCells) == p.sent:
		return max(l.ByKey, l.ByValues)
	case l.ByRareValues > 1:
		return max(l.ByKey, l.ByRareValues)
	}
	return l.ByKey
}

// suspectInOrg asks, in one call, whether the org has records with the values of the first few rows.
func suspectInOrg(ctx context.Context, client *salesforce.Client, p *plan, c *ledger.Changes) (suspicion, error) {
	rows, err := c.Sample(ctx, queriesPerCall)
	if err != nil {
		return suspicion{}, err
	}
	answers := make([]answer, len(rows))
	var wg sync.WaitGroup
	for i, one := range rows {
		if conditions := p.conditions(one.Cells); conditions != nil {
			soql := liveQuery(p.object, "Id", conditions...) + " LIMIT 1"
			wg.Go(func() { answers[i].page, answers[i].err = client.Query(ctx, soql) })
		}
	}
	wg.Wait()
	present := 0
	for _, a := range answers {
		if a.err != nil && !willNotAnswer(a.err) {
			return suspicion{}, fmt.Errorf("look for its rows in %s: %w", p.object.Name, a.err)
		}
		if a.page.Total > 0 {
			present++
		}
	}
	if 2*present <= len(rows) {
		return suspicion{}, nil
	}
	reason := fmt.Sprintf("records have the values of %d of its first %d new rows", present, len(rows))
	return suspicion{reason: reason}, nil
}

// conditions returns SOQL that holds for a record with a row's values, as far as they can be filtered on.
func (p *plan) conditions(cells []string) (all []string) {
	if _, err := p.spell(cells); err != nil {
		return nil
	}
	for i, b := range p.cells[:p.sent] {
		cell := trimmed(cells[i])
		if b.field.Filterable && !b.polymorphic() && cell != "" && !strings.Contains(cell, ledger.Absent) {
			all = append(all, b.header+" = "+b.kind.literal(cell))
		}
	}
	return all
}
