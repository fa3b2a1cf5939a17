package golden

import (
	"flag"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"sf2dbt/describe"
	"sf2dbt/generator"
	"sf2dbt/internal/config"
	"sf2dbt/internal/dialect"
	"sf2dbt/internal/lockfile"
	"sf2dbt/internal/testrig/unit"
	"sf2dbt/internal/warehouse/duckdb"
	"sf2dbt/internal/warehouse/snowflake"
)

var update = flag.Bool("update", false, "rewrite the expected trees")

var dialects = map[string]dialect.Dialect{duckdb.Kind.Name: duckdb.Dialect, snowflake.Kind.Name: snowflake.Dialect}

var must = unit.Must

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// generate runs a case as `describe --from` and `generate` do, and returns the project's folder.
func generate(t *testing.T, name string) string {
	cfg, err := config.Load(filepath.Join(name, config.FileName), duckdb.Kind.WarehouseKind, snowflake.Kind.WarehouseKind)
	must(t, err)
	lockPath, lock := filepath.Join(t.TempDir(), "lock.yml"), &lockfile.Lock{}
	for _, run := range []string{"earlier", "describe"} {
		for i := range cfg.Sources {
			source := &cfg.Sources[i]
			dir := filepath.Join(name, run, source.Name)
			if !exists(dir) {
				continue
			}
			settings := *source
			if run == "earlier" {
				// No objects: list, so whatever the folder holds.
				settings = config.Source{
					Org: source.Org, Name: source.Name, Defaults: source.Defaults, ExcludeObjects: source.ExcludeObjects,
				}
			}
			catalog, err := describe.FromDir(dir, &settings, config.Selector{})
			must(t, err)
			options := describe.ResolveOptions{Naming: cfg.DBT.Naming}
			resolved, err := describe.Resolve(lock.Source(source.Name), catalog, &settings, options)
			must(t, err)
			lock.Set(resolved)
		}
	}
	_, err = lock.Write(lockPath)
	must(t, err)
	lock, err = lockfile.Read(lockPath)
	must(t, err)

	out, err := generator.Generate(cfg, lock.Sources, config.Selector{}, dialects[cfg.Warehouse.Type])
	must(t, err)
	project := t.TempDir()
	plan, err := out.Compare(project)
	must(t, err)
	must(t, plan.Apply(false))
	return project
}

func readTree(t *testing.T, dir string) map[string]string {
	tree := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		tree[name] = strings.ReplaceAll(string(data), "\r\n", "\n")
		return err
	}))
	return tree
}

func TestGolden(t *testing.T) {
	t.Setenv("SNOWFLAKE_PASSWORD", "must never show")
	t.Setenv("RAW_SCHEMA", "must never show")
	configs, err := filepath.Glob("*/" + config.FileName)
	if err != nil || len(configs) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range configs {
		name := filepath.Dir(path)
		t.Run(name, func(t *testing.T) {
			project, expected := generate(t, name), filepath.Join(name, "expected")
			if !exists(filepath.Join(expected, "macros")) {
				must(t, os.RemoveAll(filepath.Join(project, "macros")))
			}
			if *update {
				must(t, os.RemoveAll(expected))
				must(t, os.CopyFS(expected, os.DirFS(project)))
			}
			got, want := readTree(t, project), readTree(t, expected)
			names := slices.AppendSeq(slices.Collect(maps.Keys(got)), maps.Keys(want))
			slices.Sort(names)
			for _, file := range slices.Compact(names) {
				if got[file] != want[file] {
					t.Error(udiff.Unified("expected/"+file, "generated/"+file, want[file], got[file]))
				}
			}
		})
	}
}
