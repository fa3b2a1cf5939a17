// Package guarantees tests, through the built binary, that a run which exits 0 is right, whatever happened before it.
package guarantees
