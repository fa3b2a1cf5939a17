package main

func init() {
	register(scenario{name: "many-objects", about: "the everyday run with 50 and with 500 objects", run: func(b *bench) {
		rises := b.growth(50, "objects", func(count int) []contestant {
			runs, _ := b.laterRuns(count)
			return runs
		})
		for _, r := range rises {
			b.atMost(r.name+": growth of API calls", r.large.calls/r.usual.calls, 10, "×")
		}
	}})
}
