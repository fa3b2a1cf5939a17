package main

import (
	"fmt"

	"sf2dbt/internal/fakeorg"
)

// millionRows is the size that the other figures are held against.
const millionRows = 1_000_000

// org returns an org of synthetic objects that have the same shape, and their names.
func (b *bench) org(objects int, shape fakeorg.Synthetic) (*fakeorg.Org, []string) {
	org, names := fakeorg.New(), make([]string, objects)
	for i := range names {
		names[i] = fmt.Sprintf("Deal%04d__c", i+1)
		shape.Name, shape.Seed = names[i], b.seed+int64(i)
		org.DefineSynthetic(shape)
	}
	return org, names
}

// everyCustomObject is the config that most scenarios need.
const everyCustomObject = `objects: ["*__c"]`

// bigObject returns a new project, and an org with one object of 50 fields.
func (b *bench) bigObject(rows int) (*site, []string) {
	org, objects := b.org(1, fakeorg.Synthetic{Rows: rows, Fields: 50})
	return b.site(org, everyCustomObject), objects
}

// manyObjects returns a new project, and an org of small objects.
func (b *bench) manyObjects(count, fields int) (*site, []string) {
	org, objects := b.org(count, fakeorg.Synthetic{Rows: b.scaled(1000), Fields: fields})
	return b.site(org, everyCustomObject), objects
}

// after returns a copy in which a command has run.
func (s *site) after(args ...string) *site {
	copied := s.clone()
	copied.sf2dbt(args...)
	return copied
}

// twoVersions returns a project that has stored each record of a big object twice.
func (b *bench) twoVersions(rows int, settings string) (*site, []string) {
	s, objects := b.bigObject(rows)
	s.configure(settings)
	s.sf2dbt("run")
	s.Org.AddField(objects[0], fakeorg.Field{Name: "Tier__c"}, "Gold", "Silver")
	s.sf2dbt("run")
	b.must(s.holds(2*rows, s.Raw(objects[0])))
	return s, objects
}

// edit changes n rows of the synthetic objects, spread evenly over them. The checks look at each of these.
func (s *site) edit(objects []string, n int) {
	for i := range n {
		object, rows := objects[i*len(objects)/n], s.Org.Count(objects[0])
		id := s.Org.IDAt(object, i*rows/n)
		s.edited[object] = append(s.edited[object], id)
		s.Org.Update(object, id, fakeorg.Row{"Name": fmt.Sprintf(`Zoë's "edit" %d`, len(s.edited[object]))})
	}
}
