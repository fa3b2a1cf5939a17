package main

func init() {
	register(scenario{name: "status", about: "status of 50 and of 500 objects", run: func(b *bench) {
		b.growth(50, "objects", func(count int) []contestant {
			s, _ := b.manyObjects(count, 60)
			s.sf2dbt("run")
			return []contestant{offline(s, "status")}
		})
	}})
}
