package warehousetest

import (
	"reflect"
	"slices"
	"strings"
)

// spellings checks that none is missing, and those that only pushes use.
func spellings(f *fixture) {
	optional := []string{"Begin", "AddToTally", "FloatStandIn"}
	q := f.store.SQL
	for field, value := range reflect.ValueOf(q).Fields() {
		if value.IsZero() && !slices.Contains(optional, field.Name) && field.Type.Kind() != reflect.Bool {
			f.Errorf("SQL.%s is not set", field.Name)
		}
	}
	items := []string{
		"length(" + q.LastingHash("'a'") + ") >= 40", q.Contains("'abc'", "'b'"),
		q.CastOrNull("min('x')", "bigint"), q.ByteLength("'abc'"),
		q.Concat(append(slices.Repeat([]string{q.Nullable("")}, 200), "'a'")),
	}
	f.want("select "+strings.Join(items, ", "), "true|true|null|3|a")
}
