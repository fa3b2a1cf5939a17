package testrig

import "testing"

// Slow skips the test under `go test -short`. All that needs Python or the binary calls it.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Testing() && testing.Short() {
		t.Skip("too slow for -short")
	}
}
