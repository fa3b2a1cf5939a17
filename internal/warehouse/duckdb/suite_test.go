package duckdb_test

import (
	"path/filepath"
	"testing"

	"sf2dbt/internal/testrig/unit"
	"sf2dbt/internal/warehouse/duckdb"
	"sf2dbt/internal/warehouse/warehousetest"
)

var must = unit.Must

// open opens a new file.
func open(t *testing.T, o duckdb.Options) *duckdb.Driver {
	o.Path, o.WorkDir = filepath.Join(t.TempDir(), "warehouse.duckdb"), t.TempDir()
	driver, err := duckdb.Open(t.Context(), o)
	must(t, err)
	t.Cleanup(func() { must(t, driver.Close()) })
	return driver
}

func TestDuckDB(t *testing.T) {
	driver := open(t, duckdb.Options{})
	_, err := driver.DB().Exec("set global timezone = 'Pacific/Auckland'")
	must(t, err)
	warehousetest.Run(t, driver)
}
