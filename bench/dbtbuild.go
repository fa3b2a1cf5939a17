package main

func init() {
	register(scenario{name: "dbt", headline: 2, about: "first run of 1,000,000 rows × 50 fields and then dbt build, beside the script", run: dbtBuild})
}

func dbtBuild(b *bench) {
	s, objects := b.bigObject(b.scaled(millionRows))
	loaded := s.after("run") // which also has the org make its pages
	run := landing(s, objects, "run")
	run.warm = true
	costs := b.race(run, building(loaded, objects), script(s, objects))
	b.atMost("time of both over the script's", (costs[0].Wall+costs[1].Wall)/costs[2].Wall, 1.5, "×")
}
