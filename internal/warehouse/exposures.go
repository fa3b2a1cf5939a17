package warehouse

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sf2dbt/internal/schema"
)

// Exposed returns those of the fields that some stored version holds in a form which their Guard no longer lets land.
// It reads the raw table once, and not at all if no field has a Guard.
func (rt Retention) Exposed(ctx context.Context, object string, fields []schema.Field) ([]schema.Field, error) {
	s := rt.store
	fields = slices.DeleteFunc(slices.Clone(fields), func(f schema.Field) bool { return f.Guard == nil })
	if len(fields) == 0 {
		return nil, nil
	}
	if exists, err := s.Has(ctx, object); !exists {
		return nil, err
	}
	if err := s.Policies.Check(ctx, object); err != nil {
		return nil, err
	}
	keys := append(Map(fields, func(f schema.Field) string { return f.Name }), schema.LoggedField)
	unpacked, read := s.SQL.Unpack(s.Table(object), sortedSet(keys))
	text := func(key string) string { return read(key) + "::varchar" }
	counts := Join(fields, func(f schema.Field) string {
		return "count(case when " + rt.exposes(f, text) + " then 1 end)"
	})
	rows, targets := make([]int64, len(fields)), make([]any, len(fields))
	for i := range rows {
		targets[i] = &rows[i]
	}
	if err := s.DB.Scan(ctx, "select "+counts+" from "+unpacked+" as r", targets...); err != nil {
		return nil, err
	}
	var exposed []schema.Field
	for i, f := range fields {
		if rows[i] > 0 {
			exposed = append(exposed, f)
		}
	}
	return exposed, nil
}

// Exposing selects a guarded field in the versions that hold it in a form which its Guard no longer lets land.
func (rt Retention) Exposing(f schema.Field) Removal {
	text := func(key string) string { return rt.store.SQL.ElementText("r.record", key) }
	return Removal{filters: []string{rt.exposes(f, text)}, fields: []string{f.Name}, visible: true}
}

// exposes returns the condition of Exposing, given how to read a field as text.
func (rt Retention) exposes(f schema.Field, text func(key string) string) string {
	value := text(f.Name)
	if f.Guard.Logged == nil {
		return rt.breaks(f.Guard, value)
	}
	byCondition := map[string][]string{}
	for name, guard := range f.Guard.Logged {
		condition := rt.breaks(guard, value)
		byCondition[condition] = append(byCondition[condition], name)
	}
	var cases strings.Builder
	for _, condition := range slices.Sorted(maps.Keys(byCondition)) {
		names := rt.store.SQL.List(sortedSet(byCondition[condition]))
		fmt.Fprintf(&cases, " when lower(%s) in %s then %s", text(schema.LoggedField), names, condition)
	}
	return "case" + cases.String() + " else " + value + " is not null end"
}

// breaks returns the condition that a stored value is not what a guard makes of one.
// A hash is told by its form, which holds for a table that was restored, or whose state was lost.
func (rt Retention) breaks(guard *schema.Guard, value string) string {
	condition := value + " is not null"
	switch guard.Protection {
	case schema.Open:
		return "false"
	case schema.Hashed:
		const base64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
		condition = fmt.Sprintf("(length(%s) <> 44 or ltrim(%[1]s, '%s') <> '=')", value, base64Digits)
	}
	if len(guard.IDPrefixes) > 0 {
		condition += fmt.Sprintf(" and not (length(%s) = 18 and left(%[1]s, 3) in %s)",
			value, rt.store.SQL.List(guard.IDPrefixes))
	}
	return condition
}

// About selects the rows of a history object that link to some records, in one of the lookups.
func (rt Retention) About(lookups, ids []string) Removal {
	link := "coalesce(" + Join(lookups, func(f string) string { return rt.store.SQL.ElementText("r.record", f) }) + ", '')"
	r := Removal{visible: true}
	for chunk := range slices.Chunk(sortedSet(ids), IDsPerStatement) {
		r.filters = append(r.filters, link+" in "+rt.store.SQL.List(chunk))
	}
	return r
}
