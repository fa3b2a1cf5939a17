package snowflakeconfig

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"sf2dbt/internal/config"
)

// profileKeys maps the keys of a dbt-snowflake target to those of a connection.
var profileKeys = map[string]string{
	"account": "account", "user": "user", "role": "role", "warehouse": "warehouse", "database": "database",
	"authenticator": "authenticator", "password": "password", "token": "token", "oauth_client_id": "oauth_client_id",
	"private_key": "private_key", "private_key_path": "private_key_file", "private_key_passphrase": "private_key_passphrase",
	"host": "host", "port": "port", "protocol": "protocol",
}

// readTarget reads a target of the dbt project's profile. The name "default" stands for the profile's own choice.
func readTarget(projectDir, target string, at config.Value) (Target, error) {
	name, err := profileName(projectDir, at)
	if err != nil {
		return Target{}, err
	}
	path, err := findProfiles(projectDir, at)
	if err != nil {
		return Target{}, err
	}
	profiles, err := readYAML(path, at)
	if err != nil {
		return Target{}, err
	}
	profile := mapping(profiles[name])
	outputs := mapping(profile["outputs"])
	if len(outputs) == 0 {
		return Target{}, at.Errorf("needs the profile %s with its outputs, which %s does not have\nAdd it, or set DBT_PROFILES_DIR to the folder that has it", name, path)
	}
	if _, exists := outputs[target]; !exists && target == "default" {
		if target, err = jinjaSetting(profile["target"], "target", path, "").expand(); err != nil {
			return Target{}, err
		}
	}
	output := mapping(outputs[target])
	if len(output) == 0 {
		return Target{}, at.Errorf("is %q, which the profile %s in %s does not have\nUse one of: %s", target, name, path, strings.Join(slices.Sorted(maps.Keys(outputs)), ", "))
	}
	kind, err := jinjaSetting(output["type"], "type", path, "").expand()
	return Target{Name: target, Type: kind, File: path, keys: output}, err
}

func fromProfile(projectDir, name string, at config.Value) (connection, error) {
	target, err := readTarget(projectDir, name, at)
	if err != nil {
		return nil, err
	}
	if target.Type != "snowflake" {
		return nil, at.Errorf("is %q, whose type in %s is %q\nName a target of type snowflake", target.Name, target.File, target.Type)
	}
	c := connection{}
	for theirs, ours := range profileKeys {
		if s := jinjaSetting(target.keys[theirs], theirs, target.File, projectDir); s.IsSet() {
			c[ours] = s
		}
	}
	return c, nil
}

func dbtVariable(name string) string {
	return cmp.Or(os.Getenv("DBT_ENGINE_"+name), os.Getenv("DBT_"+name))
}

func profileName(projectDir string, at config.Value) (string, error) {
	if name := dbtVariable("PROFILE"); name != "" {
		return name, nil
	}
	path := filepath.Join(projectDir, "dbt_project.yml")
	project, err := readYAML(path, at)
	if err != nil {
		return "", err
	}
	name := jinjaSetting(project["profile"], "profile", path, "")
	if !name.IsSet() {
		return "", name.Errorf("is not set, and warehouse.dbt_target needs it\nName the project's profile there")
	}
	return name.expand()
}

// findProfiles looks where dbt does, whether it is run in the project's folder or in this one.
func findProfiles(projectDir string, at config.Value) (string, error) {
	home, _ := os.UserHomeDir()
	dirs := []string{projectDir, ".", filepath.Join(home, ".dbt")}
	if dir := dbtVariable("PROFILES_DIR"); dir != "" {
		dirs = []string{(&config.Config{Dir: "."}).Resolve(dir)}
	}
	for _, dir := range dirs {
		if path := filepath.Join(dir, "profiles.yml"); exists(path) {
			return path, nil
		}
	}
	return "", at.Errorf("needs profiles.yml, which is not in %s\nSet DBT_PROFILES_DIR to its folder", strings.Join(slices.Compact(dirs), " or "))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

var yamlLine = regexp.MustCompile(`line (\d+)`)

// readYAML keeps only the line of a syntax error, whose text can quote a secret.
func readYAML(path string, at config.Value) (map[string]yaml.Node, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, at.Errorf("needs a file that cannot be read: %v\nCheck dbt.project_dir and the file's permissions", err)
	}
	var keys map[string]yaml.Node
	if err := yaml.Unmarshal(data, &keys); err != nil {
		failure := &config.Error{File: path, Message: "this is not a valid YAML mapping\nCheck its indentation, that no key stands twice, and that each {{ … }} is in quotes"}
		if m := yamlLine.FindStringSubmatch(err.Error()); m != nil {
			failure.Line, _ = strconv.Atoi(m[1])
		}
		return nil, failure
	}
	return keys, nil
}

// mapping returns a node's keys, with anchors merged in. Anything but a mapping has none.
func mapping(node yaml.Node) map[string]yaml.Node {
	var keys map[string]yaml.Node
	if node.Decode(&keys) != nil {
		return nil
	}
	return keys
}

func jinjaSetting(node yaml.Node, key, path, dir string) setting {
	v := config.Value{Key: key, File: path, Line: node.Line}
	if node.Decode(&v.Raw) != nil {
		v.Raw = "{{" // a list or a mapping, such as an unquoted {{ … }}, which fails if it is used
	}
	return setting{v, func() (string, error) {
		text, err := renderJinja(v.Raw)
		if err != nil {
			return "", v.Errorf("%v", err)
		}
		return text, nil
	}, dir}
}
