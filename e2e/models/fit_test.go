package models

import (
	"fmt"
	"strings"
	"testing"

	"sf2dbt/internal/fakeorg"
)

// A misfit is an object with one field, whose value is first one that its column cannot hold.
type misfit struct {
	name, fieldType, settings string
	bad, good, want           string
}

var misfits = []misfit{
	{"Overflow", "double", `columns: {V__c: {type: "decimal(9, 0)"}}`, "99999999999", "7.4", "7"},
	{"Fraction", "double", "columns: {V__c: {type: integer}}", "1.5", "2", "2"},
	{"Bare", "double", "columns: {V__c: {type: decimal}}", "1.0004", "3", "3"},
	{"Word", "string", "columns: {V__c: {type: bigint}}", "abc", "007", "7"},
	{"Day", "string", "columns: {V__c: {type: date}}", "abc", "", "∅"},
	{"Huge", "double", "", "1" + strings.Repeat("0", 30), "4", "4"},
	{"View", "double", "materialized: view, columns: {V__c: {type: integer}}", "1.5", "5", "5"},
	{"Table", "double", "materialized: table, deletes: hard, columns: {V__c: {type: integer}}", "1.5", "6", "6"},
	{"Hard", "int", "deletes: hard", "1.5", "8", "8"},
}

// isNumber reports whether the bad value is one that must not be lost even in a deleted record.
func (c misfit) isNumber() bool { return c.bad != "abc" }

func TestAValueThatDoesNotFitFailsEachBuild(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, p *project) {
		org, keys := p.startOrg()
		settings := p.warehouseYAML() + "salesforce: {" + keys + "}\ndefaults: {history: true}\nobjects:\n"
		ids := map[string]string{}
		for _, c := range misfits {
			org.Define(fakeorg.Object{Name: c.name, Fields: []fakeorg.Field{{Name: "V__c", Type: c.fieldType}}})
			settings += fmt.Sprintf("  - {name: %s, %s}\n", c.name, c.settings)
			ids[c.name] = org.Insert(c.name, fakeorg.Row{"V__c": c.good})
			if !c.isNumber() {
				org.Delete(c.name, org.Insert(c.name, fakeorg.Row{"V__c": c.bad}))
			}
		}
		// PostgreSQL's bare decimal holds every number.
		p.write("sf2dbt.yml", strings.Replace(settings, "decimal}", p.pick("decimal}", "decimal}", "decimal(9)}"), 1))
		p.write("models/dynamic.sql", `{{ config(materialized='incremental') }}{{ generate_stg_model("Fraction") }}`)
		set := func(value func(misfit) string) {
			for _, c := range misfits {
				org.Update(c.name, ids[c.name], fakeorg.Row{"V__c": value(c)})
			}
			p.sf2dbt("run")
		}
		p.sf2dbt("run")
		p.dbt("run", "--exclude", "*_history")

		set(func(c misfit) string { return c.bad })
		for range 2 {
			log, _ := p.tryDBT("run", "--exclude", "*_history")
			for _, c := range misfits {
				if !strings.Contains(log, "V__c of record "+ids[c.name]+" does not fit") {
					t.Errorf("%s is not named", c.name)
				}
			}
			if !strings.Contains(log, fmt.Sprintf("ERROR=%d ", len(misfits)+1)) {
				t.Fatalf("want each model to fail:\n%s", log)
			}
		}

		set(func(c misfit) string { return c.good })
		p.dbt("run", "--exclude", "*_history")
		for _, c := range misfits {
			value, model := "cast(v_c as integer)", "staging.stg_salesforce_"+c.name
			if c.name == "Day" {
				value = "v_c"
			}
			p.expect("select "+value+" from "+model+" where not is_deleted", c.want)
			p.expect("select count(v_c) from "+model+" where is_deleted", "0")
		}
		p.expect("select count(*) from staging.stg_salesforce_view where v_c > 1", "1")
		p.expect("select v_c from staging.dynamic", "2")

		// Each number is now in an old version, and in a deleted record unless deletes are hard.
		failures := 1 // the dynamic model
		for _, c := range misfits {
			org.Delete(c.name, org.Insert(c.name, fakeorg.Row{"V__c": c.bad}))
			if c.isNumber() {
				failures += 2 - strings.Count(c.settings, "deletes: hard")
			}
		}
		p.sf2dbt("run")
		if log, _ := p.tryDBT("run"); !strings.Contains(log, fmt.Sprintf("ERROR=%d ", failures)) {
			t.Fatalf("want %d models to fail:\n%s", failures, log)
		}
		p.expect("select v_c from staging.stg_salesforce_word_history where not is_deleted", "7", "∅", "7")
	})
}
