package main

import "sf2dbt/generator"

// narrowToOrgs leaves the files of the orgs that --org does not pick as they are.
func (a *app) narrowToOrgs(plan *generator.Plan) {
	if len(a.orgs) == 0 {
		return
	}
	var names []string
	for _, source := range a.sources {
		names = append(names, source.Name)
	}
	if left := plan.Only(names); left > 0 {
		a.note("--org leaves out changes to %s of other orgs, which the union models may need; sf2dbt generate makes them", counted(left, "generated file"))
	}
}
