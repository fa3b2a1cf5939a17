#!/usr/bin/env bash
# Prints the licences and notices of Go, of each module in a binary, and of the libraries in DuckDB.
# The arguments are those of `go list`.
set -euo pipefail
shopt -s nullglob nocaseglob

modules=$(go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}' "$@")

while read -r name dir; do
  files=("$dir"/licen[cs]e* "$dir"/unlicense* "$dir"/copying* "$dir"/notice*)
  printf '===== %s\n\n' "$name"
  if [ ${#files[@]} -eq 0 ]; then
    echo "warning: $name has no licence file" >&2
    printf 'This module holds no licence file; see its repository.\n\n'
  fi
  for file in ${files[@]+"${files[@]}"}; do
    find "$file" -type f -exec cat {} +
    echo
  done
done < <(echo "$(go env GOVERSION) $(go env GOROOT)"; sort -u <<< "$modules")

bundled=$(dirname "$0")/duckdb-notices.txt
version=$(go list -m -f '{{.Version}}' github.com/duckdb/duckdb-go-bindings)
if [[ $(head -n 1 "$bundled") != *" $version" ]]; then
  echo "$bundled is of another version of DuckDB; rewrite it with scripts/duckdb-notices.sh" >&2
  exit 1
fi
cat "$bundled"
