// Package golden holds whole cases for the generator, one per folder:
//
//	sf2dbt.yml          the config
//	earlier/<source>/   describes from an earlier run, if the case needs a past
//	describe/<source>/  the org's describes
//	expected/           the generated tree
//
// Macros depend only on the warehouse, so they are compared only where expected/macros exists.
// After an intended change, run `go test ./golden -update` and review the diff.
package golden
