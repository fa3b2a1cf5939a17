// Package warehousetest is the suite that every warehouse must pass. Each runs it from its own folder.
//
// It writes only in schemas of its own, and drops them.
package warehousetest

import (
	"crypto/rand"
	"path/filepath"
	"testing"

	"sf2dbt/internal/warehouse"
)

// suite is what every warehouse must do. Each case gets a schema of its own.
var suite = []struct {
	name string
	run  func(*fixture)
}{
	{"empty schema", emptySchema},
	{"exact values", exactValues},
	{"unchanged records", unchangedRecords},
	{"records without a stamp", recordsWithoutStamp},
	{"repeated records", repeatedRecords},
	{"parts of a table", partsOfATable},
	{"tombstones", tombstones},
	{"early copies", earlyCopies},
	{"early copies that cannot be used", spoiltEarlyCopies},
	{"waiting rows", waitingRows},
	{"overtaken waiting rows", overtakenWaitingRows},
	{"quiet runs", quietRuns},
	{"memos", memos},
	{"failed commit", failedCommit},
	{"cancelled transaction", cancelledTransaction},
	{"state", savedState},
	{"damaged table", damagedTable},
	{"counting ahead", countingAhead},
	{"another org", anotherOrg},
	{"format 1", formatOne},
	{"newer format", newerFormat},
	{"clock", clock},
	{"leases", leases},
	{"push leases", pushLeases},
	{"overtaken run", overtakenRun},
	{"commits at once", commitsAtOnce},
	{"dead run's files", deadRunsFiles},
	{"jobs", jobs},
	{"meta fields", metaFields},
	{"many meta fields", manyMetaFields},
	{"meta descriptions", metaDescriptions},
	{"meta refreshes at once", metaRefreshesAtOnce},
	{"compare", compareScopes},
	{"compare without Ids", compareNumbered},
	{"patches", patches},
	{"near twins", nearTwins},
	{"superseded", superseded},
	{"holding", holding},
	{"erasure", erasure},
	{"doubled rows", doubledRows},
	{"downloaded files", downloadedFiles},
	{"spellings", spellings},
	{"ledger: changes", ledgerChanges},
	{"ledger: permanent keys", ledgerPermanentKeys},
	{"ledger: former keys", ledgerFormerKeys},
	{"ledger: leavers", ledgerLeavers},
	{"ledger: open batch", ledgerOpenBatch},
	{"ledger: erased errors", ledgerErasedErrors},
	{"ledger: lease", ledgerLease},
	{"ledger: staged cells", ledgerStagedCells},
}

// Run runs the suite, and closes the driver when the test ends.
func Run(t *testing.T, driver warehouse.Driver) {
	t.Cleanup(func() { must(t, driver.Close()) })
	for _, c := range suite {
		t.Run(c.name, func(t *testing.T) {
			workDir := filepath.Join(t.TempDir(), `it's a [work] dir*? 100% #é`)
			f := &fixture{
				T: t, ctx: t.Context(), driver: driver, database: warehouse.NewDatabase(driver, workDir),
				place: warehouse.Place{Schema: "sf2dbt_test_" + rand.Text()[:8], Stage: "salesforce_stage"},
			}
			f.store = f.newRun()
			t.Cleanup(func() {
				schema := f.store.SQL.Quote(f.store.Traits.Database, f.place.Schema)
				_, err := driver.DB().Exec("drop schema if exists " + schema + " cascade")
				must(t, err)
			})
			c.run(f)
		})
	}
}
