package snowflakeconfig

import (
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"sf2dbt/internal/config"
)

// A Target is one output of a dbt profile, of any adapter.
type Target struct {
	Name, Type string
	File       string // the profiles.yml

	keys map[string]yaml.Node
}

// DefaultTarget returns the target that dbt uses for the project when it is given none.
func DefaultTarget(projectDir string) (Target, error) {
	return readTarget(projectDir, "default", config.Value{Key: "the dbt target"})
}

var (
	envVarCall = regexp.MustCompile(`\{\{\s*env_var\(\s*['"](\w+)['"]\s*(?:,\s*['"]([^'"{}]*)['"]\s*)?\)\s*\}\}`)
	// noFile matches other Jinja, and :memory:, md: and URLs, but not a drive letter.
	noFile = regexp.MustCompile(`\{[{%]|^:|^\w{2,}:`)
)

// DuckDBFile returns the target's path as sf2dbt.yml spells it, with ${VAR} for env_var(), or nothing if it names no file.
func (t Target) DuckDBFile() string {
	path := envVarCall.ReplaceAllStringFunc(jinjaSetting(t.keys["path"], "path", t.File, "").Raw, func(call string) string {
		m := envVarCall.FindStringSubmatch(call)
		return "${" + strings.TrimSuffix(m[1]+":-"+m[2], ":-") + "}"
	})
	if t.Type != "duckdb" || noFile.MatchString(path) {
		return ""
	}
	return path
}
