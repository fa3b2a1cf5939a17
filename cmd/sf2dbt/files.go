package main

import (
	"context"
	"fmt"

	"github.com/vbauerster/mpb/v8/decor"

	"sf2dbt/ingest"
	"sf2dbt/internal/config"
	"sf2dbt/internal/warehouse"
	"sf2dbt/internal/warehouse/snowflake"
)

// fileTables returns sf_files if any object of the source has files: true, selected or not, since a model reads it.
func fileTables(source *config.Source) []warehouse.Definition {
	if source.HasFiles() {
		return []warehouse.Definition{warehouse.FilesTable}
	}
	return nil
}

// showDownloads adds the files to the closing table.
func (a *app) showDownloads() {
	for _, o := range a.summary.Objects {
		if o.Files > 0 {
			a.say("%s: %s downloaded, %s.\n", qualified(o.Org, o.Object), counted(o.Files, "file"), size(o.Bytes))
		}
	}
}

func size(bytes int64) string {
	if bytes < 1000 {
		return counted(bytes, "byte")
	}
	return fmt.Sprintf("% .1f", decor.SizeB1000(bytes))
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
