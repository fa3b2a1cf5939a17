package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"sf2dbt/internal/fakeorg"
	"sf2dbt/internal/testrig"
)

// These use shapes that no other scenario has, so that tuning to those does not flatter them.
func init() {
	register(scenario{
		name: "full-check", about: "the full check, and a hashed first load, of 20,000 and 200,000 rows × 130 fields",
		run: fullCheck,
	})
	register(scenario{
		name: "push-enforce", about: "a push that is held against the org, of 30,000 and 300,000 rows", run: pushEnforce,
	})
	register(scenario{
		name: "field-history", about: "run and dbt build with field history, of 10,000 and 100,000 records",
		run: fieldHistory,
	})
	register(scenario{name: "many-models", about: "build with 15 and 150 objects × 25 fields", run: manyModels})
}

func fullCheck(b *bench) {
	b.growth(20_000, "rows", func(rows int) []contestant {
		org, objects := b.org(1, fakeorg.Synthetic{Rows: rows, Fields: 130})
		empty := b.site(org, everyCustomObject)
		loaded, protected := empty.after("ingest"), empty.clone()
		protected.configure(everyCustomObject + "\nhash_key: " + strings.Repeat("k", 32) +
			"\ndefaults: {hash_fields: ['type:email']}")
		// Only a full check finds this change.
		changed := org.IDAt(objects[0], rows/2)
		org.SilentUpdate(objects[0], changed, fakeorg.Row{"Name": "Silent"})
		empty.edited[objects[0]] = []string{changed}
		org.Advance(8 * 24 * time.Hour)
		return []contestant{
			landing(loaded, objects, "ingest").named("sf2dbt ingest, eight days later"),
			command(protected, "ingest").named("sf2dbt ingest, every email hashed"),
		}
	})
}

func pushEnforce(b *bench) {
	b.growth(30_000, "rows", func(rows int) []contestant {
		s := b.scores(rows)
		s.configure("push: [{name: scores, relation: main.scores, object: Lead, fields: auto, enforce: true, " +
			"org_id: " + fakeorg.OrgID + "}]")
		// The org discards what it is sent, so every row differs again.
		return []contestant{sending(command(s.after("push"), "push"), rows)}
	})
}

func fieldHistory(b *bench) {
	const object, table, edits = "Deal__c", "stg_salesforce_deal_c_history", 3
	b.growth(10_000, "records", func(records int) []contestant {
		org := fakeorg.New()
		org.Define(fakeorg.Object{Name: object, Fields: []fakeorg.Field{
			{Name: "Name", Tracked: true}, {Name: "Seats__c", Type: "double", Tracked: true}, {Name: "Note__c"},
		}})
		ids := org.Fill(object, records, b.seed)
		for edit := range edits {
			org.Advance(time.Hour)
			for _, id := range ids {
				org.Update(object, id, fakeorg.Row{"Seats__c": strconv.Itoa(edit)})
			}
		}
		empty := b.site(org, "objects: [{name: "+object+", field_history: true}]")
		synced := empty.after("run")
		built := synced.clone()
		built.dbt()
		org.Advance(time.Hour)
		org.Update(object, ids[0], fakeorg.Row{"Seats__c": "1"})
		built.sf2dbt("run")
		versions := func(from *site, name string, want int) contestant {
			c := building(from, []string{object}, "--select", "+"+table).named("%s", name)
			c.check = func(s *site) error { return s.holds(want, table+" where seats_c = 1") }
			return c
		}
		return []contestant{
			command(empty, "run"),
			versions(synced, "the history model", records), versions(built, "the same after one edit", records+1),
		}
	})
}

func manyModels(b *bench) {
	b.growth(15, "objects", func(count int) []contestant {
		s, objects := b.manyObjects(count, 25)
		s.configure(fmt.Sprintf("%s\ndbt: {command: %q}", everyCustomObject, testrig.Tool(b, "dbt")))
		s.sf2dbt("build")
		current := s.clone()
		s.Org.Advance(time.Hour)
		s.edit(objects[:1], 1)
		current.sf2dbt("build")
		one := offline(s, "build").named("sf2dbt build, one object changed")
		one.check = func(s *site) error { return s.checkTyped(objects[:1], model) }
		return []contestant{one, offline(current, "build").named("sf2dbt build, no change")}
	})
}
