package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
)

// say prints for people. JSON output leaves it out.
func (a *app) say(format string, args ...any) {
	if a.output != "json" {
		a.display.stop()
		fmt.Fprint(a.stdout, printable(fmt.Sprintf(format, args...)))
	}
}

// table prints aligned columns under a header whose names are separated by commas.
func (a *app) table(header string, rows [][]string) {
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(aligned, strings.ReplaceAll(header, ",", "\t"))
	for _, row := range rows {
		for i, cell := range row {
			row[i], _, _ = strings.Cut(strings.ReplaceAll(cell, "\t", " "), "\n")
		}
		fmt.Fprintln(aligned, strings.Join(row, "\t"))
	}
	_ = aligned.Flush() // into memory
	for line := range strings.Lines(text.String()) {
		a.say("%s\n", strings.TrimRight(line, " \n"))
	}
}

// printable keeps text from Salesforce from steering a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return ' '
		}
		return r
	}, text)
}

// count writes a number with thousands separators.
func count[N int | int64](n N) string {
	text := strconv.FormatInt(int64(n), 10)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// counted writes a number and its noun.
func counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(n) + " " + noun
}

func elapsed(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

func moment(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.UTC().Format("2006-01-02 15:04:05Z")
}

// A lineEnder can end the line that was written last, if it is still open.
type lineEnder struct {
	io.Writer
	open bool
}

func (l *lineEnder) Write(p []byte) (int, error) {
	if len(p) > 0 {
		l.open = p[len(p)-1] != '\n'
	}
	return l.Writer.Write(p)
}

func (l *lineEnder) end() {
	if l.open {
		fmt.Fprintln(l)
	}
}

// shellWord quotes a path for pasting into a shell, if it needs that.
func shellWord(path string) string {
	if !strings.ContainsAny(path, " \t\n'\"\\$`!*?[](){}<>|&;#~") {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
