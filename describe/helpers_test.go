package describe

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"sf2dbt/internal/config"
	"sf2dbt/internal/schema"
)

// tester is what testing.TB and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal[T any](t tester, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func wantFault(t *testing.T, err error, want ...string) {
	t.Helper()
	if _, isFault := errors.AsType[*config.Error](err); !isFault {
		t.Fatalf("got %v, want a config error with %q", err, want)
	}
	for _, part := range want {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q lacks %q", err, part)
		}
	}
}

func sourceOf(t tester, text string) *config.Source {
	t.Helper()
	cfg, err := config.Parse([]byte(text), "sf2dbt.yml")
	must(t, err)
	return &cfg.Sources[0]
}

func writeFile(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// objectOf makes up an object of text fields.
func objectOf(name string, fields ...string) schema.Object {
	o := schema.Object{Name: name}
	for _, field := range fields {
		o.Fields = append(o.Fields, schema.Field{Name: field, Type: schema.Text})
	}
	return o
}

func resolveObjects(t tester, locked *schema.Source, opts ResolveOptions, objects ...schema.Object) *schema.Source {
	t.Helper()
	source := sourceOf(t, "objects: ['*']")
	live := newCatalog(source, config.Selector{})
	for _, o := range objects {
		o.Fields = slices.Clone(o.Fields)
		live.Objects = append(live.Objects, o)
	}
	resolved, err := Resolve(locked, live, source, opts)
	must(t, err)
	return &resolved
}

func columnsOf(o *schema.Object) map[string]string {
	columns := map[string]string{}
	for _, f := range o.Fields {
		columns[f.Name] = f.Column
	}
	return columns
}

func fieldsWith(o *schema.Object, status schema.Status) []string {
	var names []string
	for _, f := range o.Fields {
		if f.Status == status {
			names = append(names, f.Name)
		}
	}
	return names
}

func namesOf(objects []schema.Object) []string {
	var names []string
	for _, o := range objects {
		names = append(names, o.Name)
	}
	return names
}

// throughLock returns a source as the next run would read it.
func throughLock(t tester, source schema.Source) *schema.Source {
	t.Helper()
	text := lockText(t, source)
	sources, ok := decodeLines([]byte(text))
	if !ok {
		t.Fatalf("not read line by line:\n%s", text)
	}
	must(t, checkSources(sources))
	return &sources[0]
}
