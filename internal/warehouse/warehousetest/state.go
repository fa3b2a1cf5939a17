package warehousetest

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"sf2dbt/internal/warehouse"
)

func savedState(f *fixture) {
	f.start()
	f.state.OrgID, f.state.SyncedAt, f.state.Checkpoint, f.state.Fingerprint = "00D1", stamp(3), awkward, "first "+awkward
	f.load(1, live("a", 1, ""))
	f.equal("after a commit", f.stored(), f.state)

	f.state.ReconciledAt, f.state.Checkpoint = stamp(4), ""
	f.conclude(&f.state)
	f.equal("after the run", f.stored(), f.state)

	f.start()
	f.state.Fingerprint = ""
	f.load(0)
	f.equal("with the fingerprint cleared", f.stored(), f.state)
}

func damagedTable(f *fixture) {
	f.start()
	for _, damage := range []string{"delete from $raw where _id = 'a'", "update $raw set _load_id = 7",
		"truncate table $raw", "drop table $raw"} {
		f.exec("delete from $raw")
		f.start()
		f.load(2, live("a", 1, ""), live("b", 1, ""))
		before := f.state
		f.equal("damaged before "+damage, f.stored().Damaged, false)
		f.exec(damage)
		f.start()
		if !f.state.Damaged || f.state.Generation <= before.Generation {
			f.Errorf("after %s the state is %+v", damage, f.state)
		}
		f.load(1, live("c", 1, ""))
		f.equal("state after "+damage, f.stored(), f.state)
		if f.state.Damaged || f.state.LoadID <= before.LoadID {
			f.Errorf("after %s and a load the state is %+v", damage, f.state)
		}
	}
}

func countingAhead(f *fixture) {
	f.start()
	f.load(2, live("a", 1, ""), live("b", 1, ""))
	rowsFound := func() int64 { return got(f.store.States.Read(f.ctx, []string{object}))[object].Rows }

	f.store.States.CountAhead(f.ctx, []string{"Other"})
	f.equal("rows of a table that was not counted", rowsFound(), int64(2))

	f.store.States.CountAhead(f.ctx, []string{object})
	f.equal("rows of a counted table", rowsFound(), int64(2))
	f.exec("delete from $raw where _id = 'a'")
	f.equal("rows at the next read", rowsFound(), int64(1))

	if !f.store.Traits.SingleProcess {
		f.store.States.CountAhead(f.ctx, []string{object})
		f.exec("delete from $raw")
		f.equal("rows after another process has written", rowsFound(), int64(0))
	}
}

func anotherOrg(f *fixture) {
	f.start()
	f.state.OrgID, f.state.SyncedAt, f.state.Checkpoint = "00D1", stamp(1), "cursor"
	f.load(1, live("a", 1, ""))
	must(f, f.store.States.Adopt(f.ctx, "00D1", "reload"))
	f.equal("the same org", f.stored(), f.state)
	f.equal("other orgs", [][]string{got(f.store.States.OtherOrgs(f.ctx, "00D1")),
		got(f.store.States.OtherOrgs(f.ctx, "00D2"))}, [][]string{nil, {"00D1"}})
	must(f, f.store.States.Adopt(f.ctx, "00D2", "reload"))
	f.state.OrgID, f.state.SyncedAt, f.state.Checkpoint = "00D2", time.Time{}, "reload"
	f.equal("another org", f.stored(), f.state)
}

func newerFormat(f *fixture) {
	f.start()
	f.load(0)
	f.exec("update $state set format_version = format_version + 1")
	if _, err := f.store.States.Read(f.ctx, objects); err == nil || !strings.Contains(err.Error(), "Upgrade sf2dbt") {
		f.Errorf("got %v", err)
	}
}

func formatOne(f *fixture) {
	f.start()
	f.state.Checkpoint = "cursor"
	f.load(1, live("a", 1, ""))
	f.exec("alter table $state drop column commit_id")
	f.exec("alter table $state add column lease_owner varchar")
	f.exec("update $state set format_version = 1, lease_owner = 'killed'")
	f.equal("read as it is", f.stored(), f.state)

	f.start()
	stale := f.state
	f.load(1, live("b", 1, ""))
	f.want("select format_version, row_count, checkpoint from $state", "2|2|cursor")
	f.equal("a second writer is refused", errors.Is(f.tryCommit(&stale, nil), warehouse.ErrLeaseLost), true)
}

// overtakenRun has another run write the object, with no rows, after this one has read its state.
func overtakenRun(f *fixture) {
	for range 2 { // the object has no row of state at first
		f.start()
		other := f.newRun()
		theirs := got(other.Leases.Take(f.ctx, objects))[object]
		theirs.Checkpoint = other.RunID
		got(other.Raw.Commit(f.ctx, warehouse.Batch{State: &theirs}))

		f.state.Checkpoint = "lost"
		for _, unseen := range []bool{true, false} {
			rows := warehouse.Files{Staged: f.files(live("a", 1, "")), Unseen: unseen}
			f.equal("a commit is refused", errors.Is(f.tryCommit(&f.state, rows), warehouse.ErrLeaseLost), true)
		}
		_, err := f.store.Retention.Remove(f.ctx, &f.state, f.store.Retention.Erasure([]string{"a"}))
		f.equal("a removal is refused", errors.Is(err, warehouse.ErrLeaseLost), true)
		f.conclude(&f.state)
		f.want("select count(*) from $raw", "0")
		f.want("select checkpoint from $state", other.RunID)
		f.equal("erased", len(got(f.store.Retention.Erased(f.ctx))), 0)
	}
}

func commitsAtOnce(f *fixture) {
	f.sharedOnly()
	var group, read errgroup.Group
	runs, states := make([]*warehouse.Store, 4), make([]warehouse.State, 4)
	for i := range runs {
		runs[i] = f.newRun()
		read.Go(func() error {
			if err := runs[i].Prepare(f.ctx, objects); err != nil {
				return err
			}
			all, err := runs[i].Leases.Take(f.ctx, objects)
			states[i] = all[object]
			return err
		})
	}
	must(f, read.Wait())
	for i, run := range runs {
		rows := warehouse.Files{Staged: []*warehouse.File{f.file(run, object, live("a", 1, ""))}, Unseen: true}
		group.Go(func() error {
			_, err := run.Raw.Commit(f.ctx, warehouse.Batch{State: &states[i], Rows: rows})
			if errors.Is(err, warehouse.ErrLeaseLost) {
				return nil
			}
			return err
		})
	}
	must(f, group.Wait())
	f.want("select count(*) from $state", "1")
	f.want("select count(*) from $raw", "1")
}

func jobs(f *fixture) {
	f.start()
	job := warehouse.Job{RunID: f.store.RunID, Object: object, Kind: "ingest", Status: "running", StartedAt: stamp(1)}
	push := warehouse.Job{RunID: f.store.RunID, Object: object, Kind: "push", Status: "done", StartedAt: stamp(9)}
	must(f, f.store.Jobs.Save(f.ctx, []warehouse.Job{job, push}))
	f.equal("running", got(f.store.Jobs.Last(f.ctx, "ingest")), map[string]warehouse.Job{object: job})

	job.Status, job.BatchesDone, job.BatchesTotal, job.RowsRead, job.RowsStored = "failed", 1, 2, 5_000_000_000, 4
	job.Errors, job.Error, job.APICalls, job.FinishedAt = 6, awkward, 7, stamp(2)
	must(f, f.store.Jobs.Save(f.ctx, []warehouse.Job{job}))
	must(f, f.store.Jobs.Save(f.ctx, nil))
	for day, status := range map[int]string{0: "done", 5: "busy"} {
		must(f, f.newRun().Jobs.Save(f.ctx,
			[]warehouse.Job{{Object: object, Kind: "ingest", Status: status, StartedAt: stamp(day)}}))
	}
	f.equal("finished", got(f.store.Jobs.Last(f.ctx, "ingest")), map[string]warehouse.Job{object: job})
	f.equal("push", got(f.store.Jobs.Last(f.ctx, "push")), map[string]warehouse.Job{object: push})

	// Together these are more than one statement holds.
	large := make([]warehouse.Job, 3)
	for i := range large {
		large[i] = warehouse.Job{Object: fmt.Sprint("Large", i), Kind: "ingest", Error: strings.Repeat("x", 400_000),
			StartedAt: stamp(1)}
	}
	must(f, f.store.Jobs.Save(f.ctx, large))
	f.want("select count(*) from $jobs", "7")
}
