package push

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzParseMessage(f *testing.F) {
	for _, line := range []string{
		`{"type":"SCHEMA","stream":"a","schema":{"properties":{"Id":{"type":["null","string"]}}}}`,
		`{"type":"RECORD","stream":"a","record":{"Id":"x\u0000","n":1.10e2,"l":["a"],"z":null}}`,
		`{"type":"STATE","value":{"at": [1, 2]}}`, `{"type":"STATE"}`, `{"type":"BATCH"}`, `{"type":"RECORD","record":null}`, `[`,
	} {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		m, err := parseMessage(line)
		switch {
		case err != nil:
		case !json.Valid(line):
			t.Fatal("took a line that is not JSON")
		case m.kind == "STATE" && (!json.Valid(m.state) || bytes.ContainsRune(m.state, '\n')):
			t.Fatalf("the state %q is not a line of JSON", m.state)
		case m.kind == "RECORD" && m.record == nil:
			t.Fatal("took a RECORD with no record")
		}
		for _, cell := range m.record {
			if !utf8.ValidString(cell) || strings.Contains(cell, "\x00") {
				t.Fatalf("the cell %q cannot be staged", cell)
			}
		}
	})
}
