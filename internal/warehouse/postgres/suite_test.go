package postgres_test

import (
	"testing"

	"sf2dbt/internal/testrig"
	"sf2dbt/internal/testrig/unit"
	"sf2dbt/internal/warehouse/postgres"
	"sf2dbt/internal/warehouse/warehousetest"
)

var must = unit.Must

func TestPostgres(t *testing.T) {
	driver, err := postgres.Open(t.Context(), testrig.NewPostgres(t).Settings())
	must(t, err)
	warehousetest.Run(t, driver)
}
