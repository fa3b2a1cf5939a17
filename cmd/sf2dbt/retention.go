package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sf2dbt/ingest"
	"sf2dbt/internal/config"
	"sf2dbt/internal/idlist"
	"sf2dbt/internal/schema"
	"sf2dbt/internal/warehouse"
)

// A removal is something to take out of one raw table.
type removal struct {
	Org     string   `json:"org,omitempty"`
	Object  string   `json:"object"`
	What    string   `json:"what"`
	Fields  []string `json:"fields,omitempty"`
	Rows    int64    `json:"rows"`
	Removed bool     `json:"removed"`
	rows    warehouse.Removal
	filesOf []string // if set, these records' files go, and no raw rows
}

// A chooser returns the removals for one stored object.
type chooser func(ctx context.Context, w *warehouse.Warehouse, source *config.Source, object string) ([]removal, error)

func (a *app) pruneCommand() *cobra.Command {
	var olderThan string
	var excluded, yes bool
	c := &cobra.Command{
		Use:   "prune",
		Short: "Drop superseded versions, or fields that were excluded later, from the raw tables",
		Example: `  sf2dbt prune --older-than 90d          # show what would go
  sf2dbt prune --older-than 90d --yes
  sf2dbt prune --excluded-fields --yes`,
	}
	c.Flags().StringVar(&olderThan, "older-than", "", "drop superseded versions stored longer ago than this `time`, such as 90d")
	c.Flags().BoolVar(&excluded, "excluded-fields", false, "remove from every version the fields that the config now excludes")
	c.Flags().BoolVar(&yes, "yes", false, "remove; without it, only show")
	c.MarkFlagsOneRequired("older-than", "excluded-fields")
	return a.configured(c, func(ctx context.Context, _ []string) error {
		age, err := config.ParseDuration(olderThan)
		if err != nil && olderThan != "" {
			return usageError("--older-than: %v", err)
		}
		return a.remove(ctx, yes, func(ctx context.Context, w *warehouse.Warehouse, source *config.Source, object string) (found []removal, err error) {
			settings, _ := source.Settings(object)
			if olderThan != "" && settings.History {
				a.note("%s keeps all its versions, since it has history: true", qualified(source.Org, object))
			} else if olderThan != "" {
				found = append(found, removal{What: "superseded versions", rows: w.Superseded(object, time.Now().Add(-age))})
			}
			if !excluded {
				return found, nil
			}
			fields, err := w.FieldNames(ctx, object)
			known := &schema.Object{Name: object}
			for _, name := range fields {
				known.Fields = append(known.Fields, schema.Field{Name: name, Filterable: true})
			}
			fields = slices.DeleteFunc(fields, func(field string) bool {
				return !settings.Excludes(field) || known.Essential(field) || settings.Files && schema.ChecksBlob(field)
			})
			if len(fields) > 0 {
				found = append(found, removal{What: "the fields " + some(fields), Fields: fields, rows: w.Holding(fields)})
			}
			return found, err
		})
	})
}

func (a *app) eraseCommand() *cobra.Command {
	var file string
	var yes bool
	c := &cobra.Command{
		Use:   "erase",
		Short: "Remove every stored version of some records, and never store them again",
		Example: `  sf2dbt erase --select Contact --ids request.txt          # show what would go
  sf2dbt erase --select Contact --ids request.txt --yes && dbt build`,
	}
	c.Flags().StringVar(&file, "ids", "", "a `file` with an Id on each line, or - for standard input")
	c.Flags().BoolVar(&yes, "yes", false, "remove; without it, only show")
	_ = c.MarkFlagRequired("ids") // it exists
	return a.configured(c, func(ctx context.Context, _ []string) error {
		terms := a.selector.Terms()
		if len(terms) != 1 || config.IsGlob(terms[0]) || strings.Contains(terms[0], ":") {
			return usageError("erase needs the one object that the Ids belong to\nName it, as in --select Contact")
		}
		ids, err := idlist.Load(file, a.stdin)
		if err != nil {
			return usageError("%v", err)
		}
		lock, err := a.readLock()
		if err != nil {
			return err
		}
		return a.remove(ctx, yes, func(ctx context.Context, w *warehouse.Warehouse, source *config.Source, object string) ([]removal, error) {
			if locked := lock.Source(source.Name); locked != nil && locked.Object(object) != nil {
				prefix := locked.Object(object).KeyPrefix
				if at := slices.IndexFunc(ids, func(id string) bool { return !strings.HasPrefix(id, prefix) }); at >= 0 {
					return nil, usageError("%s: %s is not an Id of %s, whose Ids start with %s\nErase each object's records in a command of its own", file, ids[at], object, prefix)
				}
			}
			files, err := fileRemovals(ctx, w, ids)
			return append([]removal{{What: "every version of " + counted(len(ids), "record"), rows: w.Erasure(ids)}}, files...), err
		})
	})
}

// remove shows what choose finds in the selected objects and, with yes, removes it.
func (a *app) remove(ctx context.Context, yes bool, choose chooser) error {
	var found perSource[removal]
	if err := a.checkStored(ctx, access(!yes)); err != nil {
		return err
	}
	err := a.eachSource(ctx, func(ctx context.Context, _ int, source *config.Source) error {
		w, err := a.warehouse(ctx, source, access(!yes))
		if err != nil {
			return err
		}
		states, err := w.States(ctx, nil)
		for _, object := range slices.Sorted(maps.Keys(states)) {
			if !a.picks(source, object) {
				continue
			}
			removals, objectErr := choose(ctx, w, source, object)
			for i := 0; i < len(removals) && objectErr == nil; i++ {
				r := &removals[i]
				r.Org, r.Object = source.Org, object
				if objectErr = r.apply(ctx, w, yes); objectErr == nil {
					found.add(source, *r)
				}
			}
			if objectErr != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", object, objectErr))
			}
		}
		return err
	})
	removals := found.inOrder(a.sources)
	a.summary.Result = removals
	var rows [][]string
	var total int64
	for _, r := range removals {
		rows, total = append(rows, []string{qualified(r.Org, r.Object), count(r.Rows), r.What}), total+r.Rows
	}
	if len(rows) > 0 {
		a.table("OBJECT,ROWS,WHAT", rows)
	}
	if a.summary.Changed = yes && total > 0; err != nil {
		return err
	}
	if !yes {
		// Not exit 0: a scheduled erasure that lacks the flag must not pass for done.
		return usageError("nothing was removed\nAdd --yes to remove this, from %s", counted(total, "row"))
	}
	a.say("Removed, from %s. The next dbt build brings the models in line.\n", counted(total, "row"))
	return nil
}

// apply counts the removal or, with yes, carries it out under the object's lease.
func (r *removal) apply(ctx context.Context, w *warehouse.Warehouse, yes bool) (err error) {
	if r.filesOf != nil {
		return r.applyToFiles(ctx, w, yes)
	}
	if !yes {
		r.Rows, err = w.Count(ctx, r.Object, r.rows)
		return err
	}
	return ingest.WithLease(ctx, w, r.Object, r.Fields, func(state *warehouse.State) (err error) {
		r.Rows, err = w.Remove(ctx, state, r.rows)
		r.Removed = err == nil
		return err
	})
}
