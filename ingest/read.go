package ingest

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"sf2dbt/internal/record"
	"sf2dbt/internal/salesforce"
	"sf2dbt/internal/schema"
	"sf2dbt/internal/warehouse"
)

const (
	// fewRows and fewPages bound what REST reads. Past them a Bulk job costs less, though even a tiny one takes seconds.
	fewRows  = 10_000
	fewPages = 10
	// unknown, as the rows that a query expects, has them counted first.
	unknown = -1
)

var errKeyless = errors.New("records have no usable Id")

// A query reads some fields of the records that meet all of some conditions.
type query struct {
	object     string
	fields     []schema.Field
	conditions []string
	expect     int64
}

func (q query) and(condition string) query {
	q.conditions = append(slices.Clip(q.conditions), condition)
	return q
}

func (q query) with(fields []schema.Field) query {
	q.fields = fields
	return q
}

func (q query) soql() string {
	names := make([]string, len(q.fields))
	for i, f := range q.fields {
		names[i] = f.Name
	}
	return q.selecting(strings.Join(names, ","))
}

var (
	soqlString = regexp.MustCompile(`'(?:[^'\\]|\\.)*'`)
	semiJoin   = regexp.MustCompile(`(?i)\(\s*select\s`)
)

func (q query) selecting(list string) string {
	text, joiner := "SELECT "+list+" FROM "+q.object, " WHERE "
	for _, condition := range q.conditions {
		if condition == "" {
			continue
		}
		// A semi-join may not be nested, nor stand beside OR, so a condition that has one needs no brackets.
		if !semiJoin.MatchString(condition) || !semiJoin.MatchString(soqlString.ReplaceAllString(condition, "")) {
			condition = "(" + condition + ")"
		}
		text, joiner = text+joiner+condition, " AND "
	}
	return text
}

// A position is where a read can be taken up again. The zero position is its start.
type position struct {
	Job   string   `json:"job,omitempty"`
	Pages []string `json:"pages,omitempty"` // hashes of the job's pages that are done
	Next  string   `json:"next,omitempty"`  // the next page of a REST query, or of a job read in turn
	Rows  int64    `json:"rows,omitempty"`
}

// A chunk is some staged rows of a read.
type chunk struct {
	files  []*warehouse.File // not all of them finished
	rows   int64             // read, though perhaps not staged
	digest uint64            // of those rows, in any order
	// hashes has every staged row, by Id, or is nil when there are too many.
	hashes map[string]string
	// after is where the read stands once the chunk is stored; nil if it cannot be resumed.
	after *position
	// last marks the chunk that completes a resumable read, and only one that is the whole result of any.
	last, only bool
}

func (c chunk) staged() bool {
	return slices.ContainsFunc(c.files, func(f *warehouse.File) bool { return f.Rows > 0 })
}

// A reading is one query on its way to a consumer.
type reading struct {
	*worker
	// take gets each chunk in turn. The chunk's files are discarded after it returns.
	take func(ctx context.Context, c chunk) error
	// known reports whether a row from REST needs no staging. It may be nil.
	known func(row *record.Row, hash string) bool
	// resumable leaves an unfinished Bulk job in the org.
	resumable bool
	// anyKey accepts records without an Id, and digests gives each chunk its digest.
	anyKey, digests bool

	taken bool // rows have gone to take, so the query must not start over
}

// read gives take every record of a query, once, by whichever API suits its size and the object.
func (r *reading) read(ctx context.Context, q query) error {
	return r.readWithin(ctx, q, window{})
}

func (r *reading) readWithin(ctx context.Context, q query, w window) error {
	r.taken = false
	err := r.attempt(ctx, w.restrict(q))
	switch {
	case err == nil || r.taken:
		return err
	case salesforce.NeedsFilter(err):
		return r.readByParents(ctx, q, err)
	case salesforce.TooComplicated(err) && r.target.keyed:
		return r.readInParts(ctx, w.restrict(q))
	case salesforce.IsTimeout(err):
		halves := w.split(r.target, r.client.Now())
		if halves == nil {
			return fmt.Errorf("%w\nNarrow it with where: in sf2dbt.yml, or give the user View All Data", err)
		}
		r.resumable, q.expect = false, 0
		for _, half := range halves {
			if err := r.readWithin(ctx, q, half); err != nil {
				return err
			}
		}
		return nil
	}
	return err
}

func (r *reading) attempt(ctx context.Context, q query) error {
	if q.expect == unknown {
		// Some objects cannot be counted, and any other fault shows again in the query itself.
		page, err := r.client.Query(ctx, q.selecting("count()")+" LIMIT "+strconv.Itoa(fewRows+1))
		if q.expect = int64(page.Total); salesforce.IsTimeout(err) {
			q.expect = fewRows + 1
		} else if err == nil && page.Total == 0 {
			return r.deliver(ctx, chunk{last: true, only: true})
		}
	}
	if q.expect <= fewRows {
		page, err := r.client.Query(ctx, q.soql()+" LIMIT "+strconv.Itoa(fewRows+1))
		if err == nil && page.Total <= fewRows && (page.Done || page.Total <= fewPages*pageSize(page)) {
			err = r.readPages(ctx, q, page)
		} else if err == nil {
			err = errMany
		}
		if r.taken || !errors.Is(err, errMany) && !salesforce.IsTimeout(err) {
			return err
		}
	}
	if err := r.readBulk(ctx, q, position{}); r.taken || !salesforce.BulkRefused(err) {
		return err
	}
	page, err := r.client.Query(ctx, q.soql())
	if err != nil {
		return err
	}
	return r.readPages(ctx, q, page)
}

var errMany = errors.New("too many records for REST")

// pageSize reads the size of a query's first page from its link to the second, which ends in an offset.
func pageSize(first salesforce.Page) int {
	size, _ := strconv.Atoi(first.Next[strings.LastIndexByte(first.Next, '-')+1:])
	return size
}

// readFrom takes up a read that an earlier run left.
func (r *reading) readFrom(ctx context.Context, q query, at position) error {
	if at.Job != "" {
		return r.readBulk(ctx, q, at)
	}
	page, err := r.client.More(ctx, at.Next)
	if err != nil {
		return err
	}
	return r.readPages(ctx, q, page)
}

func (r *reading) deliver(ctx context.Context, c chunk) error {
	defer warehouse.Discard(c.files...)
	r.taken = r.taken || c.rows > 0
	if !r.resumable {
		c.after, c.last = nil, false
	}
	if err := r.take(ctx, c); err != nil {
		return err
	}
	r.report(func(job *warehouse.Job) {
		job.RowsRead += c.rows
		if c.rows > 0 {
			job.BatchesDone++
		}
	})
	return nil
}

// stage writes a row into a chunk's file, unless it was erased.
func (r *reading) stage(c *chunk, row *record.Row) error {
	c.rows++
	if r.digests {
		c.digest += xxhash.Sum64(row.JSON)
	}
	if len(row.ID) == 0 && !r.anyKey {
		return errKeyless
	} else if len(row.ID) == 0 {
		row.ID = fmt.Appendf(nil, "%016x-1", xxhash.Sum64(row.JSON))
	}
	if r.erased[string(row.ID)] {
		return nil
	}
	if c.hashes != nil {
		hash := strconv.FormatUint(xxhash.Sum64(row.JSON), 36)
		if r.known != nil && r.known(row, hash) {
			return nil
		}
		if c.hashes[string(row.ID)] = hash; len(c.hashes) > fewRows {
			c.hashes = nil
		}
	}
	return c.files[0].Write((*warehouse.Row)(row))
}

// A window is a span of creation times; a zero end is open. Reading in windows gets past a query's time limit.
type window struct {
	field    string
	from, to time.Time
	depth    int
}

func (w window) restrict(q query) query {
	if !w.from.IsZero() {
		q = q.and(w.field + " >= " + salesforce.DateTime(w.from))
	}
	if !w.to.IsZero() {
		q = q.and(w.field + " < " + salesforce.DateTime(w.to))
	}
	return q
}

// split halves the window, or returns nil when that cannot help.
func (w window) split(t *target, now time.Time) []window {
	const maxDepth = 16 // hours
	created := slices.IndexFunc(t.fields, func(f schema.Field) bool { return f.Name == "CreatedDate" && f.Filterable && !f.Nillable })
	if created < 0 || w.depth == maxDepth {
		return nil
	}
	from, to := w.from, w.to
	if from.IsZero() {
		from = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	if to.IsZero() {
		to = now
	}
	middle := from.Add(to.Sub(from) / 2).Truncate(time.Second)
	return []window{{"CreatedDate", w.from, middle, w.depth + 1}, {"CreatedDate", middle, w.to, w.depth + 1}}
}
