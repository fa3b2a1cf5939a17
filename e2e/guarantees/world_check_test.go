package guarantees

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"sf2dbt/internal/fakeorg"
	"sf2dbt/internal/testrig/project"
)

const fullCheckEvery = 7 * 24 * time.Hour

// A finder is what has to notice a change that moved no stamp.
type finder int

const (
	nextReconcile finder = iota
	deleteLog            // or the next reconcile, whichever comes first
	fullCheck
)

// A silence is a record, a field or one cell that need not be right until its finder has looked.
type silence struct {
	foundBy           finder
	object, id, field string
	at                time.Time
}

func (w *world) quietly(foundBy finder, object, id, field string) {
	w.silence = append(w.silence, silence{foundBy, object, id, field, w.org.Now()})
}

func (s silence) lasts(now time.Time, run project.Object) bool {
	switch s.foundBy {
	case fullCheck:
		return now.Sub(s.at) <= fullCheckEvery
	case deleteLog:
		return !run.ReconciledAt.After(s.at) && !run.SyncedAt.After(s.at)
	default:
		return !run.ReconciledAt.After(s.at)
	}
}

// check holds a run that exited 0 to the promise: all is right, but for what changed silently and is not yet due.
func (w *world) check(outcome project.Outcome) {
	w.T.Helper()
	tally.checked.Add(1)
	w.lastGreen = outcome
	defer w.Connect()()
	for _, e := range w.synced() {
		run, raw := outcome.Object(e.name), w.Raw(e.name)
		if now := w.org.Now(); now.Sub(run.SyncedAt) > 10*time.Minute || now.Sub(run.ReconciledAt) > 24*time.Hour {
			w.T.Fatalf("at %s, %s was synced at %s and reconciled at %s", now, e.name, run.SyncedAt, run.ReconciledAt)
		}
		w.compare("the raw table", e, w.expected(e), w.Newest(raw))
		w.checkVersions(e)
		w.checkNames(e)
	}
}

// checkVersions looks for versions that are stored twice, and for what may not be stored at all.
func (w *world) checkVersions(e *objectEntry) {
	w.T.Helper()
	secretsEnd := "9999-01-01"
	if w.excludes(e) {
		secretsEnd = e.secretsEnd.UTC().Format("2006-01-02 15:04:05.000000")
	}
	versions := w.Query(`select _id, _load_id, _deleted::varchar, %s, (_load_time >= '%s')::varchar, _reason
from %s order by _id, _load_id`, w.Dialect.Pick("record::varchar", "to_json(record)"), secretsEnd, w.Raw(e.name))
	for i, version := range versions {
		record, late := version[3], version[4] == "true"
		follows := i > 0 && version[0] == versions[i-1][0]
		switch {
		case follows && version[1] == versions[i-1][1]:
			w.T.Fatalf("one load of %s holds a record twice: %v", e.name, version)
		// A tick may have undone one that is removed by now, when the clock was turned back over midnight.
		case follows && !w.twins && version[5] != "tick" && slices.Equal(version[2:4], versions[i-1][2:4]):
			w.T.Fatalf("%s stores a version that changes nothing: %v", e.name, version)
		case late && strings.Contains(record, secretField):
			w.T.Fatalf("%s stores an excluded field: %v", e.name, version)
		case strings.Contains(record, fakeorg.OrgID[:15]+"!"):
			w.T.Fatalf("%s stores an access token: %v", e.name, version)
		}
	}
}

// checkNames wants a model and each of its columns to keep its name, unless the config renames it.
func (w *world) checkNames(e *objectEntry) {
	w.T.Helper()
	model := w.Model("salesforce", e.name)
	names := map[string]string{"its model": model.Name}
	if e.history {
		names["its history model"] = model.HistoryName
	}
	for _, c := range model.Columns {
		if c.Name != "Name" {
			names[c.Name] = c.Alias
		} else if want := cmp.Or(e.nameColumn, "name"); c.Alias != want {
			w.T.Fatalf("%s.Name has the column %s, not %s", e.name, c.Alias, want)
		}
	}
	for thing, was := range e.names {
		if now, ok := names[thing]; ok && now != was {
			w.T.Fatalf("%s: the name of %s was %s and is now %s", e.name, thing, was, now)
		}
	}
	e.names = names
}

// checkModels holds what dbt built to the org as it was at the last green run, and still is.
func (w *world) checkModels() {
	w.T.Helper()
	defer w.Connect()()
	for _, e := range w.synced() {
		model := w.Model("salesforce", e.name)
		w.compare(model.Name, e, model.Of(w.expected(e)), w.Built(model))
		tables := []string{model.Name}
		if e.history {
			tables = append(tables, model.HistoryName)
			w.Holds("0", `select count(*) from main.%s as history full join %s as versions
on history._id = versions._id and history._load_id = versions._load_id
where history._id is null and is_version or versions._id is null`, model.HistoryName, w.storedVersions(e.name))
		}
		if e.hard {
			w.Holds("0", "select count(*) from main.%s where is_deleted", model.Name)
		}
		if w.excludes(e) {
			w.Holds("", `select table_name from information_schema.columns
where lower(column_name) like 'secret%%' and lower(table_name) in ('%s')`, strings.Join(tables, "', '"))
		}
	}
}

// expected returns the org's rows that the config asks for.
func (w *world) expected(e *objectEntry) []fakeorg.Row {
	return slices.DeleteFunc(w.org.Rows(e.name), func(row fakeorg.Row) bool {
		return row["Zone__c"] == w.region || w.erased[row["Id"]]
	})
}

func (w *world) compare(place string, e *objectEntry, want []fakeorg.Row, got map[string]fakeorg.Row) {
	w.T.Helper()
	for id := range w.erased {
		if got[id] != nil {
			w.T.Fatalf("%s of %s holds %s, which was erased", place, e.name, id)
		}
	}
	fields := slices.DeleteFunc(w.FieldNames(e.name), func(field string) bool {
		return field == sessionField || field == secretField && w.excludes(e)
	})
	if e.name == sharedIDs {
		want, got = byCode(want, got)
		fields = []string{"Name", "Code__c"}
	}
	for _, s := range w.silence {
		if s.object != e.name || !s.lasts(w.org.Now(), w.lastGreen.Object(e.name)) {
			continue
		}
		at := slices.IndexFunc(want, func(row fakeorg.Row) bool { return row["Id"] == s.id })
		switch {
		case s.id == "":
			fields = slices.DeleteFunc(fields, func(field string) bool { return field == s.field })
		case s.field == "":
			want = slices.DeleteFunc(want, func(row fakeorg.Row) bool { return row["Id"] == s.id })
			delete(got, s.id)
		case at >= 0:
			want[at][s.field] = got[s.id][s.field]
		}
	}
	if diff := project.Difference(want, got, fields); diff != "" {
		w.T.Fatalf("exit 0, and %s of %s differs (-org +warehouse):\n%s", place, e.name, diff)
	}
}

// byCode keys the rows of sharedIDs by Code__c. A second live row of one code keeps its own key, and so differs.
func byCode(want []fakeorg.Row, got map[string]fakeorg.Row) ([]fakeorg.Row, map[string]fakeorg.Row) {
	for _, row := range want {
		row["Id"] = row["Code__c"]
	}
	live := map[string]fakeorg.Row{}
	for key, row := range got {
		if row["IsDeleted"] == "true" {
			continue
		}
		if live[row["Code__c"]] == nil {
			key = row["Code__c"]
		}
		live[key] = row
	}
	return want, live
}
