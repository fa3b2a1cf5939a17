package main

import (
	"sf2dbt/internal/fakeorg"
)

func init() {
	register(scenario{name: "many-rows", about: "first ingest of 10,000,000 rows", run: func(b *bench) {
		b.unusualShape(fakeorg.Synthetic{Rows: b.scaled(10 * millionRows), Fields: 50})
	}})
}
