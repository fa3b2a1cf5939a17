package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
)

// outsideTest is the part of testing.TB that the test rig uses.
type outsideTest struct {
	testing.TB
	ctx      context.Context
	root     string
	cleanups []func()
}

// A failure is what Fatal panics with.
type failure struct{ error }

// standalone runs work as if it were a test, and returns the message that it failed with.
func standalone(ctx context.Context, keepFiles bool, work func(testing.TB)) (err error) {
	t := &outsideTest{ctx: ctx}
	if t.root, err = os.MkdirTemp("", "sf2dbt-bench-"); err != nil {
		return err
	}
	defer func() {
		for i := len(t.cleanups) - 1; i >= 0; i-- {
			err = errors.Join(err, attempt(t.cleanups[i]))
		}
		if !keepFiles {
			err = errors.Join(err, os.RemoveAll(t.root))
		}
	}()
	return attempt(func() { work(t) })
}

func attempt(work func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	work()
	return nil
}

func (*outsideTest) Helper()                             {}
func (*outsideTest) Fatal(args ...any)                   { panic(failure{errors.New(fmt.Sprint(args...))}) }
func (t *outsideTest) Fatalf(format string, args ...any) { t.Fatal(fmt.Sprintf(format, args...)) }
func (t *outsideTest) Errorf(format string, args ...any) { t.Fatalf(format, args...) }
func (t *outsideTest) Context() context.Context          { return t.ctx }
func (t *outsideTest) Cleanup(cleanup func())            { t.cleanups = append(t.cleanups, cleanup) }

func (t *outsideTest) TempDir() string {
	dir, err := os.MkdirTemp(t.root, "")
	if err != nil {
		t.Fatal(err)
	}
	return dir
}
