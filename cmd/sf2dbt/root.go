package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:     "sf2dbt",
		Short:   "Salesforce into dbt: raw rows in the warehouse, typed and documented staging models in the project",
		Version: buildVersion(),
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
	flags.StringSliceVar(&a.orgs, "org", nil, "only these `orgs`, where the config has several")
	a.reportFlags(flags)
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "also log each request to Salesforce")
	root.Flags().Bool("version", false, "print the version")
	flags.BoolP("help", "h", false, "show help")
	root.AddCommand(
		a.runCommand(),
		a.describeCommand(),
		a.ingestCommand(),
		a.generateCommand(),
		a.diffCommand(),
		a.verifyCommand(),
		a.pushCommand(),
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

// reportFlags adds the flags that say where the summary goes.
func (a *app) reportFlags(flags *pflag.FlagSet) {
	flags.StringVarP(&a.output, "output", "o", "text", "`format`: text, or json for one line that is printed last")
	flags.StringVar(&a.summaryFile, "summary-file", "", "also write the JSON summary to a `file`, whatever the outcome")
}

// badUsage words a refused command line. Parsing stopped at the fault, so it looks past that for where the summary goes.
func (a *app) badUsage(c *cobra.Command, args []string, err error) error {
	flags := pflag.NewFlagSet(c.Name(), pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.BoolP("help", "h", false, "")
	a.reportFlags(flags)
	_ = flags.Parse(args) // what it read before a fault still counts
	return usageError("%s\nSee %s --help", strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n\n", "\n"), c.CommandPath())
}

// noArguments speaks to those who write --select Account Contact, as they would for dbt.
func noArguments(c *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes no argument, and got %q\nTo pick objects, join them with commas: --select Account,Contact", c.Name(), args[0])
	}
	return nil
}

// command completes a command whose work needs no config.
func (a *app) command(c *cobra.Command, work func(ctx context.Context, args []string) error) *cobra.Command {
	if c.Args == nil {
		c.Args = noArguments
	}
	c.RunE = func(c *cobra.Command, args []string) error {
		a.summary.Command = c.Name()
		a.dropOldSummary()
		if a.output != "text" && a.output != "json" && a.output != c.Annotations["output"] {
			return usageError("--output %s is not a format of %s\nUse %s", a.output, c.Name(), strings.TrimPrefix(c.Annotations["output"]+", text or json", ", "))
		}
		if a.skipCode < 0 || a.skipCode > 255 {
			return usageError("--skip-exit-code %d is not an exit code\nUse one up to 255, such as 99", a.skipCode)
		}
		if err := a.selector.Validate(); err != nil {
			return err
		}
		a.display = newDisplay(a.stderr)
		log.SetOutput(a.display)
		log.SetFlags(log.LstdFlags | log.LUTC)
		if a.log = slog.Default(); a.verbose {
			slog.SetLogLoggerLevel(slog.LevelDebug)
		}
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
