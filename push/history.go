package push

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"sf2dbt/push/ledger"
)

// A sourceHistory is what this push, and the others to its org, read last time.
type sourceHistory struct {
	all map[string]ledger.Source // by the push's name
	// last is what this push read last time, and next what it reads now.
	last, next ledger.Source
	configured []string
}

// readHistory is given the relation that the push reads now, or nothing for a file or a stream.
func (r *run) readHistory(ctx context.Context, relation string) error {
	all, err := r.ledger.Sources(ctx, r.OrgID)
	name := strings.ToLower(r.Settings.Name)
	last := all[name]
	next := ledger.Source{
		Name: name, Object: strings.ToLower(r.Settings.Object), FormerKeys: map[string]time.Time{},
		Relation: cmp.Or(relation, last.Relation), Key: cmp.Or(strings.ToLower(r.Settings.Key), last.Key),
	}
	maps.Copy(next.FormerKeys, last.FormerKeys)
	if last.Key != "" && last.Key != next.Key {
		next.FormerKeys[last.Key] = time.Now()
	}
	r.history = sourceHistory{all, last, next, r.Configured}
	return err
}

// A formerKey is a column that identified the rows before.
type formerKey struct {
	ledger.FormerKey
	column string
}

// formerKeys returns the columns by which this push, or a retired one of the same rows, has known them.
func (h *sourceHistory) formerKeys() (keys []formerKey) {
	sources := []ledger.Source{h.next}
	for _, name := range slices.Sorted(maps.Keys(h.all)) {
		other := h.all[name]
		// Adopting a push's keys does not bring along the rows that it knows only by an earlier column.
		mayShareRows := other.Relation == h.next.Relation || len(other.FormerKeys) > 0
		if h.retired(name) && other.Object == h.next.Object && mayShareRows {
			sources = append(sources, other)
		}
	}
	// With a new name alone, the keys of the old one are adopted instead.
	rekeyed := slices.ContainsFunc(sources, func(source ledger.Source) bool {
		return len(source.FormerKeys) > 0 || source.Key != "" && source.Key != h.next.Key
	})
	for _, source := range sources {
		columns := map[string]time.Time{}
		maps.Copy(columns, source.FormerKeys)
		columns[source.Key] = time.Now()
		for _, column := range slices.Sorted(maps.Keys(columns)) {
			if column != "" && (column != h.next.Key || rekeyed && source.Name != h.next.Name) {
				key := ledger.FormerKey{Push: source.Name, Since: h.since(source, column), Until: columns[column]}
				keys = append(keys, formerKey{key, column})
			}
		}
	}
	return keys
}

// since returns when a former key column took over from the one before it or, if that is later, when the present
// key column last stopped being the key.
func (h *sourceHistory) since(source ledger.Source, column string) (since time.Time) {
	for other, until := range source.FormerKeys {
		if until.After(since) && (other == h.next.Key || until.Before(source.FormerKeys[column])) {
			since = until
		}
	}
	return since
}

// retired reports whether the config no longer has a push, which may therefore be this one under its old name.
func (h *sourceHistory) retired(name string) bool {
	return !slices.ContainsFunc(h.configured, func(other string) bool { return strings.EqualFold(other, name) })
}

// formerRelation returns the relation that the push read last time. One that has never read any may be a retired
// push renamed, if that read a table of the same name for the same object.
func (h *sourceHistory) formerRelation() (former string) {
	if h.last.Relation != "" || h.next.Relation == "" {
		return h.last.Relation
	}
	table := h.next.Relation[strings.LastIndexByte(h.next.Relation, '.'):]
	for _, name := range slices.Sorted(maps.Keys(h.all)) {
		other := h.all[name]
		alike := h.retired(name) && other.Object == h.next.Object && strings.HasSuffix(other.Relation, table)
		if alike && former != h.next.Relation {
			former = other.Relation
		}
	}
	return former
}

// checkSource refuses a relation that has changed, as it does when dbt last ran for another target.
func (r *run) checkSource(found *problems) {
	former, now := r.history.formerRelation(), r.history.next.Relation
	if former != "" && former != now && !r.ConfirmSource {
		found.add("it reads %s, but last time it read %s; run dbt for the target that belongs to this org or, "+
			"if the change is meant, run sf2dbt push %s --confirm-source", now, former, r.Settings.Name)
	}
}

func (r *run) saveSource(ctx context.Context) error {
	h := &r.history
	if h.last.Object == h.next.Object && h.last.Relation == h.next.Relation && h.last.Key == h.next.Key {
		return nil
	}
	h.last = h.next
	return r.ledger.SaveSource(ctx, r.OrgID, h.next)
}
