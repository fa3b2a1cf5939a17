package doctor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"sf2dbt/ingest"
	"sf2dbt/internal/config"
	"sf2dbt/internal/dialect"
	"sf2dbt/internal/warehouse"
)

func checkWarehouse(ctx context.Context, r reporter, o Options, orgIDs map[string]string) {
	embedded := o.Config.Warehouse.Type == string(dialect.DuckDB)
	if embedded && !checkFile(r, o.Config) {
		return
	}
	for i := range o.Sources {
		source := &o.Sources[i]
		r := r.about(source)
		w, err := o.Open(ctx, source)
		if r.failed("warehouse", err, "") {
			return // a second try at a wrong password would only bring the user closer to being locked out
		}
		r.ok("warehouse", "connected to the %s database %s", w.Dialect.Pick("DuckDB", "Snowflake"), w.Driver.Database())
		if embedded {
			checkRoundTrip(ctx, r, w, func(error) string { return "" })
		}
		if embedded || checkSnowflake(ctx, r, w, source.HasFiles()) {
			checkState(ctx, r, w, orgIDs[source.Org])
		}
	}
}

func checkFile(r reporter, cfg *config.Config) bool {
	path, err := cfg.Warehouse.Path.Expand()
	if r.failed("DuckDB file", err, "") {
		return false
	}
	path = cfg.Resolve(path)
	if r.failed("DuckDB file", writable(path), "Check warehouse.path in sf2dbt.yml, and that you may write there") {
		return false
	}
	r.ok("DuckDB file", "%s can be written", path)
	return true
}

// nearestExisting returns path, or else the folder in which a run would start to create it.
func nearestExisting(path string) string {
	for {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
			return path
		}
		path = filepath.Dir(path)
	}
}

// writable tries the file, and its folder, where DuckDB keeps its log.
func writable(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	trial, err := os.MkdirTemp(nearestExisting(filepath.Dir(path)), ".sf2dbt-doctor-")
	if err != nil {
		return err
	}
	return os.Remove(trial)
}

func checkState(ctx context.Context, r reporter, w *warehouse.Warehouse, orgID string) {
	states, err := w.States(ctx, nil)
	if err == nil && orgID != "" {
		err = ingest.CheckOrg(ctx, w, orgID, "", false)
	}
	if !r.failed("state", err, "") {
		r.ok("state", "objects that %s holds: %d", w.Place.Schema, len(states))
	}
}
