package postgres_test

import (
	cryptorand "crypto/rand"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"sf2dbt/internal/testrig"
	"sf2dbt/internal/warehouse"
	"sf2dbt/internal/warehouse/postgres"
)

const (
	raw     = "raw_data.account"
	addRows = "insert into " + raw + " (_id, _load_id, _modstamp) " +
		"select i, %d, timestamp '2026-01-01' + interval '%[1]d days' from generate_series(1, 3) as i"
)

func prepared(t *testing.T) (*testrig.Postgres, *warehouse.Store) {
	database := testrig.NewPostgres(t)
	driver, err := postgres.Open(t.Context(), database.Settings())
	must(t, err)
	t.Cleanup(func() { must(t, driver.Close()) })
	store := warehouse.NewDatabase(driver, t.TempDir()).Store(warehouse.Place{Schema: "raw_data"})
	must(t, store.Prepare(t.Context(), []string{"Account"}))
	return database, store
}

// commitRow stores a record as a run would.
func commitRow(t *testing.T, store *warehouse.Store, day int) {
	ctx, file := t.Context(), store.Stage.NewFile("Account")
	states, err := store.States.Read(ctx, []string{"Account"})
	must(t, err)
	stamp := warehouse.StampText(time.Date(2026, 1, day, 0, 0, 0, 0, time.UTC))
	must(t, file.Write(&warehouse.Row{ID: []byte(cryptorand.Text()), Stamp: []byte(stamp), JSON: []byte("{}")}))
	must(t, file.Finish(ctx))
	rows := warehouse.Files{Staged: []*warehouse.File{file}}
	_, err = store.Raw.Commit(ctx, warehouse.Batch{State: new(states["Account"]), Rows: rows})
	must(t, err)
}

func TestATallyIsExactWhateverIsDoneToItsTable(t *testing.T) {
	database, store := prepared(t)
	ctx, tally := t.Context(), store.SQL.Tally("", "raw_data", "Account")
	must(t, store.DB.ExecAll(ctx, "create table old_tallies as table raw_data.sf_tallies"))
	edits := []string{
		"commit %d", "commit %d", "commit %d", "commit %d", addRows, addRows, "begin; " + addRows + "; rollback",
		"delete from " + raw + " where _id = '1' and _load_id < %d",
		"update " + raw + " set _modstamp = null where _load_id < %d",
		"truncate " + raw + " -- %d",
		"create table raw_data.copy as select * from " + raw + " where _id <> '2' and _load_id < %d; " +
			"drop table " + raw + "; alter table raw_data.copy rename to account",
		"set local session_replication_role = replica; delete from " + raw + " where _id = '3' and _load_id < %d",
		"alter table " + raw + " disable trigger user; delete from " + raw + " where _id = '2' and _load_id < %d",
		"drop function if exists raw_data.sf_void_tally cascade; " + addRows,
		addRows + "; delete from raw_data.sf_tallies; insert into raw_data.sf_tallies table old_tallies",
	}
	random := rand.New(rand.NewPCG(1, 0))
	var story []string
	for load := 1; load <= 150; load++ {
		edit := fmt.Sprintf(edits[random.IntN(len(edits))], load)
		story = append(story, edit)
		switch {
		case strings.HasPrefix(edit, "commit"):
			commitRow(t, store, load)
		case strings.Contains(edit, "replica"):
			database.Admin(edit)
		default:
			must(t, store.DB.ExecAll(ctx, edit))
		}
		if random.IntN(2) == 0 {
			must(t, store.Prepare(ctx, []string{"Account"}))
		}
		var kept, counted string
		must(t, store.DB.Scan(ctx, "select a::text, b::text from ("+tally+") as a, ("+warehouse.CountingTally(raw)+") as b",
			&kept, &counted))
		if kept != counted {
			t.Fatalf("the tally is %s and the table has %s, after:\n%s", kept, counted, strings.Join(story, "\n"))
		}
	}
}

// countingBranch matches the aggregate that is right below the UNION in a plan.
var countingBranch = regexp.MustCompile(`^ {8}->  Aggregate`)

func TestATallyReadsNoRowsOnceARunHasCounted(t *testing.T) {
	_, store := prepared(t)
	ctx := t.Context()
	counts := func() bool {
		plan, err := warehouse.Values[string](ctx, store.DB.Runner,
			"explain (analyze, costs off) "+store.SQL.Tally("", "raw_data", "Account"))
		must(t, err)
		counting := plan[slices.IndexFunc(plan, countingBranch.MatchString)]
		return !strings.Contains(counting, "never executed")
	}
	for _, edit := range []string{
		"delete from " + raw + " where _id = '1'",
		"drop table raw_data.sf_tallies",
		"create table raw_data.copy as table " + raw + "; drop table " + raw +
			"; alter table raw_data.copy rename to account",
	} {
		must(t, store.DB.ExecAll(ctx, edit))
		if !strings.Contains(edit, "sf_tallies") && !counts() {
			t.Errorf("the rows are not counted after: %s", edit)
		}
		must(t, store.Prepare(ctx, []string{"Account"}))
		commitRow(t, store, 1)
		var indexes int
		must(t, store.DB.Scan(ctx, "select count(*) from pg_indexes where tablename = 'account'", &indexes))
		if counts() || indexes != 2 {
			t.Errorf("a run left %d indexes, or the rows are still counted, after: %s", indexes, edit)
		}
	}
}
