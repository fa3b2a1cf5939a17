package guards

import (
	"os"
	"strings"
	"testing"

	"sf2dbt/internal/fakeorg"
	"sf2dbt/internal/testrig/project"
	"sf2dbt/internal/testrig/unit"
)

const (
	secret   = "078-05-1120"
	contact  = "003Fk0000000AbcIAE"
	invoices = "models/staging/salesforce/stg_salesforce_invoice_c.sql"
)

// newOrg has a record of Account, Contact, Case, Invoice__c and Invoice_Line__c, each a child of one before it.
func newOrg() *fakeorg.Org {
	org := fakeorg.New()
	lookup := func(name, target string) fakeorg.Field {
		return fakeorg.Field{Name: name, ReferenceTo: []string{target}}
	}
	name := fakeorg.Field{Name: "Name"}
	org.Define(
		fakeorg.Object{Name: "Account", KeyPrefix: "001", Fields: []fakeorg.Field{name}},
		fakeorg.Object{Name: "Contact", KeyPrefix: "003", Fields: []fakeorg.Field{
			name, lookup("AccountId", "Account"), {Name: "SSN__c", Label: "Social Security Number"},
		}},
		fakeorg.Object{Name: "Case", Fields: []fakeorg.Field{name, lookup("ContactId", "Contact")}},
		fakeorg.Object{Name: "Invoice__c", Fields: []fakeorg.Field{
			name, lookup("Account__c", "Account"), {Name: "Amount__c", Type: "currency"},
		}},
		fakeorg.Object{Name: "Invoice_Line__c", Fields: []fakeorg.Field{name, lookup("Invoice__c", "Invoice__c")}},
	)
	account := org.Insert("Account", fakeorg.Row{"Name": "Acme"})
	org.Insert("Contact", fakeorg.Row{"Id": contact, "Name": "Ann", "AccountId": account, "SSN__c": secret})
	org.Insert("Case", fakeorg.Row{"Name": "Help", "ContactId": contact})
	invoice := org.Insert("Invoice__c", fakeorg.Row{"Name": "First", "Account__c": account, "Amount__c": "12"})
	org.Insert("Invoice_Line__c", fakeorg.Row{"Name": "Bolts", "Invoice__c": invoice})
	return org
}

func newProject(t *testing.T, settings string) *project.Project {
	t.Helper()
	t.Parallel()
	return project.New(t, project.DuckDB, newOrg(), settings)
}

// writeConfig writes a second config, with the project's connections.
func writeConfig(p *project.Project, name, settings string) {
	first := p.Read("sf2dbt.yml")
	p.Configure(settings)
	second := p.Read("sf2dbt.yml")
	p.Write("sf2dbt.yml", first)
	p.Write(name, second)
}

// stores reports whether any version in an object's raw table holds the text.
func stores(p *project.Project, object, text string) bool {
	for _, row := range p.Query("select %s from %s", p.Dialect.Pick("record::varchar", "to_json(record)"), p.Raw(object)) {
		if strings.Contains(row[0], text) {
			return true
		}
	}
	return false
}

func wantStored(p *project.Project, want bool, object, text string) {
	p.T.Helper()
	if stores(p, object, text) != want {
		p.T.Fatalf("whether %s holds %q: got %t", object, text, !want)
	}
}

func wantFile(p *project.Project, want bool, name string) {
	p.T.Helper()
	if _, err := os.Stat(p.Path(name)); (err == nil) != want {
		p.T.Fatalf("whether %s exists: got %t", name, !want)
	}
}

var must = unit.Must
