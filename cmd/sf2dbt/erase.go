package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sf2dbt/ingest"
	"sf2dbt/internal/config"
	"sf2dbt/internal/idlist"
	"sf2dbt/internal/warehouse"
	"sf2dbt/internal/warehouse/snowflake"
)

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

// fileRemovals returns the removal of the records' files, if the schema has ever had files.
func fileRemovals(ctx context.Context, w *warehouse.Warehouse, ids []string) ([]removal, error) {
	if exists, err := w.Has(ctx, warehouse.FilesTable.Name); !exists {
		return nil, err
	}
	return []removal{{What: "downloaded files", filesOf: ids}}, nil
}

// applyToFiles is apply for a removal of files.
func (r *removal) applyToFiles(ctx context.Context, w *warehouse.Warehouse, yes bool) error {
	folder := w.FileFolder(r.Object)
	if !yes {
		names, err := folder.Find(ctx, r.filesOf)
		if r.Rows = int64(len(names)); snowflake.Denied(err) && !listsAny(ctx, w) {
			return nil // the stage comes with the first download
		}
		return err
	}
	return ingest.WithLease(ctx, w, r.Object, nil, func(*warehouse.State) (err error) {
		r.Rows, err = folder.Erase(ctx, r.filesOf)
		r.Removed = err == nil
		return err
	})
}

func listsAny(ctx context.Context, w *warehouse.Warehouse) bool {
	counts, err := w.FileCounts(ctx)
	return err != nil || len(counts) > 0
}
