package main

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"
)

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:     "sf2dbt",
		Short:   "Salesforce into dbt: raw rows in the warehouse, typed and documented staging models in the project",
		Version: version,
		Example: `  sf2dbt demo                 # try it, with no account
  sf2dbt init                 # write sf2dbt.yml
  sf2dbt run && dbt build     # the main job`,
		Long: `sf2dbt lands Salesforce in DuckDB or Snowflake and generates typed, documented dbt staging models.

Exit codes: 0 done; 1 failed; 2 bad usage or config; 3 incomplete, with finished work kept; 4 differences found.`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	flags := root.PersistentFlags()
	flags.StringVar(&a.configPath, "config", "", "the config `file` (default: the nearest sf2dbt.yml upward)")
	flags.StringArrayVarP(&a.selector.Select, "select", "s", nil, "only these `objects`: names, globs or tag:x")
	flags.StringArrayVar(&a.selector.Exclude, "exclude", nil, "not these `objects`: names, globs or tag:x")
	flags.StringSliceVar(&a.orgs, "org", nil, "only these `orgs` of orgs:")
	flags.StringVarP(&a.output, "output", "o", "text", "`format`: text, or json for one line that is printed last")
	flags.StringVar(&a.summaryFile, "summary-file", "", "also write the JSON summary to a `file`, whatever the outcome")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "log more")
	root.AddCommand(
		a.runCommand(),
		a.describeCommand(),
		a.ingestCommand(),
		a.generateCommand(),
		a.diffCommand(),
		a.verifyCommand(),
		a.statusCommand(),
		a.objectsCommand(),
		a.pruneCommand(),
		a.eraseCommand(),
		a.initCommand(),
		a.doctorCommand(),
		a.demoCommand(),
	)
	return root
}

// command completes a command whose work needs no config.
func (a *app) command(c *cobra.Command, work func(ctx context.Context, args []string) error) *cobra.Command {
	if c.Args == nil {
		c.Args = cobra.NoArgs
	}
	c.RunE = func(c *cobra.Command, args []string) error {
		a.summary.Command = c.Name()
		if a.output != "text" && a.output != "json" && a.output != c.Annotations["output"] {
			return usageError("--output %s is not a format of %s\nUse text or json", a.output, c.Name())
		}
		if err := a.selector.Validate(); err != nil {
			return err
		}
		a.display = newDisplay(a.stderr)
		level := slog.LevelInfo
		if a.verbose {
			level = slog.LevelDebug
		}
		a.log = slog.New(slog.NewTextHandler(a.display, &slog.HandlerOptions{Level: level}))
		return work(c.Context(), args)
	}
	return c
}

// configured completes a command whose work needs the config.
func (a *app) configured(c *cobra.Command, work func(ctx context.Context, args []string) error) *cobra.Command {
	return a.command(c, func(ctx context.Context, args []string) error {
		if err := a.loadConfig(); err != nil {
			return err
		}
		return work(ctx, args)
	})
}
