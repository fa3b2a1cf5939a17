package daytwo

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"sf2dbt/internal/fakeorg"
	"sf2dbt/internal/testrig/project"
	"sf2dbt/internal/testrig/unit"
)

func newOrg() *fakeorg.Org {
	org := fakeorg.New()
	org.Define(
		fakeorg.Object{Name: "Account", Fields: []fakeorg.Field{
			{Name: "Name"}, {Name: "Tier__c", Type: "picklist", Picklist: []string{"Gold", "Silver"}},
		}},
		fakeorg.Object{Name: "Lead", Fields: []fakeorg.Field{{Name: "Name"}}},
	)
	org.Define(fakeorg.FileObjects()...)
	org.Fill("Account", 3, 1)
	org.Fill("Lead", 4, 1)
	return org
}

var must = unit.Must

func lacks(t testing.TB, o project.Outcome, text string) {
	t.Helper()
	if strings.Contains(o.Stdout+o.Stderr, text) {
		t.Fatalf("the output has %q:\n%s%s", text, o.Stdout, o.Stderr)
	}
}

func TestMaxAgeFailsOnWhatIsOldFailedOrMissing(t *testing.T) {
	t.Parallel()
	org := newOrg()
	p := project.New(t, project.DuckDB, org, "objects: ['Acc*']")
	p.Exits(4, "status", "--max-age", "1h").Says("holds no object of this config")
	p.Exits(2, "status", "--max-age", "soon").Says("--max-age", "not a duration")

	p.Run("run")
	p.Run("status", "--max-age", "1d")
	p.Exits(4, "status", "--max-age", "0s").Says("Account (synced ")

	p.Configure("objects: [Account, Lead]")
	p.Exits(4, "status", "--max-age", "1d", "-o", "json").Says("Lead (never synced)", `"behind":"never synced"`)
	p.Run("status", "--max-age", "1d", "--select", "Account")
	p.Run("run")

	org.HideObject("Lead")
	p.Exits(3, "run")
	p.Run("status")
	lacks(t, p.Exits(4, "status", "--max-age", "1d").Says("Lead (its last job failed)"), "Account (")

	for _, settings := range []string{"objects: [Account]", "objects: [Account, Lead]\nexclude_objects: [Lead]"} {
		p.Configure(settings)
		p.Run("status", "--max-age", "1d")
	}
}

func TestMaxAgeFailsOnAFailedPush(t *testing.T) {
	t.Parallel()
	org := newOrg()
	p := project.New(t, project.DuckDB, org, "objects: [Lead]\n"+
		"push: [{name: names, file: names.csv, object: Lead, fields: auto, org_id: "+fakeorg.OrgID+"}]")
	p.Write("names.csv", "Id,Name\n"+org.IDs("Lead")[0]+",Ada\n")
	p.Run("run")
	org.RejectWrites(func(fakeorg.Write) string { return "FIELD_CUSTOM_VALIDATION_EXCEPTION:no" })
	p.Exits(3, "push")
	p.Exits(4, "status", "--max-age", "1d").Says("push names (its last job stopped at rejected rows)")
	org.RejectWrites(func(fakeorg.Write) string { return "" })
	p.Run("push")
	p.Run("status", "--max-age", "1d")
}

func TestFreshnessFollowsTheConfig(t *testing.T) {
	t.Parallel()
	org := newOrg()
	p := project.New(t, project.DuckDB, org, `
defaults: {freshness: {warn_after: 90m}}
objects:
  - Account
  - {name: Lead, freshness: {error_after: never}}
  - {name: Attachment, freshness: {warn_after: never, error_after: never}}`)
	p.Run("run")
	p.Query("update raw_data.sf_sync_state set synced_at = timezone('UTC', now()) - "+
		"case object_name when 'Account' then %s else %s end", "interval 2 hours", "interval 400 days")
	p.DBT("source", "freshness")
	var sources struct {
		Results []struct {
			ID     string `json:"unique_id"`
			Status string
		}
	}
	text, err := os.ReadFile(p.Path("target/sources.json"))
	must(t, err)
	must(t, json.Unmarshal(text, &sources))
	for _, r := range sources.Results {
		if r.Status != "warn" || strings.HasSuffix(r.ID, "Attachment") {
			t.Errorf("%s: %s", r.ID, r.Status)
		}
	}
	if len(sources.Results) != 2 {
		t.Errorf("dbt checked %v", sources.Results)
	}
}
