// Package cli tests the command line as people meet it: at a terminal, in Airflow and in CI.
package cli
