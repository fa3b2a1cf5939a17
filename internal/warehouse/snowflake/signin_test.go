package snowflake_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"sf2dbt/internal/testrig"
	"sf2dbt/internal/testrig/unit"
	"sf2dbt/internal/warehouse"
	"sf2dbt/internal/warehouse/snowflake"
)

const secret = "hunter2-s3cret"

var must = unit.Must

func open(t *testing.T, s snowflake.Settings) *snowflake.Driver {
	t.Helper()
	driver, err := snowflake.Open(t.Context(), s)
	must(t, err)
	t.Cleanup(func() { must(t, driver.Close()) })
	return driver
}

// mock serves a handler on loopback, and returns settings that lead to it.
func mock(t *testing.T, handler http.HandlerFunc) snowflake.Settings {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return snowflake.Settings{
		Account: "test", User: "etl", Role: "loader", Database: "raw", Warehouse: "small",
		Authenticator: snowflake.Password, Password: secret,
		Host: "127.0.0.1", Port: server.Listener.Addr().(*net.TCPAddr).Port, Protocol: "http",
	}
}

const signedIn = `{"success": true, "data": {"token": "t", "masterToken": "m", "sessionId": 1, "idToken": "cached"}}`

func TestRefusedLogin(t *testing.T) {
	const unseen = `"390201", "message": "The requested %s does not exist or not authorized."`
	for answer, want := range map[string]string{
		`"390100", "message": "Incorrect password ` + secret + `"`: "Incorrect password [hidden]\nCheck warehouse.user",
		`"390144", "message": "JWT token is invalid."`:             "ALTER USER ETL SET RSA_PUBLIC_KEY",
		`"390189", "message": "No such role."`:                     "GRANT ROLE LOADER TO USER ETL;",
		fmt.Sprintf(unseen, "database"):                            "GRANT USAGE ON DATABASE RAW TO ROLE LOADER;",
		fmt.Sprintf(unseen, "warehouse"):                           "GRANT USAGE ON WAREHOUSE SMALL TO ROLE LOADER;",
	} {
		_, err := snowflake.Open(t.Context(), mock(t, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"success": false, "code": `+answer+`}`)
		}))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

// A call that ignored the signal would hang here until the test's own time limit.
func TestSilentServerYieldsToASignal(t *testing.T) {
	signal := errors.New("terminated")
	for _, silentFrom := range []string{"LOGIN_NAME", `"begin`, "select 1", `"commit`} {
		t.Run(silentFrom, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			driver, err := snowflake.Open(ctx, mock(t, func(w http.ResponseWriter, r *http.Request) {
				if body, _ := io.ReadAll(r.Body); ctx.Err() != nil || strings.Contains(string(body), silentFrom) {
					cancel(signal)
					<-t.Context().Done()
				}
				_, _ = io.WriteString(w, signedIn)
			}))
			if err == nil {
				db := warehouse.NewDatabase(driver, t.TempDir()).Store(warehouse.Place{}).DB
				err = db.WithConn(ctx, func(conn *warehouse.Conn) error {
					return conn.TransactAll(ctx, warehouse.Size{}, "select 1")
				})
				must(t, driver.Close())
			}
			if !errors.Is(err, signal) {
				t.Errorf("got %v", err)
			}
		})
	}
}

// The library picks its token cache as the process starts, so this test runs again in a process with its own.
// There, the program that would open a browser does nothing, and the mock plays the identity provider.
func TestBrowserPromptsOnce(t *testing.T) {
	const cache = "SF_TEMPORARY_CREDENTIAL_CACHE_DIR"
	if runtime.GOOS != "linux" {
		t.Skip("elsewhere the token would go to the user's own keychain")
	}
	if os.Getenv("SF2DBT_TEST_BROWSER") == "" {
		dir := filepath.Join(t.TempDir(), "private")
		must(t, os.Mkdir(dir, 0o700))
		must(t, os.WriteFile(filepath.Join(dir, "xdg-open"), []byte("#!/bin/sh\n"), 0o700))
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestBrowserPromptsOnce$")
		child.Env = testrig.Env("SF2DBT_TEST_BROWSER=1", cache+"="+dir, "PATH="+dir)
		if out, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}

	var mu sync.Mutex
	var requests []string
	var redirects errgroup.Group
	s := mock(t, func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Data map[string]any }
		_ = json.NewDecoder(r.Body).Decode(&request)
		mu.Lock()
		defer mu.Unlock()
		switch filepath.Base(r.URL.Path) {
		case "authenticator-request":
			requests = append(requests, "prompt")
			redirects.Go(func() error {
				port := request.Data["BROWSER_MODE_REDIRECT_PORT"]
				response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%v/?token=saml", port))
				if err != nil {
					return err
				}
				return response.Body.Close()
			})
			_, _ = fmt.Fprintf(w, `{"success": true, "data": {"ssoUrl": "http://%s/sso", "proofKey": "proof"}}`, r.Host)
			return
		case "login-request":
			requests = append(requests, fmt.Sprint(request.Data["AUTHENTICATOR"], " ", request.Data["TOKEN"]))
		}
		_, _ = io.WriteString(w, signedIn)
	})
	s.Authenticator, s.Password = snowflake.Browser, ""
	driver := open(t, s)
	for range 3 {
		conn, err := driver.DB().Conn(t.Context())
		must(t, err)
		t.Cleanup(func() { must(t, conn.Close()) })
	}
	must(t, redirects.Wait())
	want := []string{"prompt", "EXTERNALBROWSER saml", "ID_TOKEN cached", "ID_TOKEN cached"}
	if diff := cmp.Diff(want, requests); diff != "" {
		t.Error(diff)
	}
}
