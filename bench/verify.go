package main

func init() {
	register(scenario{name: "verify", about: "verify of 1,000,000 rows, beside their first load", run: func(b *bench) {
		empty, objects := b.bigObject(b.scaled(millionRows))
		verify := command(empty.after("run"), "verify")
		verify.rows = empty.rows(objects)
		costs := b.race(landing(empty, objects, "ingest").named("first load"), verify)
		b.atMost("time over the first load's", costs[1].Wall/costs[0].Wall, 1.5, "×")
	}})
}
