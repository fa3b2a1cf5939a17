package warehouse

import (
	"slices"
	"strings"
	"testing"
)

func TestValueListsSpellASharedValueOnce(t *testing.T) {
	got := ValueLists([]string{"a", "b", "c"}, [][]string{{"1", "'x'", "2"}, {"1", "'x'", "3"}})
	want := []string{"(select t.a, 'x' as b, t.c from (values (1, 2), (1, 3)) as t (a, c)) as v"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestValueListsKeepEachRowOnceAndFitInStatements(t *testing.T) {
	var rows [][]string
	for i := range int64(25) {
		rows = append(rows, []string{"key" + Number(i) + "_", strings.Repeat(Number(i%10), MaxStatement/11)})
	}
	lists := ValueLists([]string{"a", "b"}, rows)
	if len(lists) != 3 || slices.ContainsFunc(lists, func(list string) bool { return len(list) > MaxStatement }) {
		t.Errorf("%d lists, or one that is too long", len(lists))
	}
	all := strings.Join(lists, "")
	for _, row := range rows {
		if n := strings.Count(all, "("+row[0]+", "+row[1]+")"); n != 1 {
			t.Errorf("%s comes %d times", row[0], n)
		}
	}
	if lists := ValueLists([]string{"a"}, nil); lists != nil {
		t.Errorf("no rows gave %q", lists)
	}
}
