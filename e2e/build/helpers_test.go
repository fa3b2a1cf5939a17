package build

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"sf2dbt/internal/fakeorg"
	"sf2dbt/internal/testrig"
	"sf2dbt/internal/testrig/project"
	"sf2dbt/internal/testrig/unit"
)

const relayVariable = "SF2DBT_TEST_DBT_RELAY"

// TestMain also plays dbt.command: it hands its arguments to the test, which has a warm dbt to run them.
func TestMain(m *testing.M) {
	url := os.Getenv(relayVariable)
	if url == "" {
		os.Exit(m.Run())
	}
	args, _ := json.Marshal(os.Args[1:])
	response, err := http.Post(url, "application/json", bytes.NewReader(args))
	if err != nil {
		panic(err)
	}
	_, _ = io.Copy(os.Stdout, response.Body)
	_ = response.Body.Close()
	code, _ := strconv.Atoi(response.Header.Get("Exit-Code"))
	os.Exit(code)
}

// A shop is a project with the user's own models:
//
//	Account, Contact ─▶ people ─▶ report        Lead ─▶ leads
//
// While the table main.faults has the row "model", people fails. With "test", its test does.
type shop struct {
	*project.Project
	starts atomic.Int64
	// afterDBT, if set, is called when dbt has ended and before sf2dbt knows.
	afterDBT atomic.Pointer[func()]
	edits    int
}

const (
	people = `{{ config(materialized='table') }}
select a.name, c.last_name, %d as edition, {{ factor() }} as factor,
  cast((select max(fault) from main.faults where fault = 'model') as integer) as fault
from {{ ref('stg_salesforce_account') }} as a left join {{ ref('stg_salesforce_contact') }} as c on c.account_id = a.id`
	factor = "{%% macro factor() %%}%d{%% endmacro %%}"
)

func newShop(t *testing.T, d project.Warehouse) *shop {
	org := fakeorg.New()
	org.Define(
		fakeorg.Object{Name: "Account", Fields: []fakeorg.Field{{Name: "Name"}}},
		fakeorg.Object{Name: "Lead", Fields: []fakeorg.Field{{Name: "Name"}}},
		fakeorg.Object{Name: "Contact", Fields: []fakeorg.Field{
			{Name: "LastName"}, {Name: "AccountId", ReferenceTo: []string{"Account"}},
		}},
	)
	for i := range 12 {
		name := strconv.Itoa(i)
		org.Insert("Contact", fakeorg.Row{"LastName": name, "AccountId": org.Insert("Account", fakeorg.Row{"Name": name})})
		org.Insert("Lead", fakeorg.Row{"Name": name})
	}
	self, err := os.Executable()
	must(t, err)
	s := &shop{Project: project.New(t, d, org,
		fmt.Sprintf("objects: [Account, Contact, {name: Lead, history: true}]\ndbt: {command: %q, tests: none}", self))}
	relay := httptest.NewServer(http.HandlerFunc(s.runDBT))
	t.Cleanup(relay.Close)
	s.Env = append(s.Env, relayVariable+"="+relay.URL)
	s.Write("models/my marts/people.sql", fmt.Sprintf(people, 0))
	s.Write("models/report.sql", "{{ config(materialized='table') }} select * from {{ ref('people') }}")
	s.Write("models/leads.sql", "{{ config(materialized='table') }}"+
		"select name, {{ var('goal', 1) }} as goal from {{ ref('stg_salesforce_lead_history') }}")
	s.Write("models/people.yml", `models: [{name: people, columns: [{name: fault, data_tests: [
  {not_null: {config: {where: "exists (select 1 from main.faults as f where f.fault = 'test')"}}}]}]}]`)
	s.Write("macros/factor.sql", fmt.Sprintf(factor, 0))
	s.Run("run")
	s.Query("create schema if not exists main")
	s.Query("create table main.faults (fault varchar)")
	return s
}

func (s *shop) runDBT(w http.ResponseWriter, r *http.Request) {
	var args []string
	_ = json.NewDecoder(r.Body).Decode(&args)
	s.starts.Add(1)
	out, err := testrig.TryDBT(s.T, s.Dir, args...)
	if after := s.afterDBT.Swap(nil); after != nil {
		(*after)()
	}
	if err != nil {
		w.Header().Set("Exit-Code", strings.TrimPrefix(err.Error(), "exit status "))
	}
	_, _ = io.WriteString(w, out)
}

// change edits a record.
func (s *shop) change(object string) {
	s.edits++
	field := map[bool]string{false: "Name", true: "LastName"}[object == "Contact"]
	s.Org.Update(object, s.Org.IDs(object)[0], fakeorg.Row{field: fmt.Sprint("edit ", s.edits)})
}

// summary is the part of the JSON summary that is about dbt.
type summary struct {
	Changed  bool
	Selector string
	Objects  []project.Object
	DBT      struct {
		Status              string
		Built, Failed, Owed []string
	}
}

func (s *shop) summary(code int, args ...string) (parsed summary) {
	s.T.Helper()
	outcome := s.Exits(code, append([]string{"--output", "json"}, args...)...)
	must(s.T, json.Unmarshal([]byte(outcome.Stdout), &parsed))
	return parsed
}

// builds fails the test unless a build starts dbt once and builds just the models, or does not start it if none.
func (s *shop) builds(code int, models string, args ...string) summary {
	s.T.Helper()
	s.starts.Store(0)
	got := s.summary(code, append([]string{"build"}, args...)...)
	var built []string
	for _, id := range got.DBT.Built {
		built = append(built, strings.TrimPrefix(strings.TrimPrefix(id, "model.analytics."), "stg_salesforce_"))
	}
	want, starts := strings.Fields(models), int64(1)
	if len(want) == 0 && code == 0 {
		starts = 0
	}
	slices.Sort(built)
	slices.Sort(want)
	if !slices.Equal(built, want) || s.starts.Load() != starts {
		s.T.Fatalf("build %v built %v with %d starts of dbt, want %v\n%+v", args, built, s.starts.Load(), want, got.DBT)
	}
	return got
}

var must = unit.Must
