package main

import (
	"sf2dbt/internal/fakeorg"
)

func init() {
	register(scenario{name: "wide-rows", about: "first ingest of 100,000 rows × 800 fields", run: func(b *bench) {
		b.unusualShape(fakeorg.Synthetic{Rows: b.scaled(100_000), Fields: 800})
	}})
}
