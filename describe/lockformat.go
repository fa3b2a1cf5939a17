package describe

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"sf2dbt/internal/config"
	"sf2dbt/internal/schema"
)

// The lock is YAML in which each source, object and field is one line of JSON. That diffs by field,
// and a JSON decoder reads it many times faster than a YAML parser, which only reformatted files need.
const (
	lockVersion = 1
	lockHeader  = "# Written by sf2dbt describe. Commit this file: it keeps table and column names from moving. Do not edit it.\n" +
		"version: 1\nsources:\n"
	sourceLine  = "  - source: "
	objectsLine = "    objects:\n"
	objectLine  = "      - object: "
	fieldsLine  = "        fields:\n"
	fieldLine   = "          - "

	maxReformattedBytes = 32 << 20
)

type lockFile struct {
	Version int
	Sources []sourceEntry
}

type sourceEntry struct {
	Source  lockSource
	Objects []objectEntry
}

type objectEntry struct {
	Object lockObject
	Fields []lockField
}

type lockSource struct {
	Name   string `json:"name"`
	Naming string `json:"naming"`
}

type lockObject struct {
	Name          string `json:"name"`
	Table         string `json:"table"`
	Label         string `json:"label,omitempty"`
	KeyPrefix     string `json:"key_prefix,omitempty" yaml:"key_prefix"`
	Stamp         string `json:"stamp,omitempty"`
	Replicateable bool   `json:"replicateable,omitempty"`
	Removed       bool   `json:"removed,omitempty"`
	Reason        string `json:"reason,omitempty"`
}

type lockField struct {
	Name           string                 `json:"name"`
	Column         string                 `json:"column,omitempty"`
	Type           schema.Type            `json:"type"`
	SalesforceType string                 `json:"sf_type,omitempty" yaml:"sf_type"`
	Status         schema.Status          `json:"status,omitempty"`
	Label          string                 `json:"label,omitempty"`
	Help           string                 `json:"help,omitempty"`
	Description    string                 `json:"description,omitempty"`
	Compliance     []string               `json:"compliance,omitempty"`
	Classification string                 `json:"classification,omitempty"`
	Calculated     bool                   `json:"calculated,omitempty"`
	Formula        string                 `json:"formula,omitempty"`
	BlanksAsZero   bool                   `json:"blanks_as_zero,omitempty" yaml:"blanks_as_zero"`
	Relationship   string                 `json:"relationship,omitempty"`
	TargetColumn   string                 `json:"target_column,omitempty" yaml:"target_column"`
	References     []string               `json:"references,omitempty"`
	KeyPrefixes    map[string]string      `json:"key_prefixes,omitempty" yaml:"key_prefixes"`
	Restricted     bool                   `json:"restricted,omitempty"`
	Picklist       []schema.PicklistValue `json:"picklist,omitempty"`
}

func toLock(f *schema.Field) lockField {
	return lockField{
		f.Name, f.Column, f.Type, f.SalesforceType, f.Status, f.Label, f.Help, f.Description, f.Compliance, f.Classification,
		f.Calculated, f.Formula, f.BlanksAsZero, f.Relationship, f.TargetColumn, f.References, f.KeyPrefixes, f.Restricted, f.Picklist,
	}
}

func (e *objectEntry) object() schema.Object {
	o := schema.Object{
		Name: e.Object.Name, Table: e.Object.Table, Label: e.Object.Label, KeyPrefix: e.Object.KeyPrefix,
		Replicateable: e.Object.Replicateable, Removed: e.Object.Removed, Reason: e.Object.Reason,
		Fields: make([]schema.Field, len(e.Fields)),
	}
	for i := range e.Fields {
		f := &e.Fields[i]
		o.Fields[i] = schema.Field{
			Name: f.Name, Column: f.Column, Type: f.Type, SalesforceType: f.SalesforceType, Status: f.Status,
			Label: f.Label, Help: f.Help, Description: f.Description, Compliance: f.Compliance, Classification: f.Classification,
			Calculated: f.Calculated, Formula: f.Formula, BlanksAsZero: f.BlanksAsZero,
			Relationship: f.Relationship, TargetColumn: f.TargetColumn, References: f.References, KeyPrefixes: f.KeyPrefixes,
			Restricted: f.Restricted, Picklist: f.Picklist,
			Filterable: f.Name == e.Object.Stamp, // so that Stamp and Essential answer as they did for the org
		}
	}
	return o
}

// A lineWriter writes lines that end in JSON, and keeps the first error.
type lineWriter struct {
	bytes.Buffer
	err error
}

func (w *lineWriter) line(start string, value any) {
	w.WriteString(start)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	if w.err == nil {
		w.err = encoder.Encode(value)
	}
}

func encodeLock(sources []schema.Source) ([]byte, error) {
	parts := [][]byte{[]byte(lockHeader)}
	for _, s := range sources {
		writers := make([]lineWriter, 1+len(s.Objects))
		writers[0].line(sourceLine, lockSource{s.Name, s.Naming})
		writers[0].WriteString(objectsLine)
		inParallel(len(s.Objects), func(i int) {
			w, o := &writers[1+i], &s.Objects[i]
			w.line(objectLine, lockObject{o.Name, o.Table, o.Label, o.KeyPrefix, o.Stamp(), o.Replicateable, o.Removed, o.Reason})
			w.WriteString(fieldsLine)
			for j := range o.Fields {
				w.line(fieldLine, toLock(&o.Fields[j]))
			}
		})
		for i := range writers {
			if writers[i].err != nil {
				return nil, writers[i].err
			}
			parts = append(parts, escapeForYAML(writers[i].Bytes()))
		}
	}
	return bytes.Join(parts, nil), nil
}

// escapeForYAML escapes the characters that JSON leaves as they are but YAML refuses or folds.
func escapeForYAML(text []byte) []byte {
	var out []byte
	for {
		at := bytes.IndexFunc(text, func(c rune) bool { return c >= 0x7f && (c <= 0x9f || c == 0xfeff || c == 0xfffe || c == 0xffff) })
		if at < 0 {
			return append(out, text...)
		}
		c, size := utf8.DecodeRune(text[at:])
		out, text = fmt.Appendf(append(out, text[:at]...), `\u%04x`, c), text[at+size:]
	}
}

var (
	versionLine    = regexp.MustCompile(`(?m)^version: *(\d{1,9})`)
	conflictMarker = regexp.MustCompile(`(?m)^(<{7}|={7}|>{7})`)
)

func decodeLock(text []byte) ([]schema.Source, *config.Error) {
	if sources, ok := decodeLines(text); ok {
		return sources, nil
	}
	if at := conflictMarker.FindIndex(text); at != nil {
		return nil, &config.Error{Line: 1 + bytes.Count(text[:at[0]], []byte("\n")),
			Message: "the lock file holds a merge conflict\nTake the side that is already deployed, then run `sf2dbt describe`"}
	}
	if m := versionLine.FindSubmatch(text); m != nil {
		if version, err := strconv.Atoi(string(m[1])); err == nil && version > lockVersion {
			return nil, &config.Error{Message: fmt.Sprintf("the lock file has version %d, and this sf2dbt reads version %d\nUpgrade sf2dbt", version, lockVersion)}
		}
	}
	if len(text) > maxReformattedBytes {
		return nil, damaged(fmt.Sprintf("the lock file was edited, and above %d MB it must be as sf2dbt wrote it", maxReformattedBytes>>20))
	}
	var file lockFile
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&file); err != nil {
		return nil, damaged(fmt.Sprintf("not a lock file: %.300s", err))
	}
	if file.Version != lockVersion {
		return nil, damaged("not a lock file: it has no version")
	}
	sources := make([]schema.Source, len(file.Sources))
	for i, s := range file.Sources {
		sources[i] = schema.Source{Name: s.Source.Name, Naming: s.Source.Naming}
		for j := range s.Objects {
			sources[i].Objects = append(sources[i].Objects, s.Objects[j].object())
		}
	}
	return sources, nil
}

// decodeLines reads exactly the layout that encodeLock writes.
func decodeLines(text []byte) (sources []schema.Source, ok bool) {
	if text, ok = bytes.CutPrefix(text, []byte(lockHeader)); !ok {
		return nil, false
	}
	sections, ok := splitAt(text, sourceLine)
	if !ok {
		return nil, false
	}
	for _, section := range sections {
		var s lockSource
		head, body, found := bytes.Cut(section, []byte("\n"+objectsLine))
		blocks, ok := splitAt(body, objectLine)
		if !found || !ok || !decodeStrictly(head, &s) {
			return nil, false
		}
		objects, read := make([]schema.Object, len(blocks)), make([]bool, len(blocks))
		inParallel(len(blocks), func(i int) { objects[i], read[i] = decodeObject(blocks[i]) })
		if slices.Contains(read, false) {
			return nil, false
		}
		sources = append(sources, schema.Source{Name: s.Name, Naming: s.Naming, Objects: objects})
	}
	return sources, true
}

func decodeObject(block []byte) (schema.Object, bool) {
	head, body, found := bytes.Cut(block, []byte("\n"+fieldsLine))
	lines, ok := splitAt(body, fieldLine)
	entry := objectEntry{Fields: make([]lockField, 0, len(lines))}
	list := slices.Concat([]byte("["), bytes.Join(lines, []byte(",")), []byte("]"))
	ok = ok && found && decodeStrictly(head, &entry.Object) && decodeStrictly(list, &entry.Fields)
	return entry.object(), ok
}

// splitAt cuts text before each line that has the start, and drops the starts. The first line must have it.
func splitAt(text []byte, start string) (parts [][]byte, ok bool) {
	for len(text) > 0 {
		if text, ok = bytes.CutPrefix(text, []byte(start)); !ok {
			return nil, false
		}
		end := 0
		for line := range bytes.Lines(text) {
			if end += len(line); bytes.HasPrefix(text[end:], []byte(start)) {
				break
			}
		}
		parts, text = append(parts, text[:end]), text[end:]
	}
	return parts, true
}

func decodeStrictly(text []byte, to any) bool {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(to) == nil && decoder.InputOffset() == int64(len(text))
}
