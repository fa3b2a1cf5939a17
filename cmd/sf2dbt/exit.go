package main

import (
	"errors"
	"fmt"

	"sf2dbt/internal/config"
	"sf2dbt/internal/salesforce"
	"sf2dbt/internal/warehouse"
)

const (
	exitDone = iota
	exitFailed
	exitUsage
	exitIncomplete
	exitDifferent
)

var statusNames = []string{"ok", "failed", "invalid", "incomplete", "different"}

var errOutOfTime = errors.New("stopped at --max-duration; finished batches are kept, and the next run carries on")

// An exitError carries its own exit code.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

func usageError(format string, args ...any) error {
	return &config.Error{Message: fmt.Sprintf(format, args...)}
}

func differences(format string, args ...any) error {
	return exitError{exitDifferent, fmt.Errorf(format, args...)}
}

// exitCode is the one place where errors become exit codes.
func exitCode(err error) int {
	var coded exitError
	var badConfig *config.Error
	var badSetup *salesforce.SetupError
	switch {
	case err == nil:
		return exitDone
	case errors.As(err, &coded):
		return coded.code
	case errors.As(err, &badConfig), errors.As(err, &badSetup):
		return exitUsage
	case errors.Is(err, salesforce.ErrBudget), errors.Is(err, warehouse.ErrBusy), errors.Is(err, errSignal), errors.Is(err, errOutOfTime):
		return exitIncomplete
	}
	return exitFailed
}
