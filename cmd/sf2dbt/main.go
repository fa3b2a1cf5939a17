// Command sf2dbt gets Salesforce into dbt.
package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"
)

// version is set by the Makefile.
var version string

var errSignal = errors.New("stopped by a signal; finished batches are kept, and the next run carries on")

// lastCall is how long after a signal on_finish may still run. Airflow kills a task 5 seconds after SIGTERM.
const lastCall = 4 * time.Second

func main() {
	ctx, stop := context.WithCancelCause(context.Background())
	patience, giveUp := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	signal.Ignore(syscall.SIGPIPE) // Airflow closes the pipe of a task that it stops, and leases must still be released
	go func() {
		<-signals
		signal.Stop(signals) // a second one kills
		stop(errSignal)
		time.AfterFunc(lastCall, giveUp)
	}()
	os.Exit(run(ctx, patience, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// run executes one command line and returns its exit code. The work ends with ctx, and on_finish with patience.
func run(ctx, patience context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr, started: time.Now(), duckDBWait: duckDBWait}
	root := a.rootCommand()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if a.summary.Command == "" {
		if err == nil {
			return exitDone // help, version or completion
		}
		a.summary.Command, err = command.Name(), a.badUsage(command, args, err)
	}
	if ctx.Err() != nil && err != nil && exitCode(err) != exitIncomplete {
		err = context.Cause(ctx)
	}
	return a.finish(patience, err)
}

// buildVersion falls back on what go install recorded of the checkout.
func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" && info.Main.Version != "" {
		return info.Main.Version
	}
	return "dev"
}
