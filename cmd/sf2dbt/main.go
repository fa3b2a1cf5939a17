// Command sf2dbt gets Salesforce into dbt.
package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// version is set by the Makefile.
var version = "dev"

var errSignal = errors.New("stopped by a signal; finished batches are kept, and the next run carries on")

func main() {
	ctx, stop := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	signal.Ignore(syscall.SIGPIPE) // Airflow closes the pipe of a task that it stops, and leases must still be released
	go func() {
		<-signals
		signal.Stop(signals) // a second one kills
		stop(errSignal)
	}()
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// run executes one command line and returns its exit code.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr, started: time.Now()}
	root := a.rootCommand()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if a.summary.Command == "" {
		if err == nil {
			return exitDone // help, version or completion
		}
		a.summary.Command, err = command.Name(), usageError("%v\nSee %s --help", err, command.CommandPath())
	}
	return a.finish(ctx, err)
}
