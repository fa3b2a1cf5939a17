package extract

import (
	"context"
	"iter"
	"slices"
)

// batches yields the pages that follow a position as chunks, each with the position after it.
// If the sink starts chunks early, some are made and started before their turn, as far as their pages are ready.
func (r *reading) batches(ctx context.Context, pages <-chan resultPage, at Position) iter.Seq[Chunk] {
	ahead := 1
	if r.sink.Start != nil {
		ahead = max(r.reader.Warehouse.Traits.EarlyCopies, 1)
	}
	return func(yield func(Chunk) bool) {
		var queue []Chunk
		defer func() {
			for _, left := range queue {
				left.discard()
			}
		}()
		for {
			for len(queue) == 0 || len(queue) < ahead && len(pages) > 0 {
				page, more := <-pages
				if !more {
					return
				}
				batch := r.gather(page, pages, at)
				if r.sink.Start != nil {
					batch.Early = r.sink.Start(ctx, batch.Files)
				}
				queue, at = append(queue, batch), *batch.After
			}
			first := queue[0]
			queue = queue[1:]
			if !yield(first) {
				return
			}
		}
	}
}

// gather makes one chunk of a page and those that wait behind it.
func (r *reading) gather(page resultPage, waiting <-chan resultPage, at Position) Chunk {
	batch := Chunk{After: &at}
	at.Pages = slices.Clone(at.Pages)
	for {
		batch.Files = append(batch.Files, page.Files...)
		batch.Rows += page.Rows
		batch.Digest += page.Digest
		at.Rows, at.Next = at.Rows+page.Rows, page.next
		if !page.inTurn {
			at.Pages = append(at.Pages, ShortHash(page.link))
		}
		if len(waiting) == 0 || r.reader.Warehouse.Stage.FillsBatch(batch.Files...) {
			return batch
		}
		page = <-waiting
	}
}
