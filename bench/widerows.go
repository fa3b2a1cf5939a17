package main

import (
	"sf2dbt/internal/fakeorg"
)

func init() {
	register(scenario{name: "wide-rows", about: "first ingest of 100,000 rows × 800 fields", run: func(b *bench) {
		b.unusualShape(fakeorg.Synthetic{Rows: b.scaled(100_000), Fields: 800})
	}})
	register(scenario{name: "wide-reconcile", about: "the reconcile of 60,000 rows × 800 fields", run: func(b *bench) {
		org, objects := b.org(1, fakeorg.Synthetic{Rows: b.scaled(60_000), Fields: 800})
		loaded := b.site(org, everyCustomObject).after("ingest")
		b.atMost("peak memory", b.race(landing(loaded, objects, "ingest", "--reconcile"))[0].PeakMB, 600, " MB")
	}})
}
