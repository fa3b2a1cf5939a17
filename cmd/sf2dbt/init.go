package main

import (
	"context"
	"errors"
	"path/filepath"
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
		written, err := scaffold.Write(dir, scaffold.Options{})
		if errors.Is(err, scaffold.ErrExists) {
			return usageError("%v", err)
		} else if err != nil {
			return err
		}
		a.summary.Changed, a.summary.Result = true, written
		a.say(`Wrote %s.

Next: set SF_URL, SF_CLIENT_ID and SF_CLIENT_SECRET, and check the warehouse and the objects in %s. Then, in its folder:

  sf2dbt doctor
  sf2dbt run && dbt build
`, strings.Join(written, ", "), filepath.Join(dir, "sf2dbt.yml"))
		return nil
	})
}
