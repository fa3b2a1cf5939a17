package main

import "strings"

func init() {
	register(scenario{
		name: "hashing", about: "first ingest of 1,000,000 rows × 50 fields, with five of them hashed and with none",
		run: hashing,
	})
}

func hashing(b *bench) {
	s, objects := b.bigObject(b.scaled(millionRows))
	fields := []string{"Name", "Contact_Email_1__c", "Contact_Email_2__c", "Office_Phone_1__c", "Office_Phone_2__c"}
	protected := s.clone()
	protected.configure("hash_key: " + strings.Repeat("k", 32) +
		"\nobjects: [{name: " + objects[0] + ", hash_fields: [" + strings.Join(fields, ", ") + "]}]")
	hashed := command(protected, "ingest").named("sf2dbt ingest, five fields hashed")
	hashed.rows = s.rows(objects)
	hashed.check = func(s *site) error {
		return s.holds(hashed.rows, s.Raw(objects[0])+" where regexp_full_match(record->>'Name', '[A-Za-z0-9+/]{43}=')")
	}
	costs := b.race(hashed, landing(s, objects, "ingest"))
	b.atMost("time over a plain load's", costs[0].Wall/costs[1].Wall, 1.15, "×")
	b.atMost("CPU time over a plain load's", costs[0].CPU/costs[1].CPU, 1.15, "×")
}
