// Package extract runs a query in Salesforce and hands over its records as chunks of staged rows.
//
// A read that returns no error has given every record, perhaps some twice. It picks REST or Bulk by size, and cuts a
// query that is refused into windows of time, slices of keys or parts of its fields. It stores nothing: a caller that
// saves a chunk's Position with its rows can resume the read from there.
package extract

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/semaphore"

	"sf2dbt/internal/record"
	"sf2dbt/internal/salesforce"
	"sf2dbt/internal/schema"
	"sf2dbt/internal/warehouse"
)

const (
	// slots bounds the objects that have a Bulk job or a warehouse session.
	slots = 8
	// maxRestarts bounds how often the reads of one object start again in a run.
	maxRestarts = 3
)

// An Object is what a read must know of the object that it reads.
type Object struct {
	Name   string
	Fields []schema.Field // of a complete record
	Stamp  string         // the field that dates a record's last change; empty if there is none to filter on
	Keyed  bool           // records can be asked for by Id

	HashKey []byte
	// Carried are the fields without which a row cannot be protected, so that every query has them.
	Carried []string
	// About is a history object's lookup. A row that it links to one of the ErasedAbout is never staged.
	About       string
	ErasedAbout map[string]bool
}

func (o *Object) converter(q Query) *record.Converter {
	return record.NewConverter(q.Fields, o.Stamp).WithHashKey(o.HashKey)
}

// alwaysRead reports whether every query of the object's records has a field.
func (o *Object) alwaysRead(field string) bool {
	return o.IsKey(field) || slices.Contains(o.Carried, field)
}

// tellsOfErased reports whether a row is history of an erased record.
func (o *Object) tellsOfErased(row *record.Row) bool {
	return o.About != "" && o.ErasedAbout[string(record.Lookup(row.JSON, o.About))]
}

// IsKey reports whether a field feeds one of the raw table's own columns.
func (o *Object) IsKey(field string) bool {
	return field == schema.IDField || field == schema.DeletedField || field == o.Stamp
}

// Narrow returns the fields that are always read, and the named ones.
func (o *Object) Narrow(names ...string) []schema.Field {
	return slices.DeleteFunc(slices.Clone(o.Fields), func(f schema.Field) bool {
		return !o.alwaysRead(f.Name) && !slices.Contains(names, f.Name)
	})
}

// A Pool bounds what the readers of one run do at the same time.
type Pool struct {
	slots, downloads *semaphore.Weighted
	pagesAhead       int
}

// NewPool returns a Pool in which at most pagesAhead pages of a Bulk job wait to be stored.
func NewPool(pagesAhead int) *Pool {
	return &Pool{semaphore.NewWeighted(slots), semaphore.NewWeighted(downloadsAtOnce), pagesAhead}
}

// A Slot is one object's turn at a Bulk job or a warehouse session. It is not safe for concurrent use.
type Slot struct {
	pool *Pool
	held bool
}

// NewSlot returns a Slot that is not yet held.
func (p *Pool) NewSlot() *Slot { return &Slot{pool: p} }

// Occupy waits for the slot, and holds it until Vacate. An object never waits while it holds one, so none deadlocks.
func (s *Slot) Occupy(ctx context.Context) error {
	if s.held {
		return nil
	}
	if err := s.pool.slots.Acquire(ctx, 1); err != nil {
		return context.Cause(ctx)
	}
	s.held = true
	return nil
}

// Vacate gives the slot up, if it is held.
func (s *Slot) Vacate() {
	if s.held {
		s.held = false
		s.pool.slots.Release(1)
	}
}

// A Counter is told how reads get on.
type Counter interface {
	// Expect announces rows that are about to be read.
	Expect(rows int64)
	// Taken counts the rows of a chunk that its Sink has taken.
	Taken(rows int64)
}

// A Reader runs the queries of one object in one run, one at a time, and remembers what Salesforce refused.
type Reader struct {
	Client    *salesforce.Client
	Warehouse *warehouse.Store
	Object    *Object
	Folder    string          // of the stage
	Erased    map[string]bool // Ids that are never staged
	Slot      *Slot           // a Bulk read occupies it, and the caller vacates it
	Counter   Counter
	Ways      Ways

	// shunsCursors sends any read of more than one page to Bulk, since a REST cursor has failed in this run.
	shunsCursors bool
	restarted    int
}

// A Sink takes the chunks of a read.
type Sink struct {
	// Take gets each chunk in turn. The chunk's files are discarded after it returns.
	Take func(ctx context.Context, c Chunk) error
	// Start, if set, gets the finished files of each Bulk chunk, perhaps before Take has had the chunks before it.
	Start func(ctx context.Context, files []*warehouse.File) *warehouse.EarlyCopy
	// Known, if set, reports whether a row from REST needs no staging.
	Known func(row *record.Row, hash string) bool
	// Resumable gives chunks their Position, and leaves an unfinished Bulk job in the org.
	Resumable bool
	// AnyKey accepts records without an Id.
	AnyKey bool
	// Digests gives each chunk its Digest.
	Digests bool
}

// Read gives a sink every record of a query, by whichever API suits its size and the object.
func (r *Reader) Read(ctx context.Context, q Query, sink Sink) error {
	return (&reading{reader: r, sink: sink}).readWithin(ctx, q, window{})
}

// Resume takes up a read that an earlier run left at a position.
func (r *Reader) Resume(ctx context.Context, q Query, at Position, sink Sink) error {
	return (&reading{reader: r, sink: sink}).readFrom(ctx, q, at)
}

// Restarts reports whether a read that failed should start again.
// REST cursors die with their session, so after the second loss reads go by Bulk.
func (r *Reader) Restarts(ctx context.Context, err error) bool {
	if !ReadLost(err) || ctx.Err() != nil || r.restarted == maxRestarts {
		return false
	}
	r.restarted++
	r.shunsCursors = r.shunsCursors || r.restarted > 1
	return true
}

// ShortHash returns a short digest of some texts. Checkpoints store it, so it must never change.
func ShortHash(parts ...string) string {
	return strconv.FormatUint(xxhash.Sum64String(strings.Join(parts, "\x00"))>>16, 36)
}
