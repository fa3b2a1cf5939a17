package generator

import (
	"path"
	"slices"
)

// Only narrows the plan to the named sources, the macros and the unions, and returns how many changes that leaves out.
func (p *Plan) Only(sources []string) (leftOut int) {
	others := map[string]bool{}
	p.changes = slices.DeleteFunc(p.changes, func(c change) bool {
		var source string
		if c.new != nil {
			source = c.new.owner.source
		} else {
			source = parseFile(c.path, c.old).owner.source
		}
		if source != "" && !slices.Contains(sources, source) && path.Base(path.Dir(c.path)) != unionFolder {
			others[c.path] = true
		}
		return others[c.path]
	})
	for _, paths := range []*[]string{&p.Changed, &p.Missing, &p.Stale} {
		*paths = slices.DeleteFunc(*paths, func(name string) bool { return others[name] })
	}
	return len(others)
}
