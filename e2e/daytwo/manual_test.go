package daytwo

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"sf2dbt/internal/fakeorg"
	"sf2dbt/internal/testrig"
	"sf2dbt/internal/testrig/project"
)

// A tour follows one page of the manual in a new project. Each part of it names an example by a text that it holds.
type tour struct {
	page string
	// config is the example for sf2dbt.yml, and settings is what the page leaves to the reader.
	config, settings string
	// setUp is a script of what the page takes for done.
	setUp string
	// models must each give rows, and scripts must exit 0.
	models, scripts []string
}

var tours = []tour{
	{page: "commands", settings: "objects: [Account]", scripts: []string{"--dry-run"}},
	{page: "objects", settings: "objects: [Account]", scripts: []string{"sf2dbt objects"}},
	{page: "guarantees", settings: "objects: [Account]", setUp: "sf2dbt ingest", scripts: []string{"verify"}},
	{page: "storage", settings: "objects: [Account]", models: []string{"_reason"}},
	{page: "models", config: "dbt:", models: []string{"annual_revenue", "generate_stg_model"}},
	{page: "build", settings: "objects: [Account]", scripts: []string{"--threads", "jq -r"}},
	{page: "ci", settings: "objects: [Account]", setUp: "sf2dbt describe --lock-only && sf2dbt generate",
		scripts: []string{"--empty"}},
	{page: "airflow", config: "tags:", setUp: "sf2dbt run --select tag:daily"},
	{page: "related-objects", config: "include_related", setUp: "sf2dbt run"},
	{page: "related-objects", config: "parent_fields", setUp: "sf2dbt run"},
	{page: "enrich", config: "enrich: true", models: []string{"fiscal_quarter"}},
	{page: "enrich", settings: "objects: [Account]", models: []string{"sf2dbt_multiselect"}},
	{page: "history", config: "field_history", models: []string{"valid_from"}},
	{page: "files", config: "files: true", models: []string{"files.path"}},
	{page: "fivetran", config: "compat:", setUp: "sf2dbt run && dbt build --empty"},
	{page: "orgs", config: "emea:", setUp: "sf2dbt run", scripts: []string{"--org emea"}},
	{page: "orgs", config: "main:", settings: "objects: [Account]", setUp: "sf2dbt run"},
	{page: "privacy", config: "hash_key", scripts: []string{"openssl rand", "openssl dgst"}},
	{page: "retention", settings: "objects: [Contact]", setUp: "sf2dbt run", scripts: []string{"--older-than"}},
	{page: "push", config: "lead_scores", settings: "objects: [Lead]", setUp: "sf2dbt run", scripts: []string{"--limit"}},
}

func TestTheManualsExamplesWorkAsWritten(t *testing.T) {
	t.Parallel()
	for i, tour := range tours {
		t.Run(fmt.Sprint(tour.page, "-", i), func(t *testing.T) {
			t.Parallel()
			tour.follow(t)
		})
	}
}

func (tr tour) follow(t *testing.T) {
	if _, err := exec.LookPath("jq"); err != nil && tr.page == "build" {
		t.Skip("an example needs jq")
	}
	page, settings := "docs/"+tr.page+".md", tr.settings
	if tr.config != "" {
		settings += "\n" + example(t, page, tr.config)
	}
	p := readersProject(t, settings)
	for i, text := range tr.models {
		p.Write(fmt.Sprintf("models/example_%d.sql", i), example(t, page, text))
	}
	shell(p, 0, tr.setUp)
	if len(tr.models) > 0 {
		p.Run("run")
		p.DBT("build")
	}
	for i := range tr.models {
		p.Holds("true", "select count(*) > 0 from main.example_%d", i)
	}
	for _, text := range tr.scripts {
		shell(p, 0, example(t, page, text))
	}
}

// readersProject has the objects, variables and files that the examples take for the reader's own.
func readersProject(t *testing.T, settings string) *project.Project {
	testrig.Slow(t)
	org := fakeorg.NewDemo(1)
	fakeorg.SellAbroad(org)
	org.Define(append(fakeorg.FileObjects(), fakeorg.Object{Name: "Campaign"}, fakeorg.Object{Name: "Product2"})...)
	org.Insert("ContentVersion", fakeorg.Row{"Title": "Terms", "IsLatest": "true", "VersionData": "text"})
	org.AddField("Account", fakeorg.Field{Name: "Regions__c", Type: "multipicklist"}, "EMEA;US")
	org.AddField("Opportunity", fakeorg.Field{Name: "Risk__c", Tracked: true})
	org.AddField("Contact", fakeorg.Field{Name: "SSN__c", SecurityClassification: "Restricted"})

	p := project.New(t, project.DuckDB, org, settings)
	for _, name := range []string{"SF_MAIN", "SF_EMEA", "SF_US"} {
		p.Env = append(p.Env, name+"=force://"+fakeorg.ClientID+"::"+org.NewRefreshToken()+"@"+p.URL())
	}
	p.Env = append(p.Env, "SF2DBT_HASH_KEY="+strings.Repeat("k", 32))
	p.Write("profiles.yml", strings.ReplaceAll(p.Read("profiles.yml"), " test", " prod"))
	p.Write("request.txt", org.IDs("Contact")[0])
	if strings.Contains(settings, "lead_scores") {
		p.Write("models/lead_scores.sql", "select id, 7 as score from {{ ref('stg_salesforce_lead') }} order by id limit 20")
	}
	return p
}
