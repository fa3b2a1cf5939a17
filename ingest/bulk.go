package ingest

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

const (
	// downloadsAtOnce, over all objects, stays well under Salesforce's 25 long requests.
	downloadsAtOnce = 8
	jobTries        = 3
)

// errJobLost means that a job cannot be read to its end, so the read must start over.
var errJobLost = errors.New("the Bulk job is unusable")

// A resultPage is a downloaded page of a job.
type resultPage struct {
	chunk
	link, next string // next only when pages are read in turn
	inTurn     bool
}

// readBulk starts a job, or takes one up at a position, and reads its pages side by side.
func (r *reading) readBulk(ctx context.Context, q query, at position) (err error) {
	if err := r.occupy(ctx); err != nil {
		return err
	}
	var total int64
	if at.Job == "" {
		at.Job, total, err = r.runJob(ctx, q)
	} else if total, err = r.client.WaitQuery(ctx, at.Job); jobFailed(err) {
		err = fmt.Errorf("%w: %w", errJobLost, err)
	}
	if err == nil {
		r.expect(total - at.Rows)
		err = r.readJob(ctx, q, &at, total)
	}
	if err == nil && at.Rows != total {
		err = fmt.Errorf("%w: it has %d records, and its pages gave %d\nRun again", errJobLost, total, at.Rows)
	}
	if at.Job != "" && (err == nil || !r.resumable) {
		r.client.DropQuery(ctx, at.Job)
	}
	return err
}

func jobFailed(err error) bool {
	var refusal *salesforce.Error
	return errors.As(err, &refusal) && refusal.Status == 0
}

// runJob returns a finished job. Its id is stored before the wait, so that the next run can use it after a crash.
func (r *reading) runJob(ctx context.Context, q query) (job string, rows int64, err error) {
	for range jobTries {
		if job, err = r.client.StartQuery(ctx, q.soql()); err != nil {
			return "", 0, err
		}
		if r.resumable {
			if err := r.deliver(ctx, chunk{after: &position{Job: job}}); err != nil {
				return job, 0, err
			}
		}
		rows, err = r.client.WaitQuery(ctx, job)
		if !jobFailed(err) || salesforce.IsTimeout(err) || salesforce.BulkRefused(err) || salesforce.TooComplicated(err) {
			break
		}
	}
	return job, rows, err
}

// readJob stores pages as they arrive, as many at once as are ready. Those that arrived before a fault are still stored.
func (r *reading) readJob(ctx context.Context, q query, at *position, total int64) error {
	downloading, stop := context.WithCancel(ctx)
	defer stop()
	pages := make(chan resultPage, r.pagesWaiting)
	var downloadErr, storeErr error
	go func(from position) {
		defer close(pages)
		downloadErr = r.download(downloading, q, from, pages)
	}(*at)

	for page := range pages {
		var batch chunk
		next := *at
		next.Pages = slices.Clone(at.Pages)
		for more := true; more; {
			batch.files, batch.rows, batch.digest = append(batch.files, page.files...), batch.rows+page.rows, batch.digest+page.digest
			if next.Rows, next.Next = next.Rows+page.rows, page.next; !page.inTurn {
				next.Pages = append(next.Pages, shortHash(page.link))
			}
			if more = len(pages) > 0 && !r.warehouse.FillsBatch(batch.files...); more {
				page = <-pages
			}
		}
		if storeErr != nil {
			warehouse.Discard(batch.files...)
			continue
		}
		batch.after, batch.last = &next, next.Rows == total && total > 0
		if storeErr = r.deliver(ctx, batch); storeErr != nil {
			stop()
		}
		*at = next
	}
	if err := cmp.Or(storeErr, downloadErr); err != nil || at.Rows > 0 {
		return err
	}
	return r.deliver(ctx, chunk{}) // an empty job may list no page
}

func (r *reading) download(ctx context.Context, q query, from position, pages chan<- resultPage) error {
	converters := sync.Pool{New: func() any { return record.NewConverter(q.fields, r.target.stamp) }}
	fetch := func(ctx context.Context, link string, inTurn bool) (string, error) {
		converter := converters.Get().(*record.Converter)
		defer converters.Put(converter)
		c, next, err := r.fetchPage(ctx, link, converter)
		if err != nil {
			return "", err
		}
		pages <- resultPage{chunk: c, link: link, next: pick(inTurn, next, ""), inTurn: inTurn}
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
	for link, err := range r.client.ResultPages(listing, from.Job) {
		if errors.Is(err, salesforce.ErrNoResultPages) && len(from.Pages) > 0 {
			return fmt.Errorf("%w: %w", errJobLost, err)
		} else if errors.Is(err, salesforce.ErrNoResultPages) {
			return inTurn(r.client.FirstPage(from.Job))
		}
		if err != nil || listing.Err() != nil {
			stop(err)
			break
		}
		if slices.Contains(from.Pages, shortHash(link)) {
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
func (r *reading) fetchPage(ctx context.Context, link string, converter *record.Converter) (c chunk, next string, err error) {
	if err := r.downloads.Acquire(ctx, 1); err != nil {
		return c, "", context.Cause(ctx)
	}
	defer r.downloads.Release(1)
	next, err = r.client.ReadPage(ctx, link, func(csv io.Reader) (int, error) {
		warehouse.Discard(c.files...)
		c = chunk{files: []*warehouse.File{r.warehouse.NewFile(r.folder)}}
		return converter.CSV(csv, func(row *record.Row) error { return r.stage(&c, row) })
	})
	r.noteOverflows(converter)
	if err == nil {
		err = c.files[0].Finish(ctx)
	}
	if err != nil {
		warehouse.Discard(c.files...)
	}
	return c, next, err
}
