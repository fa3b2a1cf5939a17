package warehouse

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The verdicts on an outgoing row.
const (
	unchanged = iota
	changed
	erased
)

const (
	// Changed rows are fetched in pages of about pageBytes, made of whole blocks of row numbers.
	blockRows = 128
	pageBytes = 4 << 20
	// lastingMark starts the scopes that are never forgotten.
	lastingMark = "+"
)

// Memory says how outgoing rows are held against those sent before.
type Memory struct {
	// Scope names what the remembered rows mean. Those of another scope are void.
	Scope string
	// Lasting keys are never forgotten, and so never sent twice.
	Lasting bool
	// KeysOnly takes a remembered key as unchanged, whatever its values.
	KeysOnly bool
	// Resend takes every row as changed, unless it is Lasting.
	Resend bool
	// Partial rows are not all that there are, so a key that they lack is still remembered.
	Partial bool
	Key     KeyKind
	// IDCells hold Ids. A row with an erased one is left out.
	IDCells []int
}

// Changes are outgoing rows, held against those sent before. A Pusher has one at a time.
type Changes struct {
	Changed, Unchanged, Erased int64
	// Keyless rows have an empty key.
	Keyless int64

	p           *Pusher
	memory      Memory
	out         Outgoing
	rows, scope string
}

// Changes finds the rows to send. Without the lease it creates nothing in the schema.
func (p *Pusher) Changes(ctx context.Context, out Outgoing, m Memory) (*Changes, error) {
	w := p.w
	c := &Changes{p: p, memory: m, out: out, scope: w.Dialect.Literal(m.Scope)}
	if m.Lasting {
		c.scope = w.Dialect.Literal(lastingMark + m.Scope)
	}
	query, err := c.query(ctx)
	if err != nil {
		return nil, err
	}
	if c.rows = "(" + query + ") as outgoing"; p.claimed {
		c.rows = w.Temporary("sf2dbt_outgoing")
		if _, err := w.Exec(ctx, p.conn, "create or replace temporary table "+c.rows+" as "+query); err != nil {
			return nil, err
		}
	}
	count := func(verdict int) string { return fmt.Sprintf("count(case when verdict = %d then 1 end)", verdict) }
	return c, w.Query(ctx, p.conn, "select "+join([]int{changed, unchanged, erased}, count)+", count(case when row_key = '' then 1 end) from "+c.rows,
		nil, &c.Changed, &c.Unchanged, &c.Erased, &c.Keyless)
}

func (c *Changes) query(ctx context.Context) (string, error) {
	w, m := c.p.w, c.memory
	// hash() may change with the warehouse's version. A digest is only ever compared with that of the same key, so 48 bits do.
	digest := "left(sha1(line), 12)"
	if m.KeysOnly {
		digest = "''"
	}
	verdicts, joined := "", ""
	barred, err := c.erasedCondition(ctx)
	if err != nil {
		return "", err
	} else if barred != "" {
		verdicts += fmt.Sprintf(" when %s then %d", barred, erased)
	}
	if remembers, err := w.HasPushed(ctx); err != nil {
		return "", err
	} else if remembers && (m.Lasting || !m.Resend) {
		verdicts += fmt.Sprintf(" when s.digest = r.digest then %d", unchanged)
		joined = fmt.Sprintf(" left join (select row_key, digest from %s where push_name = %s and scope = %s) as s on s.row_key = r.row_key", w.Table(pushRows), c.p.name, c.scope)
	}
	verdict := strconv.Itoa(changed)
	if verdicts != "" {
		verdict = "case" + verdicts + " else " + verdict + " end"
	}
	return fmt.Sprintf(`select row_number() over (%s) as row_number, row_key, digest, verdict, case when verdict = %d then line end as line%s from (
  select r.*, %s as verdict from (
    select *, %s as row_key, %s as digest from (select *, case when given_key like ' %%' or given_key like '%% ' then trim(given_key) else coalesce(given_key, '') end as bare_key from (%s) as given) as trimmed
  ) as r%s
) as judged`, c.out.order, changed, c.floatColumns(), verdict, m.Key.identity("bare_key"), digest, c.out.query, joined), nil
}

func (c *Changes) floatColumns() string {
	return strings.Join(each(c.out.floats, func(i int) string { return ", float_" + strconv.Itoa(i) }), "")
}

// erasedCondition returns SQL that holds for a line with an erased Id, or nothing when there can be none.
func (c *Changes) erasedCondition(ctx context.Context) (string, error) {
	w := c.p.w
	if exists, err := w.Has(ctx, erasedTable); !exists || len(c.memory.IDCells) == 0 {
		return "", err
	}
	table := w.Table(erasedTable)
	if some, err := w.texts(ctx, c.p.conn, "select record_id from "+table+" limit 1"); len(some) == 0 {
		return "", err
	}
	return strings.Join(each(c.memory.IDCells, func(i int) string {
		return fmt.Sprintf("upper(%s) in (select upper(record_id) from %s) or %[1]s in (select left(record_id, 15) from %[2]s)",
			fmt.Sprintf("trim(split_part(r.line, chr(31), %d))", i+1), table)
	}), " or "), nil
}

// Repeated returns some of the keys that come more than once, and how many there are.
func (c *Changes) Repeated(ctx context.Context, most int) (keys []string, total int64, err error) {
	var key string
	query := fmt.Sprintf("select row_key, count(*) over () from (select row_key from %s where row_key <> '' group by row_key having count(*) > 1) as repeated order by row_key limit %d", c.rows, most)
	err = c.p.w.Query(ctx, c.p.conn, query, func() error { keys = append(keys, key); return nil }, &key, &total)
	return keys, total, err
}

// Forget drops what is remembered of the changed rows, of rows that are gone and of other scopes. It comes before the first Begin,
// so that a row is sent again if its outcome stays unknown, even when its values return to what they were.
func (c *Changes) Forget(ctx context.Context) error {
	if err := c.p.w.Driver.ReserveDelete(ctx, c.p.w.Table(pushRows)); err != nil {
		return c.p.w.failure(ctx, err)
	}
	remove := "delete from " + c.p.w.Table(pushRows) + " where push_name = " + c.p.name
	statements := []string{fmt.Sprintf("%s and scope <> %s and scope not like '%s%%'", remove, c.scope, lastingMark)}
	if !c.memory.Lasting {
		keys := fmt.Sprintf("not in (select row_key from %s where verdict = %d)", c.rows, unchanged)
		if c.memory.Partial {
			keys = fmt.Sprintf("in (select row_key from %s where verdict <> %d)", c.rows, unchanged)
		}
		statements = append(statements, remove+" and scope = "+c.scope+" and row_key "+keys)
	}
	return c.p.commit(ctx, statements)
}

// A Change is a row to send.
type Change struct {
	Number int64
	Cells  []string
}

// Sample returns the first few changed rows.
func (c *Changes) Sample(ctx context.Context, most int) ([]Change, error) {
	return c.fetch(ctx, fmt.Sprintf("order by row_number limit %d", most), most)
}

// Pages calls each with all changed rows, a page at a time, by rising number. each may use the Pusher.
func (c *Changes) Pages(ctx context.Context, each func([]Change) error) error {
	type page struct{ first, last, rows, bytes int64 }
	var pages []page
	var block page
	query := fmt.Sprintf("select min(row_number), max(row_number), count(*), sum(%s(line))::bigint from %s where verdict = %d group by floor(row_number / %d) order by 1",
		c.p.w.Dialect.Pick("strlen", "length"), c.rows, changed, blockRows)
	err := c.p.w.Query(ctx, c.p.conn, query, func() error {
		block.bytes += block.rows * int64(32+16*c.out.width) // what holds the cells
		if at := len(pages) - 1; at >= 0 && pages[at].bytes+block.bytes <= pageBytes {
			pages[at] = page{pages[at].first, block.last, pages[at].rows + block.rows, pages[at].bytes + block.bytes}
		} else {
			pages = append(pages, block)
		}
		return nil
	}, &block.first, &block.last, &block.rows, &block.bytes)
	for i := 0; i < len(pages) && err == nil; i++ {
		var rows []Change
		if rows, err = c.fetch(ctx, fmt.Sprintf("and row_number between %d and %d", pages[i].first, pages[i].last), int(pages[i].rows)); err == nil {
			err = each(rows)
		}
	}
	return err
}

// fetch reads at most size changed rows.
func (c *Changes) fetch(ctx context.Context, clause string, size int) ([]Change, error) {
	width := c.out.width
	rows, cells := make([]Change, 0, size), make([]string, size*width)
	var number int64
	var line string
	floats := make([]sql.NullString, len(c.out.floats))
	targets := []any{&number, &line}
	for i := range floats {
		targets = append(targets, &floats[i])
	}
	query := fmt.Sprintf("select row_number, line%s from %s where verdict = %d %s", c.floatColumns(), c.rows, changed, clause)
	err := c.p.w.Query(ctx, c.p.conn, query, func() error {
		row := Change{number, cells[:width:width]}
		splitLine(row.Cells, line)
		for i, cell := range c.out.floats {
			row.Cells[cell] = floats[i].String
		}
		rows, cells = append(rows, row), cells[width:]
		return nil
	}, targets...)
	slices.SortFunc(rows, func(a, b Change) int { return cmp.Compare(a.Number, b.Number) })
	return rows, err
}
