package duckdb_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"sf2dbt/internal/testrig"
	"sf2dbt/internal/warehouse"
	"sf2dbt/internal/warehouse/duckdb"
)

const object = "Order"

// filled returns a leased object with the smallest row groups, and the rows of a query in its table.
func filled(t *testing.T, query string) (*warehouse.Store, *warehouse.State) {
	ctx, objects := t.Context(), []string{object}
	store := warehouse.NewDatabase(open(t, duckdb.Options{Fields: 800}), t.TempDir()).Store(warehouse.Place{Schema: "raw"})
	must(t, store.Prepare(ctx, objects))
	states, err := store.Leases.Take(ctx, objects)
	must(t, err)
	must(t, store.DB.ExecAll(ctx, "insert into "+store.Table(object)+" (record, _id, _load_id, _load_time) "+query))
	return store, new(states[object])
}

// groupedRows are row groups whose second row has the field, and supersedes the first.
const groupedRows = `select if(n %% %[1]d = 1, '{"Secret":1}', '{}'), if(n %% %[1]d = 0, n + 1, n),
  n %% %[1]d, '2020-01-01'
from range(%d) as r (n)`

func TestRemovesRowsFromManyRowGroups(t *testing.T) {
	testrig.Slow(t)
	const groups, groupRows = 700, 2048
	var ids []string
	for group := range groups {
		ids = append(ids, strconv.Itoa(group*groupRows+1))
	}
	for name, removal := range map[string]func(warehouse.Retention) warehouse.Removal{
		"erasure":    func(r warehouse.Retention) warehouse.Removal { return r.Erasure(ids) },
		"fields":     func(r warehouse.Retention) warehouse.Removal { return r.Holding([]string{"Secret"}) },
		"superseded": func(r warehouse.Retention) warehouse.Removal { return r.Superseded(object, time.Now()) },
	} {
		t.Run(name, func(t *testing.T) {
			store, state := filled(t, fmt.Sprintf(groupedRows, groupRows, groups*groupRows))
			r := removal(store.Retention)
			want, err := store.Retention.Count(t.Context(), object, r)
			must(t, err)
			removed, err := store.Retention.Remove(t.Context(), state, r)
			if err != nil || removed != want || want < groups {
				t.Fatalf("removed %d of %d: %v", removed, want, err)
			}
			if left, err := store.Retention.Count(t.Context(), object, r); left != 0 || err != nil {
				t.Errorf("%d are left: %v", left, err)
			}
		})
	}
}

func TestKeepsARecordWhoseFieldCannotBeTakenOut(t *testing.T) {
	store, state := filled(t, `values ('{"A":1, "Secret":2}', 'a', 1, null), ('{"Secret":2}', 'b', 1, null)`)
	_, err := store.Retention.Remove(t.Context(), state, store.Retention.Holding([]string{"Secret"}))
	if err == nil || !strings.Contains(err.Error(), "nothing was removed") {
		t.Errorf("got %v", err)
	}
	query := "select _id || (record ->> 'Secret') from " + store.Table(object) + " order by 1"
	left, err := warehouse.Values[string](t.Context(), store.DB.Runner, query)
	if err != nil || !slices.Equal(left, []string{"a2", "b2"}) {
		t.Errorf("left %v: %v", left, err)
	}
}
