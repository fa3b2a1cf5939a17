package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"sf2dbt/internal/fakeorg"
	"sf2dbt/internal/testrig/project"
)

const formatsConfig = `objects:
  - Account
  - {name: Contact, where: "Name != 'hidden'", parent_fields: [Account.Name]}
  - {name: Attachment, files: true}
  - Catalog
  - Durable
  - Limited
  - Rate
  - Unfiltered
  - Wide
  - Big__c`

// Users' warehouses hold the keys and hashes in testdata/stored_formats.txt. A change to one makes the next run
// reload their data or lose its place, so that file may gain lines, but none may change.
func TestStoredFormatsStayAsReleased(t *testing.T) {
	org := formatsOrg()
	p := project.New(t, project.DuckDB, org, formatsConfig)
	const settled = "Account,Contact,Attachment,Catalog,Durable,Limited,Rate,Unfiltered,Wide"
	p.Run("ingest", "--select", settled)

	org.RemoveField("Account", "Legacy__c")
	org.HardDelete("Account", org.IDs("Account")[2])
	p.Write("erase.txt", org.IDs("Contact")[1])
	p.Run("erase", "--select", "Contact", "--ids", "erase.txt", "--yes")
	p.Query("update raw_data.sf_sync_state set generation = 1") // it comes from the clock, and goes into a hash
	org.Advance(2 * time.Minute)
	p.Run("ingest", "--select", settled)

	// The second of two pages fails for good, which leaves the Bulk read open.
	org.Configure(func(s *fakeorg.Settings) { s.PageSize, s.ChunkRows = 2, 50 })
	const secondPage = "locator=NTA" // row 50, in base64
	org.Inject(fakeorg.Fault{Kind: fakeorg.ServerError, Match: secondPage, Count: fakeorg.Always})
	p.Exits(3, "ingest", "--select", "Big__c")

	want, err := os.ReadFile("testdata/stored_formats.txt")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.Split(strings.TrimSpace(string(want)), "\n"), storedFormats(t, p)); diff != "" {
		t.Errorf("the stored formats changed (-released +now):\n%s", diff)
	}
}

// formatsOrg has fixed stamps and a clock just past them, since some hashes cover a record's stamp.
func formatsOrg() *fakeorg.Org {
	org := fakeorg.New()
	stamp := time.Date(2040, 1, 2, 12, 0, 0, 0, time.UTC)
	org.Advance(time.Until(stamp.Add(time.Minute)))
	name := fakeorg.Field{Name: "Name"}
	org.Define(fakeorg.FileObjects()...)
	org.Define(
		fakeorg.Object{Name: "Account", Fields: []fakeorg.Field{
			name, {Name: "Legacy__c"}, {Name: "Tier__c", Picklist: []string{"Silver", "Gold"}, Help: "Set at renewal."},
			{Name: "Amount__c", Type: "currency", Scale: 2}, {Name: "Key__c", ExternalID: true, Unique: true},
			{Name: "Double__c", Type: "currency", Scale: 2, Formula: "Amount__c * 2"},
		}},
		fakeorg.Object{Name: "Contact", Fields: []fakeorg.Field{
			name, {Name: "AccountId", ReferenceTo: []string{"Account"}},
			{Name: "Share__c", Type: "double", Formula: "Account.Double__c"},
			{Name: "Today__c", Type: "date", Formula: "TODAY()"},
		}},
		fakeorg.Object{Name: "Catalog", ConstantID: true, Stamp: fakeorg.NoStamp, Fields: []fakeorg.Field{name}},
		fakeorg.Object{
			Name: "Durable", ConstantID: true, DurableID: true, Stamp: fakeorg.NoStamp, Fields: []fakeorg.Field{name},
		},
		fakeorg.Object{Name: "Limited", MaxLimit: 1000, Fields: []fakeorg.Field{name}},
		fakeorg.Object{Name: "Rate", Stamp: fakeorg.NoStamp, NoIsDeleted: true, Fields: []fakeorg.Field{name}},
		fakeorg.Object{Name: "Unfiltered", RefusedFilters: []string{"SystemModstamp"}, Fields: []fakeorg.Field{name}},
		fakeorg.Object{Name: "Wide", MaxFormulas: 1, Fields: []fakeorg.Field{
			name, {Name: "A__c", Formula: "Name"}, {Name: "B__c", Formula: "Name"},
		}},
		fakeorg.Object{Name: "Big__c", Fields: []fakeorg.Field{name}},
	)
	for _, text := range []string{"one", "Peña", "three"} {
		account := org.InsertAt("Account", fakeorg.Row{"Name": text, "Amount__c": "1.5", "Legacy__c": "old"}, stamp)
		org.InsertAt("Contact", fakeorg.Row{"Name": text, "AccountId": account}, stamp)
	}
	org.InsertAt("Attachment", fakeorg.Row{"Name": "note.txt", "Body": "note"}, stamp)
	for _, object := range []string{"Catalog", "Catalog", "Durable", "Limited", "Rate", "Unfiltered", "Wide"} {
		org.InsertAt(object, fakeorg.Row{"Name": "same"}, stamp)
	}
	for range 100 {
		org.InsertAt("Big__c", fakeorg.Row{"Name": "row"}, stamp)
	}
	return org
}

// storedFormats lists, in order, a line for each stored value.
func storedFormats(t *testing.T, p *project.Project) (lines []string) {
	defer p.Connect()()
	for _, row := range p.Query("select object_name, checkpoint, fingerprint from raw_data.sf_sync_state") {
		for i, column := range []string{"checkpoint", "fingerprint"} {
			var value any
			if err := json.Unmarshal([]byte(row[i+1]), &value); err != nil {
				t.Fatal(err)
			}
			lines = appendLeaves(lines, row[0]+" "+column, value)
		}
	}
	for _, query := range []string{
		"select distinct object_name || ' _digest = ' || _digest from raw_data.sf_meta_fields",
		"select 'Catalog _id = ' || _id from " + p.Raw("Catalog"),
		"select 'Durable _id = ' || _id from " + p.Raw("Durable"),
	} {
		for _, row := range p.Query("%s", query) {
			lines = append(lines, row[0])
		}
	}
	slices.Sort(lines)
	return lines
}

var (
	timeValue = regexp.MustCompile(`^"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z"$`)
	// varyingKey matches the values that depend on the project's folder or on the time, such as that of the delete.
	varyingKey = regexp.MustCompile(`\.(clock_lead|load_id|files\.signature|recent\.001Fk0000000003IAA)$`)
)

// appendLeaves adds "path = value" for each scalar in a JSON value. Of what differs from run to run, it keeps the type.
func appendLeaves(lines []string, path string, value any) []string {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			lines = appendLeaves(lines, path+"."+key, member)
		}
		return lines
	case []any:
		for i, element := range value {
			lines = appendLeaves(lines, fmt.Sprintf("%s[%d]", path, i), element)
		}
		return lines
	}
	text := fmt.Sprintf("%#v", value)
	if varyingKey.MatchString(path) {
		text = fmt.Sprintf("%T", value)
	}
	return append(lines, path+" = "+timeValue.ReplaceAllString(text, "time"))
}
