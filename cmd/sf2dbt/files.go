package main

import (
	"fmt"

	"github.com/vbauerster/mpb/v8/decor"

	"sf2dbt/internal/config"
	"sf2dbt/internal/warehouse"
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
