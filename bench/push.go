package main

import (
	"fmt"

	"sf2dbt/internal/fakeorg"
)

func init() {
	register(scenario{name: "push", about: "update 1,000,000 records × 7 fields, beside scripts on simple-salesforce's Bulk 2.0 client", run: pushRows})
}

// scores returns a project with a table to push, and an org that only counts what it is sent.
func (b *bench) scores(rows int) *site {
	org := fakeorg.New()
	org.Define(fakeorg.Object{Name: "Lead", Fields: []fakeorg.Field{
		{Name: "Score__c", Type: "double", Precision: 18, Scale: 2}, {Name: "Tier__c", Type: "picklist"}, {Name: "Why__c"},
		{Name: "Hot__c", Type: "boolean"}, {Name: "Due__c", Type: "date"}, {Name: "Seen__c", Type: "datetime"},
	}})
	org.Configure(func(s *fakeorg.Settings) { s.DiscardWrites = true })
	s := b.site(org, "push: [{name: scores, relation: main.scores, object: Lead, fields: auto, org_id: "+fakeorg.OrgID+"}]")
	s.Query(`create table main.scores as select '00Q' || lpad(i::varchar, 12, '0') || 'EAA' as "Id",
(r %% 10000000 / 100)::decimal(18, 2) as "Score__c", ['Gold', 'Silver', 'Bronze'][r %% 3 + 1] as "Tier__c",
case when r %% 10 > 0 then 'Opened ' || r %% 97 || ' emails, visited ' || r %% 1009 || ' pages' end as "Why__c", r %% 7 = 0 as "Hot__c",
date '2026-01-01' + (r %% 365)::int as "Due__c", timestamp '2026-01-01' + to_seconds(r %% 30000000) as "Seen__c"
from (select i, (hash(i + %d) >> 1)::bigint as r from range(%d) as t (i))`, b.seed, rows)
	return s
}

func sending(c contestant, rows int) contestant {
	c.rows, c.warm = rows, true
	c.check = func(s *site) error {
		if written := s.Org.Stats().RowsWritten; written != rows {
			return fmt.Errorf("the org got %d rows, not %d", written, rows)
		}
		return nil
	}
	return c
}

func pushRows(b *bench) {
	rows := b.scaled(1_000_000)
	s, larger := b.scores(rows), b.scores(3*rows)
	peer := func(name, way string) contestant {
		return sending(contestant{name: name, from: s, run: func(s *site) sample {
			return s.python("bench/push_peer.py", way, warehouseFile, "scores", s.url, s.Org.NewSession(), "Lead")
		}}, rows)
	}
	pushed := s.clone()
	pushed.sf2dbt("push")
	costs := b.race(sending(command(s, "push"), rows), peer("the script", "records"), peer("the script, DuckDB writing its CSV", "csv"),
		sending(command(pushed, "push").named("sf2dbt push, nothing changed"), 0), sending(command(larger, "push").named("sf2dbt push, 3× the rows"), 3*rows))
	b.atMost("CPU time over the script's", costs[0].CPU/costs[1].CPU, 0.5, "×")
	b.atMost("CPU time over that of the script with DuckDB's CSV", costs[0].CPU/costs[2].CPU, 0.5, "×")
	b.atMost("peak memory for 3× the rows", costs[4].PeakMB, 600, " MB")
}
