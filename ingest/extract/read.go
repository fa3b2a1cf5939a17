package extract

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"sf2dbt/internal/record"
	"sf2dbt/internal/salesforce"
	"sf2dbt/internal/warehouse"
)

const (
	// FewRows and fewPages bound what REST reads. Past them a Bulk job costs less, though any job takes seconds.
	FewRows  = 10_000
	fewPages = 10
	// Unknown is what a query expects when its rows must be counted first.
	Unknown = -1
)

// A Position is where a read can be taken up again. The zero Position is its start. Checkpoints store it.
type Position struct {
	Job   string   `json:"job,omitempty"`
	Pages []string `json:"pages,omitempty"` // hashes of the job's pages that are done
	Next  string   `json:"next,omitempty"`  // the next page of a REST query, or of a job read in turn
	Rows  int64    `json:"rows,omitempty"`
	After string   `json:"after,omitempty"` // the last key of a read in slices
	// Windowed marks a read in windows of time, of which those before From are done.
	Windowed bool      `json:"windowed,omitempty"`
	From     time.Time `json:"from,omitzero"`
}

// A Chunk is some staged rows of a read.
type Chunk struct {
	Files  []*warehouse.File    // perhaps not yet finished
	Early  *warehouse.EarlyCopy // of the files, if Sink.Start has made one
	Rows   int64                // read, though perhaps not staged
	Digest uint64               // of those rows, in any order
	// Hashes has every staged row, by Id. It is nil for a Bulk page, and when there are too many.
	Hashes map[string]string
	// After is where the read stands once the chunk is stored; nil if it cannot be resumed.
	After *Position
	Final bool // a resumable read ends here, so its cursor may move
	Whole bool // this chunk is the entire result
}

// Staged reports whether any row was staged.
func (c Chunk) Staged() bool {
	return slices.ContainsFunc(c.Files, func(f *warehouse.File) bool { return f.Rows > 0 })
}

// discard ends the life of a chunk's files.
func (c Chunk) discard() {
	c.Early.Close()
	warehouse.Discard(c.Files...)
}

// A reading is one query on its way to a sink.
type reading struct {
	reader *Reader
	sink   Sink
	taken  bool      // rows have gone to the sink, so the query must not start over
	window *Position // the start of the window that is being read, if any
}

// readWithin tries the plain way first, unless an earlier run found that the object refuses it.
func (r *reading) readWithin(ctx context.Context, whole Query, w window) error {
	q := w.restrict(whole)
	r.taken = false
	if r.reader.Ways.needsSlices(q) {
		err := r.readSlices(ctx, q, "")
		if r.taken || !Refused(err) {
			return err
		}
		r.reader.Ways = Ways{}
	}
	err := r.attempt(ctx, q)
	// A job that fails again and again may be too large, and say so in another language.
	mayBeTooLarge := salesforce.IsCode(err, "JOB_FAILED") && w.depth < maxBlindHalvings && mayRecover(err)
	switch {
	case r.taken:
		return err
	case salesforce.IsTimeout(err), mayBeTooLarge:
		return r.readWindows(ctx, whole, w, err)
	case !Refused(err) && !salesforce.TooComplicated(err) && !salesforce.NoSecondPage(err):
		return err
	case salesforce.NeedsFilter(err) && SuppliesFilter(q.Object):
		return r.readByParents(ctx, q)
	case salesforce.TooComplicated(err):
		if !r.reader.Object.Keyed || !r.reader.Ways.splitFurther(q) {
			return err
		}
		return r.readSlices(ctx, q, "")
	case salesforce.IsCode(err, "INVALID_FIELD", "INVALID_TYPE"):
		return err
	}
	return r.readLimited(ctx, q, err)
}

// attempt reads a query in one piece: by REST if it has few records, else by Bulk, else by REST after all.
func (r *reading) attempt(ctx context.Context, q Query) error {
	probe := q.First(FewRows+1, "")
	if q.Expect == Unknown {
		// Some objects cannot be counted, and any other fault shows again in the query itself.
		page, err := r.reader.Client.Query(ctx, probe.Count())
		q.Expect = int64(page.Total)
		if salesforce.IsTimeout(err) {
			q.Expect = FewRows + 1
		} else if err == nil && page.Total == 0 {
			return r.deliver(ctx, Chunk{Final: true, Whole: true})
		}
	}
	if q.Expect <= FewRows {
		page, err := r.reader.Client.Query(ctx, probe.SOQL())
		if err == nil && r.reader.suitsREST(page) {
			return r.readPages(ctx, probe, page)
		}
		if err != nil && !salesforce.IsTimeout(err) {
			return err
		}
	}
	if err := r.readBulk(ctx, q, Position{}); r.taken || !salesforce.BulkRefused(err) {
		return err
	}
	page, err := r.reader.Client.Query(ctx, q.SOQL())
	if err != nil {
		return err
	}
	return r.readPages(ctx, q, page)
}

// suitsREST reports whether a query is known to have so few pages that they cost less than a Bulk job.
// External and big objects give a total of -1.
func (r *Reader) suitsREST(first salesforce.Page) bool {
	if first.Total > FewRows {
		return false
	}
	return first.Done || !r.shunsCursors && first.Total > pageSize(first) && first.Total <= fewPages*pageSize(first)
}

// pageSize reads the size of a query's first page from its link to the second, which ends in an offset.
func pageSize(first salesforce.Page) int {
	size, _ := strconv.Atoi(first.Next[strings.LastIndexByte(first.Next, '-')+1:])
	return size
}

// readFrom takes up a read that an earlier run left.
func (r *reading) readFrom(ctx context.Context, q Query, at Position) error {
	switch {
	case at.Windowed:
		return r.readWindows(ctx, q, window{from: at.From}, errReadLost)
	case at.After != "":
		return r.readSlices(ctx, q, at.After)
	case at.Job != "":
		return r.readBulk(ctx, q, at)
	}
	page, err := r.reader.Client.More(ctx, at.Next)
	if err != nil {
		return err
	}
	if page.Total < 0 {
		return fmt.Errorf("%w: its size is unknown, so a LIMIT may have cut it", errReadLost)
	}
	return r.readPages(ctx, q, page)
}

// deliver hands a chunk to the sink, with only as much of its position as a later run could use.
func (r *reading) deliver(ctx context.Context, c Chunk) error {
	defer c.discard()
	r.taken = r.taken || c.Rows > 0
	if r.window != nil { // a position within a window means nothing without it
		c.After, c.Final, c.Whole = r.window, false, false
	}
	if !r.sink.Resumable {
		c.After, c.Final = nil, false
	}
	if err := r.sink.Take(ctx, c); err != nil {
		return err
	}
	r.reader.Counter.Taken(c.Rows)
	return nil
}

// newFiles returns the one file that a new chunk is staged in.
func (r *Reader) newFiles() []*warehouse.File {
	return []*warehouse.File{r.Warehouse.Stage.NewFile(r.Folder)}
}

// stage writes a row into a chunk's file, unless it was erased.
func (r *reading) stage(c *Chunk, row *record.Row) error {
	c.Rows++
	if r.sink.Digests {
		c.Digest += xxhash.Sum64(row.JSON)
	}
	if len(row.ID) == 0 && !r.sink.AnyKey {
		return ErrKeyless
	} else if len(row.ID) == 0 {
		row.ID = fmt.Appendf(nil, "%016x-1", xxhash.Sum64(row.JSON))
	}
	if r.reader.Erased[string(row.ID)] || r.reader.Object.tellsOfErased(row) {
		return nil
	}
	if c.Hashes != nil {
		hash := strconv.FormatUint(xxhash.Sum64(row.JSON), 36)
		if r.sink.Known != nil && r.sink.Known(row, hash) && c.Hashes[string(row.ID)] == "" {
			return nil
		}
		c.Hashes[string(row.ID)] = hash
		if len(c.Hashes) > FewRows {
			c.Hashes = nil
		}
	}
	return c.Files[0].Write((*warehouse.Row)(row))
}
