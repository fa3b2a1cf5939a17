package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"sf2dbt/internal/record"
	"sf2dbt/internal/salesforce"
	"sf2dbt/internal/schema"
	"sf2dbt/internal/warehouse"
)

const (
	// restChunkBytes of records make a chunk worth storing before the read goes on.
	restChunkBytes = 32 << 20
	idsPerQuery    = 500
	// queriesAtOnce fills one composite call.
	queriesAtOnce = 5
)

// requiredParents names the lookup by which an object that demands a filter can still be read whole.
var requiredParents = map[string]struct{ field, object string }{
	"ContentDocumentLink": {"ContentDocumentId", "ContentDocument"},
}

type emit = func(*record.Row) error

// eachPage calls each with a query's pages, from a first one on.
func (w *worker) eachPage(ctx context.Context, page salesforce.Page, each func(salesforce.Page) error) (err error) {
	for {
		if err := each(page); err != nil || page.Done {
			return err
		}
		if page, err = w.client.More(ctx, page.Next); err != nil {
			return err
		}
	}
}

func (w *worker) convert(q query, page salesforce.Page, each emit) error {
	if page.Total == 0 {
		return nil
	}
	converter := record.NewConverter(q.fields, w.target.stamp)
	_, err := converter.JSON(page.Records, each)
	w.noteOverflows(converter)
	return err
}

// eachIDPage calls each with the Ids that a query finds, a page at a time.
func (w *worker) eachIDPage(ctx context.Context, q query, suffix string, each func(ids []string) error) error {
	q = q.with([]schema.Field{{Name: schema.IDField, Type: schema.Text}})
	page, err := w.client.Query(ctx, q.soql()+suffix)
	if err != nil {
		return err
	}
	return w.eachPage(ctx, page, func(page salesforce.Page) error {
		var ids []string
		if err := w.convert(q, page, func(row *record.Row) error { ids = append(ids, string(row.ID)); return nil }); err != nil {
			return err
		}
		return each(ids)
	})
}

// eachIn calls each with the records of a query whose field has one of the values.
func (w *worker) eachIn(ctx context.Context, q query, field string, values []string, each emit) error {
	for group := range slices.Chunk(slices.Collect(slices.Chunk(values, idsPerQuery)), queriesAtOnce) {
		pages := make([]salesforce.Page, len(group))
		var asking errgroup.Group
		for i, chunk := range group {
			asking.Go(func() (err error) {
				pages[i], err = w.client.Query(ctx, q.and(salesforce.In(field, chunk)).soql())
				return err
			})
		}
		err := asking.Wait()
		if salesforce.TooComplicated(err) && field == schema.IDField {
			pages, err = nil, w.eachJoined(ctx, q, slices.Concat(group...), err, each)
		}
		for i := 0; i < len(pages) && err == nil; i++ {
			err = w.eachPage(ctx, pages[i], func(page salesforce.Page) error { return w.convert(q, page, each) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// eachJoined reads records in two halves of their fields. One that is gone between the two is left out.
func (w *worker) eachJoined(ctx context.Context, q query, ids []string, refusal error, each emit) error {
	var keys, rest []schema.Field
	for _, f := range q.fields {
		if w.target.isKey(f.Name) {
			keys = append(keys, f)
		} else {
			rest = append(rest, f)
		}
	}
	if len(rest) < 2 {
		return refusal
	}
	// The stamp comes with the first half, so an edit between the halves leaves the record outdated, never wrongly current.
	first := map[string]record.Row{}
	err := w.eachIn(ctx, q.with(append(keys, rest[:len(rest)/2]...)), schema.IDField, ids, func(row *record.Row) error {
		first[string(row.ID)] = record.Row{ID: slices.Clone(row.ID), Stamp: slices.Clone(row.Stamp), Deleted: row.Deleted, JSON: slices.Clone(row.JSON)}
		return nil
	})
	if err != nil {
		return err
	}
	second := append([]schema.Field{{Name: schema.IDField, Type: schema.Text}}, rest[len(rest)/2:]...)
	return w.eachIn(ctx, q.with(second), schema.IDField, ids, func(row *record.Row) (err error) {
		whole, found := first[string(row.ID)]
		if !found {
			return nil
		}
		if whole.JSON, err = record.Join(whole.JSON, row.JSON); err != nil {
			return err
		}
		return each(&whole)
	})
}

// stream stages the rows that produce emits. Between rows, produce may call pause with where the read stands.
func (r *reading) stream(ctx context.Context, produce func(each emit, pause func(*position) error) error) error {
	fresh := func() chunk {
		return chunk{files: []*warehouse.File{r.warehouse.NewFile(r.folder)}, hashes: map[string]string{}}
	}
	c, only := fresh(), true
	defer func() { warehouse.Discard(c.files...) }()
	err := produce(func(row *record.Row) error { return r.stage(&c, row) }, func(at *position) error {
		if c.after = at; c.files[0].Bytes < restChunkBytes {
			return nil
		}
		full := c
		c, only = fresh(), false
		return r.deliver(ctx, full)
	})
	switch {
	case err == nil:
		c.last, c.only, c.after = true, only, nil
		return r.deliver(ctx, c)
	case errors.Is(err, salesforce.ErrBudget) && c.after != nil && r.resumable:
		return errors.Join(err, r.deliver(ctx, c))
	}
	return err
}

func (r *reading) readPages(ctx context.Context, q query, first salesforce.Page) error {
	r.expect(int64(first.Total))
	return r.stream(ctx, func(each emit, pause func(*position) error) error {
		return r.eachPage(ctx, first, func(page salesforce.Page) error {
			if err := r.convert(q, page, each); err != nil || page.Done {
				return err
			}
			return pause(&position{Next: page.Next})
		})
	})
}

// readIn reads the records whose field has one of the Ids that another query finds.
func (r *reading) readIn(ctx context.Context, q query, field string, ids query) error {
	return r.stream(ctx, func(each emit, pause func(*position) error) error {
		return r.eachIDPage(ctx, ids, "", func(ids []string) error {
			if err := r.eachIn(ctx, q, field, ids, each); err != nil {
				return err
			}
			return pause(nil)
		})
	})
}

// readInParts reads a query that has more fields or formulas than Salesforce takes at once.
func (r *reading) readInParts(ctx context.Context, q query) error {
	return r.readIn(ctx, query{object: q.object, fields: q.fields}, schema.IDField, q)
}

func (r *reading) readByParents(ctx context.Context, q query, refusal error) error {
	parent, known := requiredParents[q.object]
	if !known {
		return fmt.Errorf("%w\nGive it the filter that Salesforce asks for, with where: in sf2dbt.yml", refusal)
	}
	return r.readIn(ctx, q, parent.field, query{object: parent.object})
}

// readIDs reads the records of a query that have one of the Ids, and returns the Ids that it did not find.
func (r *reading) readIDs(ctx context.Context, q query, ids []string) ([]string, error) {
	found := make(map[string]bool, len(ids))
	err := r.stream(ctx, func(each emit, pause func(*position) error) error {
		for group := range slices.Chunk(ids, idsPerQuery*queriesAtOnce) {
			err := r.eachIn(ctx, q, schema.IDField, group, func(row *record.Row) error {
				found[string(row.ID)] = true
				return each(row)
			})
			if err == nil {
				err = pause(nil)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return found[id] }), err
}

// matching returns those of the Ids that the org has and that meet a condition.
func (w *worker) matching(ctx context.Context, ids []string, condition string) (map[string]bool, error) {
	found := map[string]bool{}
	q := query{object: w.target.name, fields: w.target.narrow()}.and(condition)
	err := w.eachIn(ctx, q, schema.IDField, ids, func(row *record.Row) error { found[string(row.ID)] = true; return nil })
	return found, err
}
