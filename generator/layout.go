package generator

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"sf2dbt/internal/config"
)

// A layout gives each root's folder in a dbt project.
type layout map[root]string

// readLayout reads dbt_project.yml. A folder without one gets dbt's defaults.
func readLayout(dir string) (layout, error) {
	name := filepath.Join(dir, "dbt_project.yml")
	data, err := os.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// Nodes, since dbt puts up with a key that is set twice and decoding does not.
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return nil, &config.Error{File: name, Message: fmt.Sprintf("%v\nCorrect it; `dbt debug` checks the file", err)}
	}
	folder := func(key, usual string) (string, error) {
		var paths []string
		for _, top := range document.Content {
			for i := 0; i+1 < len(top.Content); i += 2 {
				if value := top.Content[i+1]; top.Content[i].Value == key && value.Decode(&paths) != nil {
					return "", &config.Error{File: name, Line: value.Line, Message: fmt.Sprintf("%s is not a list of folders\nWrite `%[1]s: [%s]`", key, usual)}
				}
			}
		}
		if len(paths) == 0 || slices.ContainsFunc(paths, func(p string) bool { return path.Clean(p) == usual }) {
			return usual, nil
		}
		for _, p := range paths {
			if !strings.Contains(p, "{{") && !filepath.IsAbs(p) {
				return path.Clean(filepath.ToSlash(p)), nil
			}
		}
		return "", &config.Error{File: name, Message: key + " holds only Jinja or absolute paths\nAdd a plain, relative folder for the generated files"}
	}
	models, errModels := folder("model-paths", "models")
	macros, errMacros := folder("macro-paths", "macros")
	docs, errDocs := folder("docs-paths", models)
	return layout{modelRoot: models, macroRoot: macros, docsRoot: docs}, errors.Join(errModels, errMacros, errDocs)
}

func (l layout) path(f *file) string { return path.Join(l[f.root], f.name) }

// generated returns the folders that can hold generated files.
func (l layout) generated() []string {
	return slices.Compact([]string{path.Join(l[modelRoot], "staging"), path.Join(l[docsRoot], "staging"), path.Join(l[macroRoot], macroFolder)})
}
