// Package models tests the generated files with real dbt, on DuckDB and on the Snowflake stand-in.
//
// It holds only tests. Each puts many models in one project, since dbt is slow to start.
package models
