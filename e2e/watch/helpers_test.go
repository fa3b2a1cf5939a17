package watch

import (
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"sf2dbt/internal/fakeorg"
	"sf2dbt/internal/testrig/project"
	"sf2dbt/internal/testrig/unit"
)

// newOrg returns an org whose quota allows polls in quick succession, and whose records are an hour old.
func newOrg(objects ...fakeorg.Object) *fakeorg.Org {
	org := fakeorg.New()
	org.Configure(func(s *fakeorg.Settings) { s.DailyQuota = 1e12 })
	org.Define(objects...)
	for _, object := range objects {
		org.Fill(object.Name, 3, 1)
	}
	org.Advance(time.Hour)
	return org
}

func named(name string) fakeorg.Object {
	return fakeorg.Object{Name: name, Fields: []fakeorg.Field{{Name: "Name"}}}
}

// A watcher is a running watch. Tests wait for its polls, never for the clock.
type watcher struct {
	*project.Project
	process *project.Process
	url     string
}

// start returns once the first poll has ended.
func start(p *project.Project, every string, args ...string) *watcher {
	p.T.Helper()
	w := &watcher{Project: p}
	w.process = p.Command(append([]string{"watch", "--every", every, "--listen", "127.0.0.1:0"}, args...)...)
	log, err := os.Create(p.Path("watch.log"))
	must(p.T, err)
	w.process.Stdout, w.process.Stderr = log, log
	must(p.T, w.process.Start())
	must(p.T, log.Close())
	w.says("polling every")
	w.url = "http://" + regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(p.Read("watch.log"))
	w.until("the first poll", func() bool { return w.metric("sf2dbt_polls_total") > 0 })
	return w
}

func (w *watcher) until(what string, holds func() bool) {
	w.T.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.T.Fatalf("waited in vain for %s:\n%s", what, w.Read("watch.log"))
		}
	}
}

func (w *watcher) says(text string) {
	w.T.Helper()
	w.until(text, func() bool { return strings.Contains(w.Read("watch.log"), text) })
}

func (w *watcher) get(path string) string {
	w.T.Helper()
	response, err := http.Get(w.url + path)
	if err != nil {
		w.T.Fatalf("%v\n%s", err, w.Read("watch.log"))
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	must(w.T, err)
	return strconv.Itoa(response.StatusCode) + " " + string(body)
}

func (w *watcher) health(want string) {
	w.T.Helper()
	w.until("/healthz to give "+want, func() bool { return w.get("/healthz") == want+"\n" })
}

// metric sums the series that start with a text.
func (w *watcher) metric(prefix string) (sum float64) {
	w.T.Helper()
	for line := range strings.Lines(w.get("/metrics")) {
		if fields := strings.Fields(line); strings.HasPrefix(line, prefix) {
			value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
			must(w.T, err)
			sum += value
		}
	}
	return sum
}

// polls waits for the poll that is under way, and then for n whole ones.
func (w *watcher) polls(n float64) {
	w.T.Helper()
	goal := w.metric("sf2dbt_polls_total") + 1 + n
	w.until("more polls", func() bool { return w.metric("sf2dbt_polls_total") >= goal })
}

func (w *watcher) stored(object string) float64 {
	return w.metric(`sf2dbt_rows_stored_total{object="` + object + `"`)
}

// lands fails the test unless the first poll that starts after a change stores rows of the object.
func (w *watcher) lands(object string, change func()) {
	w.T.Helper()
	before := w.stored(object)
	change()
	if w.polls(1); w.stored(object) == before {
		w.T.Fatalf("a poll has passed, and no row of %s has landed:\n%s", object, w.Read("watch.log"))
	}
}

// rename gives each edit a stamp of its own. A second edit within one stamp shows only once that second is over.
func (w *watcher) rename(object, name string) func() {
	return func() {
		w.Org.Advance(time.Second)
		w.Org.Update(object, w.Org.IDs(object)[0], fakeorg.Row{"Name": name})
	}
}

// settle lets the stamps of the latest changes grow old, so that the polls that follow are quiet.
func (w *watcher) settle() {
	w.Org.Advance(5 * time.Second)
	w.polls(2)
}

func (w *watcher) stop() {
	w.T.Helper()
	must(w.T, w.process.Process.Signal(syscall.SIGTERM))
	if code := w.process.Finish().Code; code != 0 {
		w.T.Fatalf("watch exits %d on SIGTERM:\n%s", code, w.Read("watch.log"))
	}
}

var must = unit.Must
