package postgres

import (
	"strconv"
	"testing"

	"sf2dbt/internal/fakeorg"
	"sf2dbt/internal/testrig"
)

// The batches that are sent early are in open transactions of their own when the fault comes.
func TestAFirstLoadOfSeveralBatchesOutlivesACutAtEachStep(t *testing.T) {
	const rows = 12_000
	org := fakeorg.New()
	org.DefineSynthetic(fakeorg.Synthetic{Name: "Deal__c", Rows: rows, Fields: 10, Seed: 1})
	org.Configure(func(s *fakeorg.Settings) { s.ChunkRows = 500 })
	p := newProject(t, org, "")
	proxy := p.Postgres.Proxy()
	p.Configure("objects: [Deal__c]")
	for _, step := range []string{`copy "raw_data"."deal__c"`, `set row_count = row_count \+`} {
		for skip := range 2 {
			for _, after := range []bool{false, true} {
				remove := proxy.Set(testrig.Trap{Pattern: step, Skip: skip, After: after, Spring: (*testrig.Link).Cut})
				first := p.Command("ingest").Finish()
				remove()
				if step[0] == 'c' && first.Code != 0 {
					t.Fatalf("an early copy that was cut was not sent again:\n%s", first.Stderr)
				}
				p.Postgres.AwaitNoRuns()
				p.Run("ingest")
				count := strconv.Itoa(rows)
				p.Holds(count+","+count, "select count(*), count(distinct _id) from raw_data.deal__c")
				p.Query("drop schema raw_data cascade")
			}
		}
	}
}
