#!/usr/bin/env bash
# Installs sf2dbt in each way that the README names, outside the checkout, and runs the demo with each.
# The arguments are Python, and the archive and the wheel of `make dist`. What is built here is the last commit.
set -euo pipefail
python=$1 archive=$PWD/$2 wheel=$PWD/$3 repository=file://$PWD commit=$(git rev-parse HEAD)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# try NAME BINARY runs with an empty PATH, so with no compiler and no Python.
try() {
  PATH='' "$2" --version | grep -E '^sf2dbt version [0-9]+\.[0-9]+\.[0-9]+ \(.+\)$'
  PATH='' "$2" demo "demo-$1" > /dev/null
  test -s "demo-$1/sf2dbt.lock.yml"
}

# has_notices FOLDER
has_notices() {
  for heading in '===== github.com/duckdb/duckdb-go/' '----- third_party/zstd/'; do
    find "$1" -name THIRD_PARTY_NOTICES.txt -exec cat {} + | grep -c "^$heading" > /dev/null
  done
}

mkdir archive
tar -xzf "$archive" -C archive --strip-components 1
has_notices archive
try archive archive/sf2dbt

"$python" -m venv wheel
PATH='' wheel/bin/pip install --quiet --disable-pip-version-check --no-index "$wheel"
has_notices wheel
try wheel wheel/bin/sf2dbt

"$python" -m venv git
git/bin/pip install --quiet --disable-pip-version-check "git+$repository@$commit"
has_notices git
try git git/bin/sf2dbt

git clone --quiet "$repository" clone
git -C clone checkout --quiet "$commit"
GOBIN=$folder/go go install -C clone -tags '' -trimpath -buildvcs=true ./cmd/sf2dbt
rm -rf clone
try go go/sf2dbt
