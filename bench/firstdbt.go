package main

import "sf2dbt/internal/fakeorg"

func init() {
	register(scenario{
		name: "first-dbt", about: "the first dbt process beside a raw table of 10,000,000 rows × 12 fields", run: firstDBT,
	})
}

// firstDBT shows whether DuckDB rewrites a raw table that the build does not read, when dbt closes the file.
func firstDBT(b *bench) {
	org, objects := b.org(1, fakeorg.Synthetic{Rows: b.scaled(10 * millionRows), Fields: 12})
	org.DefineSynthetic(fakeorg.Synthetic{Name: "Small__c", Rows: 100, Fields: 12, Seed: b.seed})
	s := b.site(org, everyCustomObject)
	s.Write("models/own.sql", "{{ config(materialized='table') }} select range as n from range(1000)")
	without := s.after("run", "--exclude", objects[0])
	s.sf2dbt("run")
	build := func(name string, from *site, models string) contestant {
		return contestant{name: name, from: from, warm: true, run: func(s *site) sample {
			return s.dbtProcess("--select", models)
		}}
	}
	costs := b.race(build("another object's model, with no large table", without, model("Small__c")),
		build("the same beside the table", s, model("Small__c")), build("only a model of the user's", s, "own"))
	b.atMost("another object's model: memory over that with no large table", costs[1].PeakMB/costs[0].PeakMB, 1.5, "×")
	b.atMost("the user's model: the same", costs[2].PeakMB/costs[0].PeakMB, 1.5, "×")
}
