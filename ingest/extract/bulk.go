package extract

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"sf2dbt/internal/record"
	"sf2dbt/internal/salesforce"
	"sf2dbt/internal/warehouse"
)

// downloadsAtOnce bounds the pages, over all objects, that are being converted.
const downloadsAtOnce = 8

// A resultPage is a downloaded page of a job.
type resultPage struct {
	Chunk
	link, next string // next only when pages are read in turn
	inTurn     bool
}

// readBulk starts a job, or takes one up at a position, and reads its pages side by side.
func (r *reading) readBulk(ctx context.Context, q Query, at Position) (err error) {
	if err := r.reader.Slot.Occupy(ctx); err != nil {
		return err
	}
	var job bulkJob
	if at.Job == "" {
		job, err = r.reader.runJob(ctx, q, func(id string) error { return r.saveJob(ctx, id) })
	} else {
		job, err = r.reader.takeUpJob(ctx, q, at)
	}
	at.Job = job.id
	if err == nil {
		r.reader.Counter.Expect(job.rows - at.Rows)
		err = r.readJob(ctx, q, &at, job.rows)
	}
	if err == nil {
		err = job.checkRead(at.Rows)
	}
	if job.id != "" && (err == nil || !r.sink.Resumable || r.window != nil) {
		r.reader.Client.DropQuery(ctx, job.id)
	}
	return err
}

// saveJob has a new job's id stored before the wait, so that the next run can use the job after a crash.
func (r *reading) saveJob(ctx context.Context, id string) error {
	if !r.sink.Resumable {
		return nil
	}
	return r.deliver(ctx, Chunk{After: &Position{Job: id}})
}

// eachOfJob calls each with the records of a new job, in their order. After a broken download, some come again.
func (r *Reader) eachOfJob(ctx context.Context, q Query, each emit) error {
	if err := r.Slot.Occupy(ctx); err != nil {
		return err
	}
	job, err := r.runJob(ctx, q, func(string) error { return nil })
	if job.id != "" {
		defer r.Client.DropQuery(ctx, job.id)
	}
	if err != nil || job.rows == 0 {
		return err
	}
	converter := r.Object.converter(q)
	var read int64
	for link := r.Client.FirstPage(job.id); link != ""; {
		var rows int
		link, err = r.Client.ReadPage(ctx, link, func(csv io.Reader) (_ int, err error) {
			rows, err = converter.CSV(csv, each)
			return rows, err
		})
		if err != nil {
			return err
		}
		read += int64(rows)
	}
	return job.checkRead(read)
}

// readJob delivers pages as they arrive, as many at once as are ready. Those that came before a fault are delivered.
func (r *reading) readJob(ctx context.Context, q Query, at *Position, total int64) error {
	downloading, stop := context.WithCancel(ctx)
	defer stop()
	pages := make(chan resultPage, r.reader.Slot.pool.pagesAhead)
	var downloadErr, storeErr error
	go func(from Position) {
		defer close(pages)
		downloadErr = r.download(downloading, q, from, pages)
	}(*at)

	for batch := range r.batches(ctx, pages, *at) {
		*at = *batch.After
		batch.Final = at.Rows == total && total > 0
		if storeErr = r.deliver(ctx, batch); storeErr != nil {
			break
		}
	}
	stop()
	for unstored := range pages {
		unstored.discard()
	}
	if err := cmp.Or(storeErr, downloadErr); err != nil || at.Rows > 0 {
		return err
	}
	return r.deliver(ctx, Chunk{}) // an empty job may list no page
}

// download sends on the pages that follow a position: side by side if the job lists them, else in turn.
func (r *reading) download(ctx context.Context, q Query, from Position, pages chan<- resultPage) error {
	converters := sync.Pool{New: func() any { return r.reader.Object.converter(q) }}
	fetch := func(ctx context.Context, link string, inTurn bool) (string, error) {
		converter := converters.Get().(*record.Converter)
		defer converters.Put(converter)
		c, next, err := r.fetchPage(ctx, link, converter)
		if err != nil {
			return "", err
		}
		page := resultPage{Chunk: c, link: link, inTurn: inTurn}
		if inTurn {
			page.next = next
		}
		pages <- page
		return next, nil
	}
	inTurn := func(link string) (err error) {
		for link != "" && err == nil {
			link, err = fetch(ctx, link, true)
		}
		return err
	}
	if from.Next != "" {
		return inTurn(from.Next)
	}

	// A fault stops new downloads and lets those under way finish, since their calls are already spent.
	listing, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var group errgroup.Group
	group.SetLimit(downloadsAtOnce)
	for link, err := range r.reader.Client.ResultPages(listing, from.Job) {
		if errors.Is(err, salesforce.ErrNoResultPages) && len(from.Pages) > 0 {
			return fmt.Errorf("%w: %w", errReadLost, err)
		} else if errors.Is(err, salesforce.ErrNoResultPages) {
			return inTurn(r.reader.Client.FirstPage(from.Job))
		}
		if err != nil || listing.Err() != nil {
			stop(err)
			break
		}
		if slices.Contains(from.Pages, ShortHash(link)) {
			continue
		}
		group.Go(func() error {
			if listing.Err() == nil {
				if _, err := fetch(ctx, link, false); err != nil {
					stop(err)
				}
			}
			return nil
		})
	}
	_ = group.Wait() // faults are the cause of listing
	return context.Cause(listing)
}

// fetchPage streams one page through the converter into a finished file.
func (r *reading) fetchPage(ctx context.Context, link string, converter *record.Converter) (Chunk, string, error) {
	downloads := r.reader.Slot.pool.downloads
	if err := downloads.Acquire(ctx, 1); err != nil {
		return Chunk{}, "", context.Cause(ctx)
	}
	defer downloads.Release(1)
	var c Chunk
	next, err := r.reader.Client.ReadPage(ctx, link, func(csv io.Reader) (int, error) {
		warehouse.Discard(c.Files...)
		c = Chunk{Files: r.reader.newFiles()}
		return converter.CSV(csv, func(row *record.Row) error { return r.stage(&c, row) })
	})
	if err == nil {
		err = c.Files[0].Finish(ctx)
	}
	if err != nil {
		warehouse.Discard(c.Files...)
	}
	return c, next, err
}
