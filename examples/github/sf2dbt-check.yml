# Copy to .github/workflows/ in your dbt repository. docs/ci.md lists the variables and secrets.
name: sf2dbt check

on:
  pull_request:

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: sf2dbt-check-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5

      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false

      - name: Install sf2dbt
        env:
          SF2DBT_REPOSITORY: ${{ vars.SF2DBT_REPOSITORY }}
          SF2DBT_REF: ${{ vars.SF2DBT_REF }}
        run: |
          git clone --quiet "${SF2DBT_REPOSITORY:?set this repository variable to the git URL of sf2dbt}" "$RUNNER_TEMP/sf2dbt"
          git -C "$RUNNER_TEMP/sf2dbt" checkout --quiet "${SF2DBT_REF:-HEAD}"
          make -C "$RUNNER_TEMP/sf2dbt" build
          echo "$RUNNER_TEMP/sf2dbt/bin" >> "$GITHUB_PATH"

      - name: Compare the generated files with the lock file
        run: sf2dbt generate --check

      # Pull requests from forks and from Dependabot get no secrets.
      - name: Compare the lock file with the org
        id: diff
        if: github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]'
        env:
          SF_CLIENT_ID: ${{ secrets.SF_CLIENT_ID }}
          SF_PRIVATE_KEY: ${{ secrets.SF_PRIVATE_KEY }}
        run: sf2dbt diff --fail-on breaking --output markdown | tee "$RUNNER_TEMP/drift.md"

      - name: Comment on the pull request
        if: ${{ !cancelled() && steps.diff.outcome != 'skipped' }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: |
          if [ -s "$RUNNER_TEMP/drift.md" ]; then
            gh pr comment "$PULL_REQUEST" --edit-last --create-if-none --body-file "$RUNNER_TEMP/drift.md"
          fi
