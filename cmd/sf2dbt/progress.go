package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"sf2dbt/ingest"
)

const (
	// logEvery spaces the lines about one object in a pipe.
	logEvery = 10 * time.Second
	// longStep is the number of rows from which a step is announced when it starts.
	longStep = 10_000
)

// A display is standard error: on a terminal it keeps progress bars below whatever is written to it.
type display struct {
	out      io.Writer
	terminal bool

	mu     sync.Mutex
	bars   *mpb.Progress
	meters map[string]*meter
}

// A meter is the progress of one object or push.
type meter struct {
	bar    *mpb.Bar
	latest atomic.Pointer[ingest.Progress]
	logged time.Time
}

func newDisplay(out io.Writer) *display {
	file, isFile := out.(*os.File)
	return &display{out: out, terminal: isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb", meters: map[string]*meter{}}
}

func (d *display) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	out := d.out
	if d.bars != nil {
		out = d.bars
	}
	_, err := io.WriteString(out, printable(string(p)))
	return len(p), err
}

// progress shows how far the work on a name has come: as a bar on a terminal, as log lines in a pipe.
func (a *app) progress(name string, p ingest.Progress) {
	finished := !p.FinishedAt.IsZero()
	if !a.display.update(name, p, finished) {
		return
	}
	var line string
	if finished {
		line = fmt.Sprintf("%s: %s after %s, %s read", name, p.Status, elapsed(p.FinishedAt.Sub(p.StartedAt)), counted(p.RowsRead, "row"))
	} else if total := max(p.Expected, p.RowsRead); total > 0 {
		line = fmt.Sprintf("%s: %s, %s of %s read", name, p.Step, count(p.RowsRead), counted(total, "row"))
	} else {
		line = name + ": " + cmp.Or(p.Step, "planning")
	}
	if p.RowsStored > 0 {
		line += ", " + count(p.RowsStored) + " stored"
	}
	if cause, _, _ := strings.Cut(p.Error, "\n"); cause != "" {
		a.log.Warn(line + ": " + cause)
	} else {
		a.log.Info(line)
	}
}

// update notes progress, and reports whether it is worth a log line.
func (d *display) update(name string, p ingest.Progress, finished bool) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	m := d.meters[name]
	if m == nil {
		m = &meter{logged: time.Now()}
		d.meters[name] = m
	}
	var before int64
	if last := m.latest.Swap(&p); last != nil {
		before = last.Expected
	}
	if !d.terminal {
		due := finished || time.Since(m.logged) >= logEvery || p.Expected-before >= longStep
		if due {
			m.logged = time.Now()
		}
		return due
	}
	if m.bar == nil && !finished && p.Expected > 0 {
		if d.bars == nil {
			d.bars = mpb.New(mpb.WithOutput(d.out), mpb.WithWidth(40))
		}
		m.bar = d.bars.AddBar(0, mpb.PrependDecorators(decor.Name(name, decor.WCSyncSpaceR)), mpb.AppendDecorators(decor.Any(func(decor.Statistics) string {
			now := m.latest.Load()
			return count(now.RowsRead) + " / " + count(now.Expected) + " " + now.Step
		})))
	}
	if m.bar != nil && finished {
		m.bar.Abort(true)
		m.bar = nil
	} else if m.bar != nil {
		m.bar.SetTotal(p.Expected, false)
		m.bar.SetCurrent(p.RowsRead)
	}
	return false
}

// latest returns the last progress shown for a name, or nil.
func (d *display) latest(name string) *ingest.Progress {
	d.mu.Lock()
	defer d.mu.Unlock()
	if m := d.meters[name]; m != nil {
		return m.latest.Load()
	}
	return nil
}

// stop clears the bars.
func (d *display) stop() {
	if d == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.bars == nil {
		return
	}
	for _, m := range d.meters {
		if m.bar != nil {
			m.bar.Abort(true)
			m.bar = nil
		}
	}
	d.bars.Wait()
	d.bars = nil
}
