// Package templates holds the built-in templates of every generated file.
//
// They are text/template with sprig's repeatable functions, between [[ and ]], so that Jinja passes through as it is.
package templates

import (
	"embed"
	"io/fs"
)

//go:embed files
var embedded embed.FS

// Files returns the templates, under the names that override them in dbt.templates_dir.
func Files() fs.FS {
	files, err := fs.Sub(embedded, "files")
	if err != nil {
		panic(err) // only for an invalid path
	}
	return files
}
