package warehouse

import (
	"context"
	"fmt"
)

// A Patch is some of a Comparison's Drifted records, as many as are worth one commit.
// Each is stored again with the values that the org gave for the compared fields. No record leaves the warehouse for that.
type Patch struct {
	c      *Comparison
	record string // SQL for the new version, from the stored one, r, and the given one, g
	extent
	from                int64 // differences before its first
	firstLoad, lastLoad int64
	firstID, lastID     string
}

// Patches divides the Drifted records into batches. Besides the compared fields, their new versions hold only those that are kept.
func (c *Comparison) Patches(ctx context.Context, kept []string) ([]*Patch, error) {
	if c.counts[Drifted] == 0 {
		return nil, nil
	}
	w, drifted := c.w, fmt.Sprintf("%s where kind = '%s'", c.differences, Drifted)
	record, err := w.Driver.Patched(c.conn, "r.record", "g.record", kept, c.scope.Fields)
	if err != nil {
		return nil, w.failure(ctx, err)
	}
	var recordBytes int64
	if err := w.Query(ctx, c.conn, "select avg(bytes)::bigint from "+drifted, nil, &recordBytes); err != nil {
		return nil, err
	}
	var patches []*Patch
	p := Patch{c: c, record: record}
	err = w.Query(ctx, c.conn, fmt.Sprintf(`select min(n) - 1, count(*), avg(bytes)::bigint, min(_load_id), max(_load_id), min(_id), max(_id)
from (select *, floor(sum(bytes) over (order by n rows unbounded preceding) / %d) as batch from %s) as d group by batch order by batch`,
		w.Driver.BatchBytes(recordBytes), drifted),
		func() error { patches = append(patches, new(p)); return nil },
		&p.from, &p.rows, &p.recordBytes, &p.firstLoad, &p.lastLoad, &p.firstID, &p.lastID)
	return patches, err
}

// versions returns a relation of the new versions. Literal bounds let the warehouse pass over the rest of each table,
// and the grouping has it join the small tables first, so that stored records stream past.
func (p *Patch) versions() string {
	c := p.c
	ids := fmt.Sprintf("between %s and %s", c.w.Dialect.Literal(p.firstID), c.w.Dialect.Literal(p.lastID))
	return fmt.Sprintf(`(select g.file_name, g.row_number, %s as record, r._id, r._modstamp, r._deleted from %s as r inner join (
  select d._id, d._load_id, any_value(v.file_name) as file_name, any_value(v.row_number) as row_number, any_value(v.record) as record
  from %s as d inner join %s as v on v._id = d._id where v._id %s group by d._id, d._load_id
) as g on r._id = g._id and r._load_id = g._load_id where r._load_id between %d and %d and r._id %[5]s)`,
		p.record, c.w.Table(c.object), c.page(Drifted, p.from, p.rows), c.given, ids, p.firstLoad, p.lastLoad)
}
