package push

import (
	"testing"

	"sf2dbt/internal/fakeorg"
	"sf2dbt/internal/testrig/project"
)

const insertBy = "action: insert, fields: {name: Name}, key: "

func TestARenamedAndRekeyedInsertLearnsTheOutcomeOfItsOpenJob(t *testing.T) {
	onEach(t, func(_ *testing.T, f *fixture) {
		f.values("k, other, name", "'1', 'x1', 'a'", "'2', 'x2', 'b'")
		f.define("first", insertBy+"k")
		f.rejecting("b", "DUPLICATES_DETECTED", 1)
		f.killAt("GET", "jobs/ingest")
		f.define("second", insertBy+"other")
		f.Exits(2, "push").Says("1 of its 2 new rows")
		f.Run("push", f.name, "--assume", "inserted")
		f.leads("a;b", "Name")
	})
}

func TestARenamedInsertThatReturnsToAnEarlierKeyKnowsItsRows(t *testing.T) {
	t.Parallel()
	f := newFixture(t, project.DuckDB)
	const stays, away = "'1', 'x1', 'a'", "'2', 'x2', 'b'"
	f.values("k, other, name", stays, away)
	f.define("first", insertBy+"k")
	f.Run("push")
	f.values("k, other, name", stays)
	f.define("first", insertBy+"other")
	f.Run("push", f.name, "--assume", "inserted")

	f.values("k, other, name", stays, "'2', 'x2', 'edited'")
	f.define("second", insertBy+"k")
	f.Exits(2, "push").Says("2 of its 2 new rows")
	f.Run("push", f.name, "--assume", "inserted")
	f.leads("a;b", "Name")
}

func TestARenamedInsertFromAnotherSourceKnowsTheRowsOfAnEarlierKey(t *testing.T) {
	t.Parallel()
	f := newFixture(t, project.DuckDB)
	f.values("k, other, name", "'1', 'x1', 'a'", "'2', 'x2', 'b'")
	f.define("first", insertBy+"k")
	f.Run("push")
	f.values("k, other, name", "'1', 'x1', 'a'")
	f.define("first", insertBy+"other")
	f.Run("push", f.name, "--assume", "inserted")

	f.Write("rows.csv", "k,other,name\n1,x1,a\n2,x2,edited\n3,x3,c\n")
	f.define("second", insertBy+"other, file: rows.csv")
	f.Exits(2, "push").Says("2 of its 3 new rows")
	f.Run("push", f.name, "--assume", "inserted")
	f.leads("a;b;c", "Name")
}

func TestAdoptedKeysOutliveARunThatStopsAndANewKeyColumn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, project.DuckDB)
	f.Org.ChangeObject("Lead", func(lead *fakeorg.Object) { lead.NoBulk = true })
	f.values("k, other, name", "'1', 'x1', 'a'")
	f.define("first", insertBy+"k")
	f.Run("push")
	f.values("k, other, name", "'1', 'x1', 'a'", "'2', 'x2', 'b'")
	f.Org.Inject(fakeorg.Fault{Kind: fakeorg.LostReply, Method: "POST", Match: "composite/sobjects"})
	f.Exits(1, "push")

	f.Write("rows.csv", "k,other,name\n1,x1,edited\n2,x2,changed\n")
	f.define("second", insertBy+"k, file: rows.csv")
	f.Exits(1, "push", f.name, "--assume", "inserted").Says("its answer was lost")
	f.define("second", insertBy+"other, file: rows.csv")
	f.Exits(2, "push", f.name, "--assume", "inserted").Says("2 of its 2 new rows")
	f.Run("push", f.name, "--assume", "inserted")
	f.leads("a;b", "Name")
}

func TestANewKeyThatEqualsAnOldOneIsNotTakenAsInserted(t *testing.T) {
	onEach(t, func(_ *testing.T, f *fixture) {
		const columns = "k, other, name"
		f.values(columns, "1, 10, 'a'", "2, 20, 'b'", "3, 3, 'c'", "4, 40, 'd'")
		f.define("leads", insertBy+"k")
		f.push(0, counts{Succeeded: 4})

		// e has b's old key, and c has the same key in both columns.
		f.values(columns, "1, 10, 'a'", "3, 3, 'c'", "5, 2, 'e'")
		f.define("leads", insertBy+"other")
		f.push(2, counts{Unchanged: 1}).Says("1 of its 2 new rows were inserted when another column was the key")
		f.push(0, counts{Unchanged: 2, Succeeded: 1}, "--assume", "inserted")

		// f has a's old key, and c's old key no longer matters.
		f.values(columns, "1, 10, 'a'", "9, 3, 'c'", "5, 2, 'e'", "6, 1, 'f'")
		f.push(0, counts{Unchanged: 3, Succeeded: 1})
		f.push(0, counts{Unchanged: 4})

		// b is still known by its old key.
		f.values(columns, "2, 20, 'b'")
		f.push(2, counts{}).Says("1 of its 1 new rows were inserted when another column was the key")

		// d was away all the while, and is known when the first key is back.
		f.values(columns, "4, 40, 'd'")
		f.define("leads", insertBy+"k")
		f.push(0, counts{Unchanged: 1})
		f.leads("a;b;c;d;e;f", "Name")
	})
}

func TestARenamedKeyColumnKeepsItsRowsWhenItsOldNameIsReused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, project.DuckDB)
	f.values("k, name", "1, 'a'")
	f.define("leads", insertBy+"k")
	f.push(0, counts{Succeeded: 1})
	f.values("renamed, name", "1, 'a'")
	f.define("leads", insertBy+"renamed")
	f.push(0, counts{Unchanged: 1})
	f.values("renamed, k, name", "1, 7, 'edited'")
	f.push(0, counts{Unchanged: 1})
}
