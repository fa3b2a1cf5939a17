package guarantees

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sf2dbt/internal/dialect"
	"sf2dbt/internal/fakeorg"
	"sf2dbt/internal/testrig/project"
)

var (
	seeds     = flag.Uint64("seeds", 16, "how many random histories to play on DuckDB")
	firstSeed = flag.Uint64("first-seed", 1, "the seed of the first history")
)

// tally counts what the histories covered.
var tally struct{ runs, checked, killed, incomplete atomic.Int64 }

func TestRandomHistoriesEndRight(t *testing.T) {
	t.Cleanup(func() {
		t.Logf("%d runs: %d exited 0 and were checked, %d were killed, %d failed on a fault",
			tally.runs.Load(), tally.checked.Load(), tally.killed.Load(), tally.incomplete.Load())
	})
	play := func(d dialect.Dialect, seed uint64) {
		t.Run(fmt.Sprintf("%s/%d", d, seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, d, seed)
			for range 6 {
				w.round()
				if w.chance(3) {
					w.drift(choose(w, drifts...))
				}
			}
			w.settle()
		})
	}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		if play(dialect.DuckDB, seed); seed%100 == 1 {
			play(dialect.Snowflake, seed)
		}
	}
}

// Each model is built twice in one dbt run: incrementally, and as a copy that is always fully refreshed.
func TestIncrementalModelsEqualAFullRefreshAfterEachDrift(t *testing.T) {
	project.OnBoth(t, func(t *testing.T, d dialect.Dialect) {
		t.Parallel()
		w := newWorld(t, d, *firstSeed)
		models := []string{"account", "contact"}
		for _, kind := range append([]string{"add"}, drifts...) {
			w.drift(kind)
			w.round()
			w.settle()
			for _, model := range models {
				sql := w.Read("models/staging/salesforce/stg_salesforce_" + model + ".sql")
				_, body, _ := strings.Cut(sql, "\n\n")
				fresh := strings.Replace(body, "config(", "config(full_refresh=true,", 1)
				if fresh == body {
					t.Fatalf("no config in:\n%s", sql)
				}
				w.Write("models/fresh_"+model+".sql", fresh)
			}
			w.DBT("build")
			w.ModelEqualsOrg("Account", "Line__c", "Setting__mdt")
			for _, model := range models {
				w.Holds("0,0,0", `select (select count(*) from (select * from %s except select * from %s) as a),
(select count(*) from (select * from %[2]s except select * from %[1]s) as b), (select count(*) from %[1]s) - (select count(*) from %[2]s)`,
					"main.stg_salesforce_"+model, "main.fresh_"+model)
			}
		}
	})
}

// round changes the org, then runs sf2dbt with something going wrong more often than not.
func (w *world) round() {
	for range w.random.IntN(6) {
		w.changeRows()
	}
	w.passTime()
	for range w.random.IntN(3) {
		w.changeRows()
	}
	args := w.arguments(choose(w, "", "", "", "", "", "", "", "--reconcile", "--full"))
	process := w.Command(args...)
	mishap := choose(w, "none", "none", "faults", "faults", "quota", "outage", "kill", "kill", "edits", "drift")
	at, delay := int64(1+w.random.IntN(choose(w, 10, 40))), time.Duration(w.random.IntN(40_000))*time.Microsecond
	w.tell("sf2dbt %v with %s at request %d", args, mishap, at)
	switch mishap {
	case "faults":
		w.org.RandomFaults(w.random.Int64(), 0.2)
	case "quota":
		w.org.Inject(fakeorg.Fault{Kind: fakeorg.QuotaExceeded, Match: "/services/data", Skip: int(at), Count: fakeorg.Always})
	case "outage":
		w.org.Inject(fakeorg.Fault{Kind: choose(w, fakeorg.ServerError, fakeorg.CutBody, fakeorg.ExpiredSession), Match: "/services/data", Skip: int(at), Count: 25},
			fakeorg.Fault{Kind: fakeorg.FailedJob, Count: 4})
	}
	var requests atomic.Int64
	var hook sync.Mutex // held while the process starts, and while the hook has the world
	disturbed, over := false, false
	w.org.BeforeRequest(func(fakeorg.Request) {
		if requests.Add(1) != at {
			return
		}
		hook.Lock()
		defer hook.Unlock()
		switch {
		case over:
		case mishap == "kill":
			time.AfterFunc(delay, func() { _ = process.Process.Kill() })
		case mishap == "edits":
			disturbed = true
			for range 4 {
				w.changeRows()
			}
		case mishap == "drift":
			disturbed = true
			w.drift(choose(w, drifts[:len(drifts)-1]...))
		}
	})
	hook.Lock()
	if err := process.Start(); err != nil {
		w.T.Fatal(err)
	}
	hook.Unlock()
	outcome := process.Finish()
	hook.Lock()
	over = true
	hook.Unlock()
	w.org.ClearFaults()
	w.tell("exit %d %+v", outcome.Code, outcome.Summary.Objects)
	tally.runs.Add(1)
	switch {
	case outcome.Code == 0 && !disturbed:
		w.check(outcome)
	case outcome.Code == -1 && mishap == "kill":
		tally.killed.Add(1)
		expireLeases(w.Project)
	case (outcome.Code == 1 || outcome.Code == 3) && (mishap == "quota" || mishap == "outage" || mishap == "faults"):
		tally.incomplete.Add(1)
	case outcome.Code != 0:
		w.T.Fatalf("exit %d with %s:\n%s", outcome.Code, mishap, outcome.Stderr)
	}
}

func (w *world) arguments(flag string) []string {
	args := strings.Fields("run " + flag)
	if w.refiltered {
		args = append(args, "--confirm-deletes")
	}
	return args
}

// expireLeases stands for the minutes that pass before a killed run's leases run out.
func expireLeases(p *project.Project) {
	if p.Snowflake != nil && len(p.Query("select 1 from information_schema.tables where table_name = 'SF_SYNC_STATE'")) > 0 {
		p.Query("update raw_data.sf_sync_state set lease_expires_at = dateadd(hour, -1, lease_expires_at)")
	}
}

// settle makes a clean run that reconciles, after which nothing may differ.
func (w *world) settle() {
	outcome := w.Run(w.arguments("--reconcile")...)
	tally.runs.Add(1)
	w.silence = nil
	w.check(outcome)
	var repeats []string
	for _, object := range keyedObjects {
		repeats = append(repeats, fmt.Sprintf(`select '%s' from %s qualify count(*) over (partition by _id, _load_id) > 1
or (lag(record) over (partition by _id order by _load_id) = record and lag(_deleted) over (partition by _id order by _load_id) = _deleted)`, object, w.Raw(object)))
	}
	w.Holds("", "select * from (%s) as t", strings.Join(repeats, ") as t union all select * from ("))
}

// check holds a run that exited 0 to the promise: all is right, but for what changed silently since the last reconcile.
func (w *world) check(outcome project.Outcome) {
	w.T.Helper()
	tally.checked.Add(1)
	w.refiltered = false
	for _, object := range keyedObjects {
		synced, reconciled := outcome.Object(object).SyncedAt, outcome.Object(object).ReconciledAt
		if now := w.org.Now(); now.Sub(synced) > 10*time.Minute || now.Sub(reconciled) > 24*time.Hour {
			w.T.Fatalf("at %s, %s was synced at %s and reconciled at %s", now, object, synced, reconciled)
		}
		want, got, fields := w.expected(object), w.Newest(w.Raw(object)), w.FieldNames(object)
		for _, s := range w.silence {
			if s.object == object && !reconciled.After(s.at) && (!s.logged || !synced.After(s.at)) {
				want = slices.DeleteFunc(want, func(row fakeorg.Row) bool { return row["Id"] == s.id })
				fields = slices.DeleteFunc(fields, func(field string) bool { return field == s.field })
				maps.DeleteFunc(got, func(id string, _ fakeorg.Row) bool { return id == s.id })
			}
		}
		if diff := project.Difference(want, got, fields); diff != "" {
			w.T.Fatalf("exit 0, and %s differs (-org +warehouse):\n%s", object, diff)
		}
	}
}
