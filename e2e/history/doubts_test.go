package history

import (
	"strings"
	"testing"
	"time"

	"sf2dbt/internal/fakeorg"
	"sf2dbt/internal/testrig/project"
)

const (
	accountHistory = "stg_salesforce_account_history"
	accountStories = "select extract(day from valid_from), name from main." + accountHistory +
		" where _reason = 'field_history' order by _id, _version"
)

// dayOfLastMonth returns midnight of a day of the month before the org's.
func dayOfLastMonth(org *fakeorg.Org) func(day int) time.Time {
	year, month, _ := org.Now().Date()
	return func(day int) time.Time { return time.Date(year, month-1, day, 0, 0, 0, 0, time.UTC) }
}

// newAccounts returns an org in which Name is shown to be tracked from day 2 on. Of its two accounts,
// the first was renamed then and on day 6, and the second was made on day 3 and had Site edited on day 8.
func newAccounts() (org *fakeorg.Org, ids []string, on func(day int) time.Time) {
	org = fakeorg.New()
	on = dayOfLastMonth(org)
	org.Define(fakeorg.Object{Name: "Account", Fields: []fakeorg.Field{{Name: "Name", Tracked: true}, {Name: "Site"}}})
	ids = []string{
		org.InsertAt("Account", fakeorg.Row{"Name": "a"}, on(1)), org.InsertAt("Account", fakeorg.Row{"Name": "x"}, on(3)),
	}
	org.UpdateAt("Account", ids[0], fakeorg.Row{"Name": "b"}, on(2))
	org.UpdateAt("Account", ids[0], fakeorg.Row{"Name": "c"}, on(6))
	org.UpdateAt("Account", ids[1], fakeorg.Row{"Site": "y"}, on(8))
	return org, ids, on
}

func TestFieldHistoryShowsOnlyWhatItCanProve(t *testing.T) {
	org, ids, on := newAccounts()
	p := project.New(t, project.DuckDB, org, "objects: [{name: Account, history: true}]")
	build := []string{"run", "--select", accountHistory}
	p.Run("run")

	// The history object has not landed, so nothing says that the present values are old ones.
	p.Configure("objects: [{name: Account, field_history: true}]")
	org.Configure(func(s *fakeorg.Settings) { s.ForbidTooling = true })
	p.Run("describe")
	p.Run("generate")
	p.DBT(build...)
	p.Holds("", accountStories)

	// Without the Tooling API, tracking may have ended with the last row.
	p.Run("run", "--select", "Account")
	p.DBT(build...)
	p.Holds("1,;2,b;3,", accountStories)

	org.Configure(func(s *fakeorg.Settings) { s.ForbidTooling = false })
	p.Run("run", "--reconcile")
	p.DBT(build...)
	p.Holds("1,;2,b;3,x", accountStories)
	docs := p.Read("models/staging/salesforce/" + accountHistory + ".yml")
	notes := map[string]string{"name": "Tracked, so", "site": "Not known to be tracked", "id": "Cannot change"}
	for column, note := range notes {
		_, entry, _ := strings.Cut(docs, "- name: "+column+"\n")
		if entry, _, _ = strings.Cut(entry, "- name: "); !strings.Contains(entry, note) {
			t.Errorf("the docs of %s lack %q:\n%s", column, note, entry)
		}
	}

	// A row that comes late changes the past of a record that has no new version. This one does not chain with the next.
	late := fakeorg.Row{"AccountId": ids[0], "Field": "Name", "OldValue": "b", "NewValue": "z"}
	org.InsertAt("AccountHistory", late, on(4))
	p.Run("run", "--reconcile")
	p.DBT(append(build, "--empty")...)
	continues(p, build...)
	p.Holds("1,;2,b;4,;3,x", accountStories)

	p.Configure("objects: [{name: Account, history: true}]")
	p.Run("run")
	p.DBT("run")
	p.Holds("", accountStories)
}

func TestAHashedFieldReachesBackAsItsHashes(t *testing.T) {
	org, ids, on := newAccounts()
	org.InsertAt("Account", fakeorg.Row{"Name": "b"}, on(1))
	p := project.New(t, project.DuckDB, org, "hash_key: 0123456789abcdef0123456789abcdef\n"+
		"objects: [{name: Account, field_history: true, hash_fields: [Name]}]")
	p.Run("run")
	p.DBT("run", "--select", accountHistory)
	p.Holds("2,44", `select old._version, length(old.name) from main.%s as old
inner join main.%[1]s as twin on old.name = twin.name and old.id <> twin.id
where old.id = '%s'`, accountHistory, ids[0])
}

func TestFieldHistoryRefusesWhatWouldMakeItGuess(t *testing.T) {
	org, _, _ := newAccounts()
	p := project.New(t, project.DuckDB, org, "objects: [Account]")
	for settings, message := range map[string]string{
		"{name: Account, field_history: true, include_fields: [Name]}":                      "needs Account.CreatedDate",
		`{name: Account, field_history: true}, {name: AccountHistory, where: "Id != null"}`: "needs every row",
		"{name: Account, fivetran_history: 'old.account; drop table x'}":                    "is not the name of a table",
	} {
		p.Configure("objects: [" + settings + "]")
		p.Run("describe")
		p.Exits(2, "generate").Says(message)
	}
	p.Configure("objects: [Account, {name: User, field_history: true}]")
	p.Exits(3, "run").Says("the user can read no UserHistory", "Turn on field history tracking for User")
}
