package privacy

import (
	"bytes"
	"compress/gzip"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"sf2dbt/internal/fakeorg"
	"sf2dbt/internal/testrig/project"
)

const (
	key     = "a key that is long enough to pass for one"
	withKey = "hash_key: ${HASH_KEY}\n"
	ann     = "003Fk0000000AnnIAE"
	email   = "Planted.Ann@Example.com"
)

// planted matches every value that must not land, in any letter case, and the key.
var planted = regexp.MustCompile(`(?i)planted|987654321|` + key)

// canary is a value that is not protected. A search that misses it could not have found the others.
const canary = "canary"

func hash(text string) string { return hashWith(key, text) }

func hashWith(key, text string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// newOrg has Ann, whose values are repeated by formulas, a compound field, a case, and the history of both.
func newOrg() *fakeorg.Org {
	org := fakeorg.New()
	org.Define(fakeorg.FileObjects()...)
	org.Define(
		fakeorg.Object{Name: "Contact", KeyPrefix: "003", Fields: []fakeorg.Field{
			{Name: "Name", Compound: "Name", ReadOnly: true},
			{Name: "FirstName", Compound: "Name"}, {Name: "LastName", Compound: "Name", Tracked: true},
			{Name: "Email", Type: "email", Tracked: true}, {Name: "Title", Tracked: true},
			{Name: "SSN__c", SecurityClassification: "Restricted", Tracked: true},
			{Name: "Salary__c", Type: "currency", Scale: 2, ComplianceGroup: "GDPR", Tracked: true},
			{Name: "MailingAddress", Type: "address", ComplianceGroup: "PII", Tracked: true},
			{Name: "Number__c", ExternalID: true, Unique: true},
			{Name: "Email_Copy__c", Formula: "Email"}, {Name: "Greeting__c", Formula: `"Dear " & Email_Copy__c`},
			{Name: "SSN_Copy__c", Formula: "SSN__c"}, {Name: "Title_Copy__c", Formula: "Title"},
		}},
		fakeorg.Object{Name: "Case", Fields: []fakeorg.Field{
			{Name: "Subject"}, {Name: "ContactId", ReferenceTo: []string{"Contact"}, Tracked: true},
			{Name: "ContactEmail", ReadOnly: true}, {Name: "Their_SSN__c", Formula: "Contact.SSN_Copy__c"},
		}},
	)
	org.Insert("Contact", fakeorg.Row{
		"Id": ann, "Name": "Ann Planted", "FirstName": "Ann", "LastName": "Planted", "Email": "planted.first@example.com",
		"Title": "Clerk", "SSN__c": "planted-1", "Salary__c": "987654321", "MailingStreet": "1 Planted Road",
		"Number__c": "N-1001",
	})
	org.Insert("Contact", fakeorg.Row{"FirstName": "Bo", "Number__c": "N-1002"})
	org.Advance(time.Hour)
	org.Update("Contact", ann, fakeorg.Row{
		"Email": email, "Title": canary, "SSN__c": "planted-2", "Salary__c": "987654321.5", "MailingStreet": "2 Planted Road",
	})
	help := org.Insert("Case", fakeorg.Row{"Subject": canary, "ContactEmail": email})
	org.Update("Case", help, fakeorg.Row{"ContactId": ann})
	return org
}

func newProject(t *testing.T, d project.Warehouse, settings string) *project.Project {
	t.Helper()
	t.Parallel()
	p := project.New(t, d, newOrg(), settings)
	p.Env = append(p.Env, "HASH_KEY="+key)
	return p
}

// tablesHolding names the tables and views, in any schema, that have a match in some cell.
func tablesHolding(p *project.Project, pattern *regexp.Regexp) (names []string) {
	p.T.Helper()
	defer p.Connect()()
	const list = `select table_schema, table_name, column_name from %sinformation_schema.columns
where lower(table_schema) <> 'information_schema' and table_name not like '\_fs\_%%' escape '\%s'`
	columns := map[string][]string{}
	for _, row := range p.Query(list, p.Dialect.Pick("", "analytics."), p.Dialect.Pick("", `\`)) {
		table := p.Dialect.Quote(row[0], row[1])
		columns[table] = append(columns[table], p.Dialect.Quote(row[2])+"::varchar")
	}
	for table, cells := range columns {
		rows := p.Query("select %s from %s", strings.Join(cells, ", "), table)
		if slices.ContainsFunc(slices.Concat(rows...), pattern.MatchString) {
			names = append(names, strings.ToLower(strings.ReplaceAll(table, `"`, "")))
		}
	}
	slices.Sort(names)
	return names
}

// filesHolding names the files under a folder that have a match in their name or their bytes, or in a compressed stream
// that starts anywhere among those. So it also sees the blocks of a database that no table uses any more.
func filesHolding(t testing.TB, dir string, pattern *regexp.Regexp) (names []string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		texts := append(unpacked(content), []byte(entry.Name()), withoutPadding(content))
		if slices.ContainsFunc(texts, pattern.Match) {
			names = append(names, entry.Name())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

// withoutPadding drops the zeros that make up most of a database, since a regular expression is slow to read them.
func withoutPadding(content []byte) []byte {
	return bytes.ReplaceAll(content, make([]byte, 64), nil)
}

// unpacked returns as much as can be read of each gzip or zstd stream in some bytes.
func unpacked(content []byte) (texts [][]byte) {
	frames, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)) // the option is valid
	defer frames.Close()
	for magic, open := range map[string]func(io.Reader) (io.Reader, error){
		"\x1f\x8b\x08":     func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
		"\x28\xb5\x2f\xfd": func(r io.Reader) (io.Reader, error) { return frames, frames.Reset(r) },
	} {
		for rest := content; bytes.Contains(rest, []byte(magic)); rest = rest[1:] {
			rest = rest[bytes.Index(rest, []byte(magic)):]
			if stream, err := open(bytes.NewReader(rest)); err == nil {
				text, _ := io.ReadAll(stream) // other bytes follow the stream
				texts = append(texts, text)
			}
		}
	}
	return texts
}

func wantNames(t testing.TB, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("found in %q, want %q", got, want)
	}
}

func wantSilence(t testing.TB, o project.Outcome, text string) {
	t.Helper()
	if strings.Contains(o.Stdout+o.Stderr, text) {
		t.Fatalf("the output has %q:\n%s%s", text, o.Stdout, o.Stderr)
	}
}

// logged returns the newest "old>new" of each row that a history object has for a field, sorted.
func logged(p *project.Project, object, field string) string {
	var changes []string
	for _, row := range p.Newest(p.Raw(object)) {
		if row["Field"] == field {
			changes = append(changes, row["OldValue"]+">"+row["NewValue"])
		}
	}
	slices.Sort(changes)
	return strings.Join(changes, " ")
}

func wantEqual(t testing.TB, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %q, want %q", what, got, want)
	}
}
