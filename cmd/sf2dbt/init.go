package main

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sf2dbt/internal/scaffold"
)

func (a *app) initCommand() *cobra.Command {
	return a.command(&cobra.Command{
		Use:     "init [DIR]",
		Short:   "Write sf2dbt.yml into a dbt project, or start a new project on DuckDB",
		Example: "  sf2dbt init\n  sf2dbt init analytics",
		Args:    cobra.MaximumNArgs(1),
	}, func(_ context.Context, args []string) error {
		dir := append(args, ".")[0]
		if a.configPath != "" {
			return usageError("init writes sf2dbt.yml, and takes no --config\nName its folder, as in: sf2dbt init analytics")
		}
		written, err := scaffold.Write(dir, scaffold.Options{})
		if errors.Is(err, scaffold.ErrExists) {
			return usageError("%v", err)
		} else if err != nil {
			return err
		}
		a.summary.Changed, a.summary.Result = true, written
		edits, enter := "list your objects", ""
		if !slices.Contains(written, "profiles.yml") {
			edits += ", and point warehouse: at the database of your dbt profile"
		}
		if filepath.Clean(dir) != "." {
			enter = "cd " + shellWord(dir) + " && "
		}
		a.say(`Wrote %s. Next:

  1. In %s, %s.
  2. Set SF_URL, SF_CLIENT_ID and SF_CLIENT_SECRET, from a Salesforce app with the client credentials flow.
  3. %ssf2dbt doctor
  4. sf2dbt run && dbt build
`, strings.Join(written, ", "), filepath.Join(dir, "sf2dbt.yml"), edits, enter)
		return nil
	})
}
