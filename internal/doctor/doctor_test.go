package doctor_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sf2dbt/internal/doctor"
	"sf2dbt/internal/fakeorg"
	"sf2dbt/internal/testrig"
	"sf2dbt/internal/testrig/unit"
)

// A project is a folder in which the real binary runs.
type project struct {
	*testing.T
	dir string
}

var must = unit.Must

// newOrg returns an org and the keys that sign in to it.
func newOrg(t *testing.T) (*fakeorg.Org, string) {
	org := fakeorg.New()
	t.Cleanup(org.Close)
	org.Define(fakeorg.Object{Name: "Account", Fields: []fakeorg.Field{{Name: "Name"}}})
	org.Insert("Account", fakeorg.Row{"Name": "Acme"})
	return org, fmt.Sprintf("{url: %q, client_id: %s, client_secret: %s}",
		org.Start(), fakeorg.ClientID, fakeorg.ClientSecret)
}

func newProject(t *testing.T, config string) project {
	p := project{t, t.TempDir()}
	must(t, os.WriteFile(filepath.Join(p.dir, "sf2dbt.yml"), []byte("work_dir: .\n"+config), 0o600))
	must(t, os.WriteFile(filepath.Join(p.dir, "dbt_project.yml"), []byte("name: shop\n"), 0o600))
	return p
}

func (p project) run(wantCode int, args ...string) []byte {
	p.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(p.Context(), testrig.Binary(p), args...)
	cmd.Dir, cmd.Env, cmd.Stderr = p.dir, testrig.Env("SF2DBT_RETRY_DELAY=1ms"), &stderr
	out, _ := cmd.Output()
	if code := cmd.ProcessState.ExitCode(); code != wantCode {
		p.Errorf("%s exited %d, want %d\n%s%s", args, code, wantCode, out, &stderr)
	}
	return out
}

// finds checks that the problems are exactly these, each given as "status name|part of its text".
// It returns the checks that passed.
func (p project) finds(problems ...string) (passed []string) {
	p.Helper()
	code := 0
	if slices.ContainsFunc(problems, func(problem string) bool { return strings.HasPrefix(problem, "failed") }) {
		code = 1
	}
	before := p.files()
	var summary struct{ Result []doctor.Check }
	must(p.T, json.Unmarshal(p.run(code, "doctor", "--output", "json"), &summary))
	if diff := cmp.Diff(before, p.files()); diff != "" {
		p.Errorf("doctor changed the project: %s", diff)
	}
	for _, c := range summary.Result {
		name := strings.TrimPrefix(c.Org+"/"+c.Name, "/")
		if c.Status == doctor.OK {
			passed = append(passed, name)
			continue
		}
		at := slices.IndexFunc(problems, func(problem string) bool {
			heading, text, _ := strings.Cut(problem, "|")
			return heading == string(c.Status)+" "+name && strings.Contains(c.Detail+"\n"+c.Remedy, text)
		})
		if at < 0 || c.Remedy == "" {
			p.Errorf("unexpected, or without a remedy: %+v", c)
		} else {
			problems = slices.Delete(problems, at, at+1)
		}
	}
	if len(problems) > 0 {
		p.Errorf("not found: %q", problems)
	}
	return passed
}

func (p project) files() map[string]string {
	files := map[string]string{}
	must(p.T, filepath.WalkDir(p.dir, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path) // a folder has none
		files[path] = string(content)
		return err
	}))
	return files
}

func TestHealthyProject(t *testing.T) {
	org, keys := newOrg(t)
	p := newProject(t, "salesforce: "+keys+"\nobjects: [Account]\nwarehouse: {path: data/warehouse.duckdb}\n")
	want := []string{
		"config", "Salesforce sign-in", "API access", "API quota", "record access", "objects", "Bulk API",
		"field descriptions", "DuckDB file", "warehouse", "round trip", "state",
	}
	if diff := cmp.Diff(want, p.finds()); diff != "" {
		t.Error(diff)
	}
	p.run(0, "run")
	p.finds()

	org.Configure(func(s *fakeorg.Settings) { s.OrgID = "00D000000000002EAA" })
	text := string(p.run(1, "doctor"))
	if !strings.Contains(text, "\nfailed   state: ") || !strings.Contains(text, "--confirm-org 00D000000000002") {
		t.Errorf("another org gave:\n%s", text)
	}
}

func TestOrgProblems(t *testing.T) {
	const account = "objects: [Account]"
	settings := func(change func(*fakeorg.Settings)) func(*fakeorg.Org) {
		return func(org *fakeorg.Org) { org.Configure(change) }
	}
	used := func(calls int) func(*fakeorg.Org) {
		return settings(func(s *fakeorg.Settings) { s.DailyQuota, s.QuotaUsed = 1000, calls })
	}
	noTooling := settings(func(s *fakeorg.Settings) { s.ForbidTooling = true })
	refuse := func(match, code string) func(*fakeorg.Org) {
		return func(org *fakeorg.Org) {
			org.Inject(fakeorg.Fault{Match: match, Count: fakeorg.Always, Status: 403, Code: code, Message: "refused"})
		}
	}
	filtered := func(org *fakeorg.Org) {
		org.Define(fakeorg.Object{Name: "ContentDocumentLink", RequiredFilter: []string{"Id"}})
		org.Define(fakeorg.Object{Name: "Picky", RequiredFilter: []string{"Id"}})
	}
	for _, c := range []struct {
		config string
		spoil  func(*fakeorg.Org)
		want   string
	}{
		{account, refuse("/sobjects", "API_DISABLED_FOR_ORG"), `failed API access|"API Enabled"`},
		{account, used(750), "warning API quota|stops at 800"},
		{account, used(900), "failed API quota|api_budget"},
		{account, settings(func(s *fakeorg.Settings) { s.NoBulk = true }), "warning Bulk API|through REST"},
		{account, noTooling, `warning field descriptions|"View Setup and Configuration"`},
		{account, func(org *fakeorg.Org) { org.Revoke(fakeorg.ViewAllData) }, `warning record access|API Integration`},
		{account, settings(func(s *fakeorg.Settings) { s.Language = "de" }), "warning language|is de"},
		{account, refuse("FROM Account", "INSUFFICIENT_ACCESS"), "failed object Account|Object Settings, Account"},
		{"objects: [Acount]", nil, "failed objects|Account"},
		{"objects: [Account, {name: Lead, required: false}]", nil, "warning object Lead|no object Lead"},
		{"objects: [{name: Account, where: Naim = 'x'}]", nil, "failed object Account|Correct the where: on line 3"},
		{"objects: [{name: Account, exclude_fields: [Naim]}]", nil, "failed object settings|Naim"},
		{"objects: [Account, ContentDocumentLink, Picky]", filtered, "failed object Picky|Give Picky a where:"},
		{account + "\nwarehouse: {path: dbt_project.yml/warehouse.duckdb}", nil, "failed DuckDB file|warehouse.path"},
		{account + "\ndbt: {project_dir: elsewhere}", nil, "warning dbt project|dbt.project_dir"},
	} {
		t.Run(c.want, func(t *testing.T) {
			org, keys := newOrg(t)
			if c.spoil != nil {
				c.spoil(org)
			}
			newProject(t, "salesforce: "+keys+"\n"+c.config).finds(c.want)
		})
	}
}

func TestRowsThatViewAllDataDoesNotShow(t *testing.T) {
	org, keys := newOrg(t)
	names := []string{"ContentDocument", "Note", "Attachment", "EmailMessage", "LoginHistory", "Knowledge__kav"}
	for _, name := range names {
		org.Define(fakeorg.Object{Name: name})
	}
	org.Define(fakeorg.Object{Name: "Card__c", Fields: []fakeorg.Field{{Name: "Number__c", Type: "encryptedstring"}}})
	p := newProject(t, "salesforce: "+keys+"\nobjects: [Account, Card__c, "+strings.Join(names, ", ")+"]\n")
	org.Revoke(fakeorg.ManageUsers)
	p.finds()

	org.Revoke(fakeorg.QueryAllFiles, fakeorg.ModifyAllData, fakeorg.MonitorLoginHistory, fakeorg.ViewArticles,
		fakeorg.ViewDraftArticles, fakeorg.ViewEncryptedData)
	org.RemovePermission(fakeorg.ViewArchivedArticles)
	org.SilentUpdate("User", fakeorg.UserID, fakeorg.Row{"UserPermissionsKnowledgeUser": "false"})
	p.finds(
		"warning access to ContentDocument|lacks Query All Files",
		"warning access to Note|private notes",
		"warning access to Attachment|attachments of emails",
		"warning access to EmailMessage|only if you need those rows",
		"warning access to LoginHistory|other users' logins",
		"warning access to Knowledge__kav|View Articles",
		"warning access to Knowledge__kav|Knowledge User",
		"warning access to Knowledge__kav|lacks View Draft Articles",
		"warning access to Knowledge__kav|does not say whether the user has View Archived Articles",
		"warning access to Card__c|masked",
	)
	newProject(t, "salesforce: "+keys+"\nobjects: [Account]\n").finds()
}

func TestPushesThatCannotWorkAreNamed(t *testing.T) {
	org, keys := newOrg(t)
	org.Define(fakeorg.Object{Name: "Lead", Fields: []fakeorg.Field{
		{Name: "Score__c"}, {Name: "Rank__c", ReadOnly: true},
	}})
	p := newProject(t, "salesforce: "+keys+strings.ReplaceAll(`
objects: [Account]
push:
  - {name: fine, model: scores, org_id: ID, object: Lead, fields: {id: Id, score: Score__c}}
  - {name: mistyped, model: scores, org_id: ID, object: Lead, fields: {id: Id, score: Scor__c}}
  - {name: read_only, model: scores, org_id: ID, object: Lead, fields: {id: Id, rank: Rank__c}}
  - {name: no_object, model: scores, org_id: ID, object: Prospect__c, fields: auto}
`, "ID", fakeorg.OrgID))
	passed := p.finds("failed push mistyped|Scor__c", "failed push read_only|Rank__c",
		"failed push no_object|Prospect__c")
	if !slices.Contains(passed, "push fine") {
		t.Errorf("only these passed: %q", passed)
	}
	p.run(0, "doctor", "--select", "Account")
}

func TestOrgsFailOnTheirOwn(t *testing.T) {
	_, keys := newOrg(t)
	unset := strings.NewReplacer(fakeorg.ClientID, `"${NO_ID}"`, fakeorg.ClientSecret, `"${NO_SECRET}"`).Replace(keys)
	wrong := strings.Replace(keys, fakeorg.ClientSecret, "wrong", 1)
	p := newProject(t, fmt.Sprintf("objects: [Account]\norgs:\n  apac: %s\n  emea: %s\n  us: %s\n", unset, wrong, keys))
	passed := p.finds("failed apac/Salesforce sign-in|NO_ID", "failed apac/Salesforce sign-in|NO_SECRET",
		"failed emea/Salesforce sign-in|client")
	if !slices.Contains(passed, "us/objects") || !slices.Contains(passed, "emea/round trip") {
		t.Errorf("only these passed: %q", passed)
	}
}

func TestSnowflake(t *testing.T) {
	rig := testrig.StartSnowflake(t)
	db := rig.Open("raw")
	_, keys := newOrg(t)
	config := "salesforce: " + keys + "\nobjects: [Account]\n" + rig.WarehouseYAML("raw")
	p := newProject(t, config)
	contents := func() (all []string) {
		for _, query := range []string{
			"show schemas in database raw", "show tables in database raw", "show stages",
			"list @raw.raw_data.salesforce_stage",
		} {
			if rows, err := db.Query(query); err == nil {
				for rows.Next() {
					all = append(all, query)
				}
				must(t, rows.Err())
				must(t, rows.Close())
			}
		}
		return all
	}
	denied := func(pattern string, failure testrig.SQLError, problems ...string) {
		t.Helper()
		before := contents()
		rig.InjectError(pattern, failure)
		passed := p.finds(problems...)
		rig.ClearErrors()
		if diff := cmp.Diff(before, contents()); diff != "" {
			t.Errorf("with %s denied, doctor left something: %s", pattern, diff)
		}
		if len(problems) == 0 && !slices.Contains(passed, "round trip") {
			t.Errorf("only these passed: %q", passed)
		}
	}
	const stageGrant = "GRANT READ, WRITE ON STAGE RAW.RAW_DATA.SALESFORCE_STAGE TO ROLE TEST;"
	forbidden, unseen := testrig.InsufficientPrivileges, testrig.NotAuthorized

	denied("^grant", forbidden)
	denied("information_schema", unseen, "failed database|GRANT USAGE ON DATABASE RAW TO ROLE TEST;")
	denied("^create schema", forbidden,
		"failed schema|CREATE SCHEMA IF NOT EXISTS RAW.RAW_DATA;\n"+
			"GRANT USAGE, CREATE TABLE, CREATE STAGE ON SCHEMA RAW.RAW_DATA TO ROLE TEST;")
	_, err := db.Exec("create schema raw.raw_data")
	must(t, err)
	denied("^create (table|stage)", forbidden,
		"failed new tables|GRANT USAGE, CREATE TABLE ON SCHEMA RAW.RAW_DATA TO ROLE TEST;", "failed stage|"+stageGrant)
	denied("^create schema", forbidden)

	p.run(0, "run")
	denied("^create (schema|stage)", forbidden)
	denied("^put", forbidden, "failed round trip|"+stageGrant, "warning the copy of the state|reads the state tables")
	denied("^insert first", forbidden, "warning one commit for all objects|committed alone")
	denied("last_change", forbidden, "warning telling changes|reads the state tables")
	denied("^show transactions", forbidden, "warning a killed run's lock|after 5 minutes")
	rig.SetBehavior(testrig.Behavior{NeedsWarehouse: "last_change"})
	p.finds("warning quiet runs|may still be billed")
	rig.SetBehavior(testrig.Behavior{})
	parsed := rig.Statements()
	rig.ResetMeter() // or doctor would find those statements in the history again
	denied(`^(delete from \S+"ACCOUNT"|update \S+"SF_SYNC_STATE")`, forbidden,
		"failed existing tables|ON TABLE RAW.RAW_DATA.ACCOUNT TO ROLE TEST;\n"+
			"GRANT SELECT, INSERT, UPDATE, DELETE ON TABLE RAW.RAW_DATA.SF_SYNC_STATE TO ROLE TEST;")
	p.run(0, "verify")

	newProject(t, strings.Replace(config, "  warehouse: test\n", "", 1)).finds("failed role|GRANT USAGE ON WAREHOUSE")
	newProject(t, strings.Replace(config, "  password: test\n", "", 1)).finds("failed warehouse|way to sign in")
	testrig.ParseSnowflake(t, append(parsed, rig.Statements()...))
}
