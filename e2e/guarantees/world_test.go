package guarantees

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"sf2dbt/internal/dialect"
	"sf2dbt/internal/fakeorg"
	"sf2dbt/internal/testrig/project"
)

// A world is an org that changes at random, with a note of what changed without a signal.
type world struct {
	*project.Project
	org     *fakeorg.Org
	random  *rand.Rand
	story   []string
	region  string   // Contacts of this region are filtered out
	extras  []string // Account's fields that come and go
	hidden  []string
	serial  int
	unseen  int // rows that vanished unexplained
	silence []silence
	// refiltered means that the filter has changed and no run has finished since.
	refiltered bool
}

// A silence is a record or a field that need not be right before the object's next reconcile.
type silence struct {
	object, id, field string
	at                time.Time
	// logged ones are in the delete log, so they must also be right as of synced_at.
	logged bool
}

var keyedObjects = []string{"Account", "Contact", "Line__c", "Setting__mdt"}

func newWorld(t *testing.T, d dialect.Dialect, seed uint64) *world {
	w := &world{org: fakeorg.New(), random: rand.New(rand.NewPCG(seed, 0)), region: "North"}
	w.org.Configure(func(s *fakeorg.Settings) {
		// Pages this small send reads of a few dozen rows through Bulk.
		s.PageSize, s.ChunkRows = choose(w, 2, 7, 2000), choose(w, 3, 11)
		s.ResultPages = choose(w, fakeorg.LiveShape, fakeorg.DocumentedShape, fakeorg.NoResultPages)
		s.TimeZone = choose(w, "UTC", "America/Los_Angeles", "Asia/Kolkata")
		s.DeleteLogLag, s.RefuseDeleteLogGap = choose(w, 0, 3*time.Minute), w.chance(2)
	})
	w.org.SetGlobal("$Setup.Rates__c.Tax__c", "1")
	w.org.Define(
		fakeorg.Object{Name: "Region__c", Fields: []fakeorg.Field{{Name: "Name"}}},
		fakeorg.Object{Name: "Account", Mergeable: true, Fields: []fakeorg.Field{
			{Name: "Name"}, {Name: "Amount__c", Type: "currency", Precision: 18, Scale: 2}, {Name: "Score__c"},
			{Name: "Region__c", ReferenceTo: []string{"Region__c"}},
			{Name: "Label__c", Formula: `Name & "/" & Region__r.Name`},
			{Name: "Tax__c", Type: "double", Formula: "$Setup.Rates__c.Tax__c * 2"},
		}},
		fakeorg.Object{Name: "Contact", NoBulk: w.chance(4), Fields: []fakeorg.Field{
			{Name: "Name"}, {Name: "Zone__c", Type: "picklist", Picklist: []string{"North", "South", "East"}},
			{Name: "AccountId", ReferenceTo: []string{"Account"}},
			{Name: "Account_Label__c", Formula: "Account.Label__c"},
			{Name: "Today__c", Type: "date", Formula: "TODAY()"},
		}},
		fakeorg.Object{Name: "Line__c", UnloggedDeletes: true, Fields: []fakeorg.Field{{Name: "Name"}}},
		fakeorg.Object{Name: "Setting__mdt", Stamp: fakeorg.NoStamp, NoIsDeleted: true, NotReplicateable: true, Fields: []fakeorg.Field{{Name: "Name"}}},
	)
	for _, object := range append([]string{"Region__c"}, keyedObjects...) {
		w.org.Fill(object, 15+w.random.IntN(30), w.random.Int64())
	}
	w.Project = project.New(t, d, w.org, w.settings())
	t.Cleanup(func() {
		if t.Failed() {
			for _, line := range w.story {
				t.Log(line)
			}
		}
	})
	return w
}

// settings leaves Region__c out, so that formulas read a parent which is not synced.
func (w *world) settings() string {
	return fmt.Sprintf(`objects:
  - {name: Account, refresh_fields: [Score__c], removed_fields: ignore}
  - {name: Contact, where: "Zone__c != '%s'", deletes: hard}
  - Line__c
  - Setting__mdt`, w.region)
}

func choose[T any](w *world, options ...T) T { return options[w.random.IntN(len(options))] }

func (w *world) chance(oneIn int) bool { return w.random.IntN(oneIn) == 0 }

func (w *world) tell(format string, args ...any) {
	w.story = append(w.story, w.org.Now().Format("01-02 15:04:05 ")+fmt.Sprintf(format, args...))
}

// text repeats often, so that records return to values that they had before.
func (w *world) text() string {
	return choose(w, "a", "b", "", "NA", "é\r\n\"q\"", strconv.Itoa(w.random.IntN(1000)))
}

func (w *world) quietly(object, id, field string) {
	w.silence = append(w.silence, silence{object: object, id: id, field: field, at: w.org.Now()})
}

// orphan notes the Contacts whose lookup Salesforce clears or restores without a stamp.
func (w *world) orphan(change func()) {
	before := w.org.Rows("Contact")
	change()
	for _, row := range before {
		if after := w.org.Row("Contact", row["Id"]); after["AccountId"] != row["AccountId"] {
			w.quietly("Contact", row["Id"], "")
		}
	}
}

// changeRows makes one random change to the org's records.
func (w *world) changeRows() {
	object := choose(w, "Account", "Account", "Contact", "Contact", "Line__c", "Setting__mdt")
	ids := w.org.IDs(object)
	if len(ids) < 8 {
		w.org.Fill(object, 1, w.random.Int64())
		w.quietly(object, w.org.IDs(object)[len(ids)], "")
		return
	}
	id := choose(w, ids[:choose(w, 3, len(ids))]...)
	stamped := object != "Setting__mdt"
	row := fakeorg.Row{"Name": w.text()}
	if object == "Contact" && w.chance(2) {
		row = fakeorg.Row{"Zone__c": choose(w, "North", "South", "East"), "AccountId": choose(w, w.org.IDs("Account")...)}
	}
	kind := choose(w, "insert", "update", "update", "update", "mass update", "late", "very late", "delete", "undelete", "purge", "vanish", "merge", "parent", "silent", "global")
	w.tell("%s %s %s %q", kind, object, id, row)
	switch {
	case kind == "insert":
		w.org.Insert(object, row)
	case kind == "mass update":
		for _, id := range ids {
			w.org.Update(object, id, fakeorg.Row{"Name": w.text()})
		}
	case kind == "late" && stamped:
		w.org.UpdateAt(object, id, row, w.org.Now().Add(-time.Duration(w.random.IntN(600))*time.Second))
	case kind == "very late" && stamped:
		w.quietly(object, w.org.InsertAt(object, row, w.org.Now().Add(-72*time.Hour)), "")
	case kind == "delete" && object != "Line__c":
		w.orphan(func() { w.org.Delete(object, id) })
	case kind == "purge" && object != "Line__c":
		w.orphan(func() { w.org.Purge(object, id) })
		w.silence = append(w.silence, silence{object: object, id: id, at: w.org.Now(), logged: true})
	case kind == "undelete":
		for _, row := range w.org.Rows(object) {
			if row["IsDeleted"] == "true" && row["MasterRecordId"] == "" {
				w.orphan(func() { w.org.Undelete(object, row["Id"]) })
				break
			}
		}
	case kind == "vanish" && object != "Account" && w.unseen < 4:
		w.unseen++
		w.org.Vanish(object, id)
		w.quietly(object, id, "")
	case kind == "merge" && object == "Account" && id != ids[4]:
		w.orphan(func() { w.org.Merge(object, ids[4], id) })
	case kind == "parent":
		w.org.Update("Region__c", choose(w, w.org.IDs("Region__c")...), fakeorg.Row{"Name": w.text()})
	case kind == "silent" && object == "Account":
		w.org.SilentUpdate(object, id, fakeorg.Row{"Score__c": w.text()})
		w.quietly(object, id, "")
	case kind == "global":
		w.org.SetGlobal("$Setup.Rates__c.Tax__c", strconv.Itoa(w.random.IntN(3)))
		w.quietly("Account", "", "Tax__c")
	default:
		w.org.Update(object, id, row)
	}
}

var drifts = []string{"add", "hide", "show", "retype", "formula", "remove", "filter"}

// drift makes one kind of change to the schema or the filter.
func (w *world) drift(kind string) {
	if len(w.extras) == 0 && kind != "show" && kind != "formula" && kind != "filter" || kind == "show" && len(w.hidden) == 0 {
		kind = "add"
	}
	w.tell("drift: %s %v", kind, w.extras)
	switch kind {
	case "add":
		w.serial++
		name := fmt.Sprintf("Extra%d__c", w.serial)
		w.org.AddField("Account", fakeorg.Field{Name: name}, "12", "", "abc", "0.5")
		w.extras = append(w.extras, name)
	case "hide":
		w.org.HideField("Account", w.extras[0])
		w.hidden, w.extras = append(w.hidden, w.extras[0]), w.extras[1:]
	case "show":
		w.org.ShowField("Account", w.hidden[0])
		w.extras, w.hidden = append(w.extras, w.hidden[0]), w.hidden[1:]
	case "retype":
		w.org.RetypeField("Account", w.extras[0], "double")
	case "formula":
		w.serial++
		w.org.SetFormula("Account", "Label__c", fmt.Sprintf(`Name & "%d" & Region__r.Name`, w.serial))
	case "remove":
		w.org.RemoveField("Account", w.extras[0])
		w.extras = w.extras[1:]
	case "filter":
		w.region, w.refiltered = choose(w, "North", "South", "West"), true
		w.Configure(w.settings())
	}
}

func (w *world) passTime() {
	wait := choose(w, 0, time.Second, 5*time.Minute, 20*time.Minute, 3*time.Hour, 25*time.Hour)
	if w.chance(25) {
		wait = 40 * 24 * time.Hour // past the delete log's reach
	}
	w.org.Advance(wait)
	w.tell("%s passed", wait)
	if w.chance(20) {
		w.org.TrimDeleteLog()
		w.tell("the delete log is trimmed")
	}
}

// expected returns the org's rows that the config asks for.
func (w *world) expected(object string) []fakeorg.Row {
	return slices.DeleteFunc(w.org.Rows(object), func(row fakeorg.Row) bool { return row["Zone__c"] == w.region })
}
