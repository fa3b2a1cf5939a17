//go:build upgrade

package upgrade

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sf2dbt/internal/testrig"
	"sf2dbt/internal/testrig/unit"
)

type release struct{ format, commit string }

func releases(t *testing.T) (list []release) {
	t.Helper()
	text, err := os.ReadFile("releases.txt")
	must(t, err)
	for line := range strings.Lines(string(text)) {
		words := strings.Fields(line)
		if len(words) == 0 || strings.HasPrefix(line, "#") {
			continue
		}
		if len(words) != 2 {
			t.Fatalf("releases.txt: %q is not a format and a commit", line)
		}
		list = append(list, release{format: words[0], commit: words[1]})
	}
	if len(list) == 0 {
		t.Fatal("releases.txt lists no release")
	}
	return list
}

// build returns the path of the release's binary, which is built once and kept under .tools.
func (r release) build(t *testing.T) string {
	t.Helper()
	root := testrig.Root(t)
	binary := filepath.Join(root, ".tools", "sf2dbt-"+r.commit, "sf2dbt")
	if _, err := os.Stat(binary); err == nil {
		return binary
	}
	source := t.TempDir()
	export := exec.Command("git", "-C", root, "archive", "--output", filepath.Join(source, "source.tar"), r.commit)
	if out, err := export.CombinedOutput(); err != nil {
		t.Fatalf("read the released commit %s from git's history: %v: %s\n"+
			"In a shallow clone, run `git fetch --unshallow`. In a copy with no history, clone the repository.",
			r.commit, err, strings.TrimSpace(string(out)))
	}
	// An interrupted build must not pass for a finished one.
	partial := binary + ".partial"
	for _, args := range [][]string{
		{"tar", "-xf", "source.tar"},
		{"go", "build", "-tags", "minicore_disabled", "-trimpath", "-buildvcs=false", "-o", partial, "./cmd/sf2dbt"},
	} {
		step := exec.Command(args[0], args[1:]...)
		step.Dir = source
		if out, err := step.CombinedOutput(); err != nil {
			t.Fatalf("build the release %s: %v\n%s", r.commit, err, out)
		}
	}
	must(t, os.Rename(partial, binary))
	return binary
}

var must = unit.Must
