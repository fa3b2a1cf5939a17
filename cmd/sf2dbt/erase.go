package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sf2dbt/internal/config"
	"sf2dbt/internal/idlist"
	"sf2dbt/internal/warehouse"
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
