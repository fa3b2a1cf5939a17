package testrig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writeProject(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	files["dbt_project.yml"] = "name: rig\nprofile: rig\n"
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(text), 0o644))
	}
	return dir
}

// failureSpy notes that a test would have failed.
type failureSpy struct {
	testing.TB
	failed bool
}

func (s *failureSpy) Errorf(string, ...any) { s.failed = true }

func TestDBTReportsFailuresAndDeprecations(t *testing.T) {
	dir := writeProject(t, map[string]string{
		"profiles.yml":   DuckDBProfile("rig", "rig.duckdb"),
		"models/one.sql": "select 1 as id",
		"models/one.yml": `
models:
  - name: one
    columns:
      - name: id
        data_tests:
          - accepted_values: {values: [2]}
`,
	})
	spy := &failureSpy{TB: t}
	out, err := TryDBT(spy, dir, "build")
	if err == nil || !strings.Contains(out, "PASS=1 WARN=0 ERROR=1") {
		t.Errorf("want the model built and its test failed, got %v:\n%s", err, out)
	}
	if !spy.failed {
		t.Errorf("test arguments outside `arguments:` were not reported as deprecated:\n%s", out)
	}
}
