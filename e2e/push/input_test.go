package push

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"sf2dbt/internal/dialect"
	"sf2dbt/internal/fakeorg"
	"sf2dbt/internal/testrig/project"
)

const byKey = "action: upsert, external_id: Ext__c, fields: auto"

func TestFilesAreReadAsPeopleSaveThem(t *testing.T) {
	onBoth(t, func(_ *testing.T, f *fixture) {
		files := [][2]string{
			{"a.csv", "Ext__c,Name,Score__c,Due__c\n007,\"O'Neil, \"\"Jo\"\"\",1234567890123456.78,2026-01-31\n#8,NULL,,\n"},
			{"b[1].CSV", "\ufeffLeads;;;\r\n EXT_C ;name;score_c;due_c\r\n\r\n007;\"O'Neil, \"\"Jo\"\"\";1234567890123456,780;2026/1/31\r\n;;;\r\n#8; NULL; ;"},
			{"c.jsonl", "\ufeff" + `{"Ext__c":"007","Name":"O'Neil, \"Jo\"","Score__c":1234567890123456.78,"Due__c":"2026-01-31"}` + "\r\n\r\n" + `{"ext__c":"#8","Name":"NULL","Score__c":null,"_sdc_sequence":1}`},
		}
		for i, file := range files {
			f.Write(file[0], file[1])
			f.define("leads", byKey+", file: '"+file[0]+"'")
			if i == 0 {
				f.push(0, counts{}, "--dry-run").Says("007")
			}
			f.push(0, counts{Succeeded: 2}, "--full")
			f.leads(`#8,NULL,,;007,O'Neil, "Jo",1234567890123456.78,2026-01-31`, "Ext__c", "Name", "Score__c", "Due__c")
			f.Org.HardDelete("Lead", f.Org.IDs("Lead")...)
		}
		f.push(0, counts{Unchanged: 2}, "--dry-run")
	})
}

func TestAmbiguousFilesAreRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, dialect.DuckDB)
	f.define("leads", byKey+", file: a.csv")
	for text, want := range map[string][]string{
		"ext_c,name,due_c\na,\"two\nlines\",2026-01-01\n\nb,x,01/02/2026\n": {`line 5: due_c "01/02/2026"`, "like 2026-01-31"},
		"ext_c;score_c\na;1.234\nb;1,234\nc;12 kg\n":                        {`line 2: score_c "1.234" may be thousands`, "line 3", "line 4"},
		"ext_c,score_c\na,1\nTotal,1\n":                                     {"line 3: the last row"},
		"ext_c,name,Name\na,b,c\n":                                          {"2 columns named name"},
		"ext_c,name\na,b\nA ,c\n":                                           {"come twice"},
		"ext_c,name\na,Pe\xf1a\n":                                           {"UTF-8"},
		"ext_c,name\na,b\nc,d,e\nf,g\n":                                     {"as many values as its header"},
		"ext_c,name\r\na,b\nc,d\r\n":                                        {"both CRLF and LF"},
		"ext_c,name\na,b\n  \nc,d\n":                                        {"only spaces"},
		"":                                                                  {"a.csv"},
	} {
		f.Write("a.csv", text)
		f.Exits(2, "push").Says(want...)
	}
	f.leads("", "Name")
}

const schema = `{"type":"SCHEMA","stream":"leads","schema":{"properties":{"Ext__c":{},"Name":{},"Tags__c":{},"_sdc_sequence":{}}},"key_properties":["Ext__c"]}`

func record(fields string) string {
	return `{"type":"RECORD","stream":"leads","record":{` + fields + `}}`
}

func (f *fixture) singer(code int, lines ...string) project.Outcome {
	f.T.Helper()
	process := f.Command("push", f.name, "--singer")
	process.Stdin = strings.NewReader(strings.Join(lines, "\n"))
	o := process.Finish()
	if o.Code != code {
		f.T.Fatalf("exit %d, want %d\n%s", o.Code, code, o.Stderr)
	}
	return o
}

func TestSingerStreams(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		f.define("leads", byKey)
		const state = `{"type":"STATE","value":{"at": 1.10}}`
		o := f.singer(0, schema, record(`"Ext__c":"a","Name":"first","Tags__c":["a","b"]`), `{"type":"ACTIVATE_VERSION","stream":"leads","version":1}`,
			record(`"Ext__c":"b","Name":"b"`), record(`"Ext__c":"A","Name":"last"`), state)
		if f.counted(o, counts{Succeeded: 2}); o.Stdout != `{"at":1.10}`+"\n" {
			t.Fatalf("standard output is %q", o.Stdout)
		}
		f.counted(f.singer(0, schema, record(`"Ext__c":"A","Name":null`)), counts{Succeeded: 1})
		f.counted(f.singer(0, schema, record(`"Ext__c":"b","Name":"b"`)), counts{Unchanged: 1})
		f.leads("A,,a;b;b,b,", "Ext__c", "Name", "Tags__c")

		f.rejecting("no", "DUPLICATES_DETECTED", -1)
		for _, o := range []project.Outcome{
			f.singer(3, schema, record(`"Ext__c":"c","Name":"no"`), state),
			f.singer(2, schema, `{"type":"BATCH","stream":"leads"}`, state).Says("line 2 is a BATCH"),
			f.singer(2, record(`"Ext__c":"c"`), state).Says("before its SCHEMA"),
			f.singer(2, schema, record(`"Name":"`+strings.Repeat("x", 9<<20)+`"`), state).Says("line 2", "8 MB"),
		} {
			if o.Stdout != "" {
				t.Fatalf("a push that failed printed %q", o.Stdout)
			}
		}
	})
}

func TestAStateIsEmittedWhileTheTapIsStillOpen(t *testing.T) {
	t.Parallel()
	f := newFixture(t, dialect.DuckDB)
	f.Configure("push: [{name: leads, object: Lead, org_id: " + fakeorg.OrgID + ", " + byKey + "}]")
	process := f.Command("push", "leads", "--singer")
	process.Stdout = nil
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	tap, err := process.StdinPipe()
	must(err)
	states, err := process.StdoutPipe()
	must(err)
	must(process.Start())
	_, err = io.WriteString(tap, schema+"\n"+record(`"Ext__c":"a"`)+"\n"+`{"type":"STATE","value":7}`+"\n")
	must(err)
	if line, err := bufio.NewReader(states).ReadString('\n'); line != "7\n" {
		t.Fatalf("read %q, %v", line, err)
	}
	f.leads("a", "Ext__c")
	must(tap.Close())
	f.counted(process.Finish(), counts{Succeeded: 1})
}
