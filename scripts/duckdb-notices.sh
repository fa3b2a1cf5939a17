#!/usr/bin/env bash
# Rewrites duckdb-notices.txt. Go's module of the compiled DuckDB lacks the licences of the libraries in it.
# The argument is DuckDB's source tree, of the version that the module holds.
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
version=$(go list -C "$scripts" -m -f '{{.Version}}' github.com/duckdb/duckdb-go-bindings)
cd "$1"

{
  printf '===== The libraries in DuckDB, as of duckdb-go-bindings %s\n\n' "$version"
  find src third_party extension -type f \( -name LICENSE -o -name NOTICES \) | LC_ALL=C sort | while read -r file; do
    printf -- '----- %s\n\n' "$file"
    cat "$file"
    echo
  done
  printf -- '----- extension/tpch and extension/tpcds\n\nTHE TPC SOFTWARE IS AVAILABLE WITHOUT CHARGE FROM TPC.\n\n'
  sed '/\*\//q' extension/tpcds/dsdgen/dsdgen-c/genrand.cpp
} > "$scripts/duckdb-notices.txt"
