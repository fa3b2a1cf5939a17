package push

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"sf2dbt/internal/config"
	"sf2dbt/internal/salesforce"
	"sf2dbt/internal/warehouse"
)

func (r *run) pushRelation(ctx context.Context) error {
	relation, ok := r.Warehouse.Relation(r.Relation)
	if !ok {
		return &config.Error{Message: fmt.Sprintf("%s is not the name of a table or view\nWrite it as schema.table or database.schema.table", r.Relation)}
	}
	columns, err := r.pusher.Columns(ctx, relation)
	if err != nil {
		return fmt.Errorf("read %s: %w\nRun dbt build first, against this warehouse, and check that you may select from it", r.Relation, err)
	}
	p, found, err := r.plan(ctx, columns)
	if p == nil {
		return errors.Join(err, found.err())
	}
	picked := make([]warehouse.Column, len(p.cells))
	for i, b := range p.cells {
		picked[i] = b.column
	}
	return r.pushRows(ctx, p, found, r.pusher.FromRelation(relation, picked, p.key))
}

// pushStaged pushes the rows that fill writes to a file.
func (r *run) pushStaged(ctx context.Context, p *plan, fill func(*warehouse.File) (problems, error)) error {
	file := r.Warehouse.NewFile(warehouse.ScratchFolder)
	defer warehouse.Discard(file)
	found, err := fill(file)
	if err != nil {
		return err
	}
	rows, err := r.pusher.FromFile(ctx, file, len(p.cells))
	if err = errors.Join(err, r.Warehouse.Unstage(r.last, warehouse.ScratchFolder)); err != nil {
		return err
	}
	return r.pushRows(ctx, p, found, rows)
}

// pushRows checks the keys and sends what changed, unless there are problems.
func (r *run) pushRows(ctx context.Context, p *plan, found problems, rows warehouse.Outgoing) error {
	changes, err := r.pusher.Changes(ctx, rows, p.memory)
	if err != nil {
		return errors.Join(found.err(), err)
	}
	key := p.cells[p.key].column.Name
	if changes.Keyless > 0 {
		found.add("rows with no %s: %d; give each row its key, or leave those out", key, changes.Keyless)
	}
	repeated, total, err := changes.Repeated(ctx, examples)
	if err != nil {
		return err
	}
	if total > 0 {
		for i := 0; i < len(repeated) && p.memory.Key == warehouse.IDKey; i++ {
			repeated[i] = displayID(repeated[i])
		}
		found.add("values of %s that come twice or more: %d, such as %.300s; keep one row for each", key, total, strings.Join(repeated, ", "))
	}
	result := &r.result
	result.Changed, result.Unchanged, result.Erased = result.Changed+changes.Changed, result.Unchanged+changes.Unchanged, result.Erased+changes.Erased
	if most := int64(p.settings.MaxRows); most > 0 && result.Changed > most {
		found.add("%d rows are to be sent, and max_rows is %d; check the rows with --dry-run, and raise max_rows if they are right", result.Changed, most)
	}
	switch {
	case r.DryRun:
		return errors.Join(r.sample(ctx, p, changes), found.err())
	case len(found) > 0:
		return found.err()
	}
	if err := changes.Forget(ctx); err != nil {
		return err
	}
	if err := (&sender{r, p, changes}).sendAll(ctx); err != nil {
		return err
	}
	return r.pusher.Flush(ctx)
}

// displayID gives an Id its letter case back.
func displayID(text string) string {
	if full, ok := salesforce.FullID(text); ok {
		return full
	}
	return text
}

func (r *run) sample(ctx context.Context, p *plan, changes *warehouse.Changes) error {
	if r.result.Sample != nil || changes.Changed == 0 {
		return nil
	}
	rows, err := changes.Sample(ctx, examples)
	r.result.Sample = [][]string{p.header(nil)}
	for _, row := range rows {
		if at, err := p.spell(row.Cells); err != nil {
			row.Cells[at] += " (" + err.Error() + ")"
		}
		for i, cell := range row.Cells {
			if cell == warehouse.Absent {
				row.Cells[i] = "(left as it is)"
			}
		}
		r.result.Sample = append(r.result.Sample, row.Cells[:p.sent])
	}
	return err
}
