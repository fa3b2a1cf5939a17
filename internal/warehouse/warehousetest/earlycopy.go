package warehousetest

import (
	"context"
	"errors"
	"fmt"

	"sf2dbt/internal/warehouse"
)

// early starts the copy of a batch of new records.
func (f *fixture) early(ctx context.Context, copies *warehouse.EarlyCopies, records ...rec) warehouse.Files {
	files := warehouse.Files{Staged: f.files(records...), Unseen: true}
	files.Early = copies.Start(ctx, files.Staged)
	f.Cleanup(files.Early.Close)
	return files
}

func earlyCopies(f *fixture) {
	f.start()
	copies := f.store.Raw.EarlyCopies(&f.state, "initial")
	var batches []warehouse.Files
	var ids []string
	for i := range f.store.Traits.EarlyCopies + 2 {
		ids = append(ids, fmt.Sprint("id", i))
		batches = append(batches, f.early(f.ctx, copies, live(ids[i], 9-i, "")))
	}
	for i, batch := range batches {
		f.want("select _id from $raw order by _load_id", ids[:i]...)
		f.commit(1, "initial", batch)
		f.equal("state", f.stored(), f.state)
	}
	f.want("select count(distinct _load_id), min(_reason) from $raw", fmt.Sprint(len(ids), "|initial"))
}

func spoiltEarlyCopies(f *fixture) {
	f.start()
	copies := f.store.Raw.EarlyCopies(&f.state, "initial")
	cancelled, cancel := context.WithCancel(f.ctx)
	cut := f.early(cancelled, copies, live("a", 1, ""))
	repeating := f.early(f.ctx, copies, live("b", 1, ""), live("b", 2, ""))
	dropped := f.early(f.ctx, copies, live("never", 1, ""))
	late, next := f.early(f.ctx, copies, live("d", 1, "")), f.early(f.ctx, copies, live("c", 1, ""))
	cancel()
	dropped.Early.Close()
	for _, batch := range []warehouse.Files{cut, repeating, next, late} {
		f.commit(1, "initial", batch)
	}
	f.want("select _id from $raw order by _load_id", "a", "b", "c", "d")

	stale := f.state
	overtaken := f.early(f.ctx, f.store.Raw.EarlyCopies(&stale, "initial"), live("never", 1, ""))
	f.load(1, live("e", 2, ""))
	f.equal("overtaken", errors.Is(f.tryCommit(&stale, overtaken), warehouse.ErrLeaseLost), true)
	f.want("select _id from $raw order by _load_id", "a", "b", "c", "d", "e")
	f.equal("state", f.stored(), f.state)
}
