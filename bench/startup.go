package main

import (
	"sf2dbt/internal/fakeorg"
)

func init() {
	register(scenario{name: "start-up", about: "--help, and generate --check on six objects", run: func(b *bench) {
		s := b.site(fakeorg.NewDemo(b.seed), "objects: [Account, Contact, Opportunity, Case, Lead, Invoice__c]")
		s.sf2dbt("run")
		contestants := []contestant{offline(s, "--help"), offline(s, "generate", "--check")}
		for i, cost := range b.race(contestants...) {
			b.atMost(contestants[i].name, cost.Wall*1000, 100, " ms")
		}
	}})
}
