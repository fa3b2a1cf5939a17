package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"sf2dbt/ingest"
	"sf2dbt/internal/atomicfile"
	"sf2dbt/internal/drift"
)

// A summary is what --output json prints, --summary-file holds and on_finish reads.
type summary struct {
	Command  string  `json:"command"`
	Status   string  `json:"status"`
	ExitCode int     `json:"exit_code"`
	Error    string  `json:"error,omitempty"`
	Changed  bool    `json:"changed"`
	Seconds  float64 `json:"seconds"`
	APICalls int64   `json:"api_calls"`

	Objects []objectSummary `json:"objects,omitempty"`
	Drift   []drift.Report  `json:"drift,omitempty"`
	Files   *fileSummary    `json:"files,omitempty"`
	Notes   []string        `json:"notes,omitempty"`
	// Result is what a command has to tell beyond the above.
	Result any `json:"result,omitempty"`
}

// finish closes the warehouse, runs the hook, and prints the error and then the summary. It returns the exit code.
func (a *app) finish(ctx context.Context, err error) int {
	if ctx.Err() != nil && err != nil && exitCode(err) != exitIncomplete {
		err = context.Cause(ctx)
	}
	a.display.stop()
	err = errors.Join(err, a.closeWarehouse())
	line := a.conclude(err)
	if a.hooked && a.config.OnFinish != "" {
		if hookErr := a.runHook(ctx, line); hookErr != nil {
			err = errors.Join(err, hookErr)
			line = a.conclude(err)
		}
	}
	if a.summaryFile != "" {
		writeErr := os.MkdirAll(filepath.Dir(a.summaryFile), 0o755)
		if writeErr == nil {
			writeErr = atomicfile.Write(a.summaryFile, line, 0o644)
		}
		if writeErr != nil {
			err = errors.Join(err, fmt.Errorf("write --summary-file: %w", writeErr))
			line = a.conclude(err)
		}
	}
	if err != nil {
		fmt.Fprintln(a.stderr, "sf2dbt:", printable(err.Error()))
	}
	if a.output == "json" {
		fmt.Fprintf(a.stdout, "%s", line)
	}
	return a.summary.ExitCode
}

// conclude completes the summary and returns it as a line of JSON.
func (a *app) conclude(err error) []byte {
	s := &a.summary
	s.ExitCode, s.Seconds, s.APICalls = exitCode(err), time.Since(a.started).Round(time.Millisecond).Seconds(), a.apiCalls()
	if s.Status = statusNames[s.ExitCode]; err != nil {
		s.Error = err.Error()
	} else if !s.Changed {
		s.ExitCode = a.skipCode
	}
	line, _ := json.Marshal(s) // plain data
	return append(line, '\n')
}

func (a *app) apiCalls() (calls int64) {
	for _, client := range a.clients {
		calls += client.Calls()
	}
	return calls
}

// runHook gives the summary to on_finish. What it prints goes to standard error, so that the summary stays the last line.
func (a *app) runHook(ctx context.Context, line []byte) error {
	ctx, cancel := ingest.Lingering(ctx)
	defer cancel()
	hook := exec.CommandContext(ctx, "sh", "-c", a.config.OnFinish)
	hook.Dir, hook.Stdin, hook.WaitDelay = a.config.Dir, bytes.NewReader(line), 200*time.Millisecond
	hook.Env = append(os.Environ(), "SF2DBT_STATUS="+a.summary.Status, "SF2DBT_EXIT_CODE="+strconv.Itoa(a.summary.ExitCode))
	output := &lineEnder{Writer: a.stderr}
	hook.Stdout, hook.Stderr = output, output
	err := hook.Run()
	output.end()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("on_finish: %w\nThe work before it is kept; see the command's own output above", err)
	}
	return nil
}
