package limits

import (
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"sf2dbt/internal/fakeorg"
	"sf2dbt/internal/testrig/project"
	"sf2dbt/internal/testrig/unit"
)

const (
	mb      = 1 << 20
	endless = math.MaxInt64

	// The caps on peak memory that docs/limits.md states, in MB.
	usualCap = 512
	yamlCap  = 1024
	pageCap  = 3072
)

// A filler repeats its text for ever.
// Large inputs are streamed, since on Linux a child's peak memory starts at its parent's.
type filler struct {
	text string
	at   int
}

func (f *filler) Read(p []byte) (int, error) {
	n := copy(p, f.text[f.at:])
	f.at = (f.at + n) % len(f.text)
	return n, nil
}

// padded returns size bytes: start, the unit over and over, and end.
func padded(start, unit, end string, size int64) io.Reader {
	fill := &filler{text: strings.Repeat(unit, 1+(64<<10)/len(unit))}
	return io.MultiReader(strings.NewReader(start), io.LimitReader(fill, size-int64(len(start)+len(end))),
		strings.NewReader(end))
}

// numbered joins the format's text for 0 to count-1.
func numbered(format string, count int) string {
	var b strings.Builder
	for i := range count {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

func newProject(t *testing.T, settings string) *project.Project {
	org := fakeorg.New()
	org.Define(fakeorg.Object{Name: "Account", Fields: []fakeorg.Field{{Name: "Name"}}})
	org.Fill("Account", 3, 1)
	return project.New(t, project.DuckDB, org, settings)
}

func write(p *project.Project, name string, content io.Reader) {
	p.Write(name, "")
	file, err := os.Create(p.Path(name))
	must(p.T, err)
	_, err = io.Copy(file, content)
	must(p.T, err)
	must(p.T, file.Close())
}

// sparse writes a file of NULs that takes no room on the disk.
func sparse(p *project.Project, name string, size int64) {
	p.Write(name, "")
	must(p.T, os.Truncate(p.Path(name), size))
}

// intercept puts a server in front of the org, which answers some requests itself, with gzip.
func intercept(p *project.Project, settings string, answer func(*http.Request) io.Reader) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := answer(r)
		if body == nil {
			p.Org.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Encoding", "gzip")
		packer, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // a valid level
		if _, err := io.Copy(packer, body); err == nil {
			_ = packer.Close() // the client may have hung up
		}
	}))
	p.T.Cleanup(server.Close)
	p.Configure(settings + "\nsalesforce: {" + project.SignIn(server.URL) + "}")
}

// ends runs a command, and checks its exit code, its message and its peak memory.
func ends(t testing.TB, process *project.Process, code, capMB int, message string) project.Outcome {
	t.Helper()
	o := process.Finish()
	peak := process.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	t.Logf("%d MB, %v of CPU time", peak/mb, process.ProcessState.UserTime()+process.ProcessState.SystemTime())
	output := o.Stdout + o.Stderr
	if o.Code != code || peak > int64(capMB)*mb || !strings.Contains(output, message) || len(output) > 10_000 {
		t.Fatalf("exit %d in %d MB, want exit %d within %d MB and a short message with %q:\n%.2000s", o.Code, peak/mb, code,
			capMB, message, output)
	}
	return o
}

var must = unit.Must
