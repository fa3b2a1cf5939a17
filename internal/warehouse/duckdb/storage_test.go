package duckdb_test

import (
	"database/sql"
	"path/filepath"
	"testing"

	"sf2dbt/internal/warehouse/duckdb"
)

func TestWritesToAFileThatDBTMadeFirst(t *testing.T) {
	path := filepath.Join(t.TempDir(), "warehouse.duckdb")
	other, err := sql.Open("duckdb", path+"?storage_compatibility_version=latest")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := other.Exec("create table theirs as select 1 as n"); err != nil {
		t.Fatal(err)
	}
	if err := other.Close(); err != nil {
		t.Fatal(err)
	}
	driver, err := duckdb.Open(t.Context(), duckdb.Options{Path: path, WorkDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := driver.DB().Exec("insert into warehouse.theirs values (2)"); err != nil {
		t.Error(err)
	}
	if err := driver.Close(); err != nil {
		t.Error(err)
	}
}
