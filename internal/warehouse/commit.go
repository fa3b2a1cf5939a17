package warehouse

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// A Batch is some rows of one object, and the state that holds once they are stored.
type Batch struct {
	// State is brought up to date if the batch is committed.
	State  *State
	Reason string
	// Rows may be nil, to save only the State.
	Rows Rows
}

// Rows are Files, Tombstones, a Snapshot or a *Patch. One row is stored for each Id.
type Rows interface {
	// session returns the session whose temporary tables hold the rows, or nil if any will do.
	session() *Conn
	// prepare does what must be done outside the transaction.
	prepare(ctx context.Context, c pendingCommit) (insertion, error)
}

// A pendingCommit is a batch whose transaction has not begun.
type pendingCommit struct {
	conn  *Conn
	state *State
	load  Load
}

// An insertion is how a batch's rows get into their table.
type insertion struct {
	extent
	copied  []*File  // are appended as they are
	queries []string // select RawColumns
}

// Commit stores a batch with its state, or neither, and returns how many rows that took.
// It returns ErrLeaseLost if another run has written the object since the state was read.
func (r Raw) Commit(ctx context.Context, b Batch) (stored int64, err error) {
	load := Load{ID: nextID(b.State.LoadID), Time: time.Now(), Reason: b.Reason}
	if b.Rows == nil {
		b.Rows = Files{}
	}
	conn := b.Rows.session()
	if files, ok := b.Rows.(Files); ok {
		if conn, load = files.Early.finish(b.State, load); conn != nil {
			defer conn.Close()
		}
	}
	if conn == nil {
		conn, err = r.store.DB.Conn(ctx)
		if err != nil {
			return 0, err
		}
		defer conn.Close()
	}
	commit := pendingCommit{conn, b.State, load}
	rows, err := b.Rows.prepare(ctx, commit)
	if err != nil {
		return 0, err
	}
	size := Size{Rows: rows.rows, RecordBytes: rows.recordBytes}
	err = r.store.States.change(ctx, conn, b.State, size, func(tx Runner, next *State) (err error) {
		stored, err = commit.insert(ctx, tx, rows)
		if err != nil || stored == 0 {
			return err
		}
		return r.store.States.add(ctx, tx, next, Addition{Rows: stored, LoadID: load.ID, NewestStamp: rows.newestStamp})
	})
	if err != nil {
		return 0, err
	}
	return stored, nil
}

func (c pendingCommit) insert(ctx context.Context, tx Runner, rows insertion) (int64, error) {
	s := c.conn.store
	table := s.Table(c.state.Object)
	if tx.tx.early {
		return CountRows(rows.copied), nil
	}
	if len(rows.copied) > 0 {
		return CountRows(rows.copied), s.explain(ctx, s.Stage.files.Copy(ctx, tx.on, table, rows.copied, c.load))
	}
	return tx.execSum(ctx, Map(rows.queries, func(query string) string { return insertRaw(table, query) }))
}

func insertRaw(table, query string) string {
	return "insert into " + table + " (" + RawColumns + ")\n" + query
}

const loadQuery = `select i.file_name, i.row_number, %s as record, %s as _load_time, i._id, i._modstamp,
  %s as _deleted, %s as _reason, %d as _load_id from %s as i`

// selectFrom returns a query for the RawColumns of this load, from a relation that it names i.
func (c pendingCommit) selectFrom(relation, record, deleted string) string {
	q := c.conn.store.SQL
	return fmt.Sprintf(loadQuery, record, q.Timestamp(c.load.Time), deleted, q.Literal(c.load.Reason), c.load.ID, relation)
}

// selectAll is selectFrom for rows that are stored as they are.
func (c pendingCommit) selectAll(relation string) string {
	return c.selectFrom(relation, "i.record", "i._deleted")
}

// Files are staged, complete records. One that equals its newest stored version is dropped.
type Files struct {
	Staged []*File
	// Unseen promises that the table holds none of their Ids, which saves looking.
	Unseen bool
	// Early, if set, is a copy of the same files, which must be Unseen.
	Early *EarlyCopy
	// Repeated, if set, is told of some Ids that the files hold twice, and can refuse the batch.
	// Otherwise the row with the latest stamp is stored.
	Repeated func(ids []string) error
}

// unlessStored ends a query on incoming rows, and drops those that equal their newest stored version.
const unlessStored = ` left join (
  select r._id from {raw} as r
  inner join (select _id, _deleted, {incoming digest} as digest from {incoming} as f) as n on r._id = n._id{bound}
  group by r._id
  having max(r._load_id) = max(case when r._deleted = n._deleted and {raw digest} = n.digest then r._load_id end)
) as same on same._id = i._id
where same._id is null`

// recentLoads spares a scan: an equal version has the same stamp, so loads before the first such need no reading.
const recentLoads = `
  where r._load_id >= (
    select min(_load_id) from %s
    where _modstamp is null or _modstamp >= (select min(_modstamp) from %s as m))`

func (c pendingCommit) selectUnlessStored(incoming string) string {
	s, bound := c.conn.store, ""
	raw := s.Table(c.state.Object)
	if !s.SQL.Indexed {
		bound = fmt.Sprintf(recentLoads, raw, incoming)
	}
	return c.selectAll(incoming) + Fill(unlessStored, map[string]any{
		"raw": raw, "raw digest": s.SQL.Digest("r.record"), "bound": bound,
		"incoming": incoming, "incoming digest": s.SQL.Digest("record"),
	})
}

func (Files) session() *Conn { return nil }

// mayBeStored reports whether the table may already hold some of the rows. Most changes are stamped too late for that.
func (f Files) mayBeStored(state *State) bool {
	return !f.Unseen && slices.ContainsFunc(filled(f.Staged), func(file *File) bool {
		return string(file.stamps.least) <= state.newestStamp
	})
}

func (f Files) prepare(ctx context.Context, c pendingCommit) (rows insertion, err error) {
	files := filled(f.Staged)
	rows.include(files)
	repeats := mayRepeat(files)
	if !repeats && !f.mayBeStored(c.state) {
		rows.copied = files
		return rows, nil
	}
	incoming, err := c.conn.incoming(ctx, files, c.load)
	if err != nil {
		return rows, err
	}
	if repeats {
		if err := f.reportRepeats(ctx, c.conn, incoming); err != nil {
			return rows, err
		}
		incoming = onePerID(incoming)
	}
	rows.queries = []string{c.selectUnlessStored(incoming)}
	return rows, nil
}

func (f Files) reportRepeats(ctx context.Context, conn *Conn, incoming string) error {
	if f.Repeated == nil {
		return nil
	}
	ids, err := repeatedIDs(ctx, conn, incoming)
	if err != nil || len(ids) == 0 {
		return err
	}
	return f.Repeated(ids)
}

// Tombstones are records whose newest version is stored again, marked deleted, unless it already is.
type Tombstones struct {
	IDs []string
	// Omit names fields to leave out of the records.
	Omit []string
}

func (Tombstones) session() *Conn { return nil }

func (t Tombstones) prepare(ctx context.Context, c pendingCommit) (insertion, error) {
	return insertion{queries: t.queries(c)}, c.conn.store.Policies.Check(ctx, c.state.Object)
}

func (t Tombstones) queries(c pendingCommit) (queries []string) {
	s := c.conn.store
	for ids := range slices.Chunk(t.IDs, IDsPerStatement) {
		query := c.selectFrom(s.Raw.newest(c.state.Object, ids), s.SQL.omit("i.record", t.Omit), "true")
		queries = append(queries, query+" where not i._deleted")
	}
	return queries
}

// A Snapshot is the records that a finished Comparison found missing or different.
// The Comparison must have kept complete records.
type Snapshot struct{ Comparison *Comparison }

func (s Snapshot) session() *Conn { return s.Comparison.conn }

func (s Snapshot) prepare(_ context.Context, c pendingCommit) (insertion, error) {
	differing := fmt.Sprintf("select _id from %s where kind <> '%s'", s.Comparison.differences, Extra)
	query := c.selectAll(s.Comparison.seen()) + " where i._id in (" + differing + ")"
	return insertion{extent: s.Comparison.added, queries: []string{query}}, nil
}

// An extent sums up some staged files.
type extent struct {
	rows        int64
	recordBytes int64 // on average, in the file where that is most
	newestStamp string
}

func (e *extent) include(files []*File) {
	for _, f := range files {
		e.rows += f.Rows
		e.recordBytes = max(e.recordBytes, f.Bytes/f.Rows)
		e.newestStamp = max(e.newestStamp, string(f.stamps.greatest))
	}
}

// filled returns the files that have rows.
func filled(files []*File) []*File {
	return slices.DeleteFunc(slices.Clone(files), func(f *File) bool { return f.Rows == 0 })
}
