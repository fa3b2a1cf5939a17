# Needs Go, a C compiler, make, python3, and micromamba or PostgreSQL 16.
# Everything else is pinned and installed on first use.

GOLANGCI_LINT_VERSION := v2.16.0
ACTIONLINT_VERSION    := v1.7.12

PYTHON  ?= python3
VERSION ?= $(shell git describe --tags --always 2>/dev/null || echo dev)

# minicore is the Snowflake driver's native telemetry library. sf2dbt never loads it; the tag also leaves it out.
TAGS        := minicore_disabled
LINK_FLAGS  :=
BUILD_FLAGS  = -tags $(TAGS) -trimpath -ldflags "$(LINK_FLAGS) -X main.version=$(VERSION)"
DIST_NAME    = sf2dbt_$(VERSION)_$(shell go env GOOS)_$(shell go env GOARCH)

# Either folder may be a link to one that several checkouts share.
VENV  := $(or $(realpath .venv),$(CURDIR)/.venv)
TOOLS := $(or $(realpath .tools),$(CURDIR)/.tools)

GOLANGCI_LINT := $(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
ACTIONLINT    := $(TOOLS)/actionlint-$(ACTIONLINT_VERSION)/actionlint

export SNOWFLAKE_DISABLE_PLATFORM_DETECTION := true
export SNOWFLAKE_DISABLE_MINICORE           := true
export SF_DISABLE_MINICORE                  := true
export DBT_SEND_ANONYMOUS_USAGE_STATS       := false
export DO_NOT_TRACK                         := 1

# $(call install_venv,folder,requirements) installs unless the folder holds a copy of the same requirements.
define install_venv
@cmp -s $(2) "$(1)/requirements.txt" || { \
	echo "Installing $(2) into $(1)" && \
	$(PYTHON) -m venv "$(1)" && \
	"$(1)/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps -r $(2) && \
	cp $(2) "$(1)/requirements.txt"; }
endef

# $(call install_go_tool,binary,package@version)
define install_go_tool
@test -x "$(1)" || { echo "Installing $(2)" && GOBIN="$$(dirname "$(1)")" go install $(2); }
endef

.PHONY: build install stripped dist install-test test test-short test-race upgrade-test soak airflow-test bench
.PHONY: lint lint-go lint-python lint-actions venv airflow-venv postgres

build:
	go build $(BUILD_FLAGS) -o bin/sf2dbt ./cmd/sf2dbt

install:
	go install $(BUILD_FLAGS) ./cmd/sf2dbt

# What the archive and the wheel both hold.
stripped: LINK_FLAGS := -s -w
stripped:
	go build $(BUILD_FLAGS) -o dist/stripped/sf2dbt ./cmd/sf2dbt
	scripts/notices.sh -tags $(TAGS) ./cmd/sf2dbt > dist/stripped/THIRD_PARTY_NOTICES.txt

# Building the wheel runs `make stripped`.
dist:
	rm -rf dist/$(DIST_NAME) dist/*.whl
	$(PYTHON) -m venv dist/venv
	dist/venv/bin/pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir dist .
	mv dist/stripped dist/$(DIST_NAME)
	cp -R $(wildcard README.md LICENSE* docs examples) dist/$(DIST_NAME)/
	tar -C dist -czf dist/$(DIST_NAME).tar.gz $(DIST_NAME)
	rm -rf dist/$(DIST_NAME) dist/venv

install-test: dist
	scripts/install-test.sh "$(PYTHON)" dist/$(DIST_NAME).tar.gz dist/*.whl

test: venv postgres
	go test -tags $(TAGS) -timeout 60m ./...

# Linking DuckDB into each package of scenarios would take longer than all the unit tests.
UNIT_TESTS = $$(go list -tags $(TAGS) ./... | grep -vE '/(e2e|bench)(/|$$)')

# Leaves out the tests that need Python or the binary.
test-short:
	go test -tags $(TAGS) -short $(UNIT_TESTS) ./e2e

# The e2e tests run the binary, which the race detector does not see into.
test-race: venv postgres
	go test -tags $(TAGS) -race -timeout 60m $(UNIT_TESTS)

# Builds each commit of e2e/upgrade/releases.txt, so it needs git's history.
# With PEER=<commit>, it also hands a project to and from that commit, whose stored format must be the current one.
upgrade-test: venv
	go test -tags $(TAGS),upgrade -timeout 30m -count 1 ./e2e/upgrade -peer "$(PEER)"

soak: venv postgres
	go test -tags $(TAGS) -timeout 3h -count 1 -run TestRandomHistories ./e2e/guarantees -v -seeds 1000
	go test -tags $(TAGS) -timeout 3h -count 1 -run TestRandomHistories ./e2e/push -v -seeds 1000

airflow-test: venv airflow-venv
	go test -tags $(TAGS),airflow -timeout 30m -count 1 -run Airflow ./...

bench: venv postgres
	go run -tags $(TAGS) ./bench $(ARGS)

lint: lint-go lint-python lint-actions

lint-go:
	$(call install_go_tool,$(GOLANGCI_LINT),github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION))
	"$(GOLANGCI_LINT)" run $(or $(PKG),./...)

lint-python: venv
	"$(VENV)/bin/ruff" check .
	"$(VENV)/bin/ruff" format --check .
	"$(VENV)/bin/mypy" .

lint-actions:
	$(call install_go_tool,$(ACTIONLINT),github.com/rhysd/actionlint/cmd/actionlint@$(ACTIONLINT_VERSION))
	"$(ACTIONLINT)" examples/github/*.yml

venv:
	$(call install_venv,$(VENV),rig/requirements.txt)

postgres:
	@scripts/install-postgres.sh "$(TOOLS)/postgresql"

airflow-venv:
	$(call install_venv,$(TOOLS)/airflow,rig/requirements-airflow.txt)
