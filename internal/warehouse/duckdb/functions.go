package duckdb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2"

	"sf2dbt/internal/record"
)

// The functions that sf2dbt lends DuckDB work on a record's text. DuckDB's own would respell it, and would hold a
// parsed copy of thousands of records at once.

// Patched implements warehouse.Driver.
func (v *Driver) Patched(conn *sql.Conn, stored, given string, kept, fresh []string) (string, error) {
	name, patcher := fmt.Sprintf("sf2dbt_patch_%d", v.functions.Add(1)), record.NewPatcher(kept, fresh)
	err := lend(conn, name, func([]byte) editor { return patcher.Func() })
	return fmt.Sprintf("%s(%s::varchar, %s::varchar)", name, stored, given), err
}

// pickFunction takes a record and a list of keys with commas, and gives the record with only those.
const pickFunction = "sf2dbt_pick"

func pick(record string, keys []string) string {
	return fmt.Sprintf("%s(%s::varchar, %s)", pickFunction, record, d.Literal(strings.Join(keys, ",")))
}

func (v *Driver) lendPick(ctx context.Context) error {
	conn, err := v.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	return lend(conn, pickFunction, func(keys []byte) editor {
		patch, nothing := record.NewPatcher(strings.Split(string(keys), ","), nil).Func(), []byte("{}")
		return func(stored, _ []byte) ([]byte, error) { return patch(stored, nothing) }
	})
}

// An editor makes a text of two others. Its result is valid until its next call.
type editor = func(first, second []byte) ([]byte, error)

// lend gives every session a function of two texts. start is called for each chunk, with its first row's second text.
func lend(conn *sql.Conn, name string, start func(second []byte) editor) error {
	text, err := duckdb.NewTypeInfo(duckdb.TYPE_VARCHAR)
	if err != nil {
		return err
	}
	return duckdb.RegisterScalarUDF(conn, name, &textFunction{start, text})
}

type textFunction struct {
	start func(second []byte) editor
	text  duckdb.TypeInfo
}

func (f *textFunction) Config() duckdb.ScalarFuncConfig {
	return duckdb.ScalarFuncConfig{InputTypeInfos: []duckdb.TypeInfo{f.text, f.text}, ResultTypeInfo: f.text}
}

func (f *textFunction) Executor() duckdb.ScalarFuncExecutor {
	return duckdb.ScalarFuncExecutor{ChunkContextExecutor: f.run}
}

// run reads DuckDB's own memory and has DuckDB copy each result, so that no record is copied into Go.
func (f *textFunction) run(_ context.Context, chunk *duckdb.ChunkIteratorState) error {
	firsts, firstErr := argument(chunk, 0)
	seconds, secondErr := argument(chunk, 1)
	results, err := duckdb.GetVectorWriter[string](chunk.GetResultVector())
	if err := errors.Join(firstErr, secondErr, err); err != nil {
		return err
	}
	var edit editor
	for row := range results.Len() {
		first, _, firstErr := firsts.GetValueBorrowed(row)
		second, _, secondErr := seconds.GetValueBorrowed(row)
		if edit == nil {
			edit = f.start(bytesOf(second))
		}
		edited, err := edit(bytesOf(cmp.Or(first, "{}")), bytesOf(second)) // a row added by hand may have no record
		if err := errors.Join(firstErr, secondErr, err); err != nil {
			return err
		}
		if err := results.Set(row, unsafe.String(unsafe.SliceData(edited), len(edited))); err != nil {
			return err
		}
	}
	return nil
}

func argument(chunk *duckdb.ChunkIteratorState, position int) (duckdb.VectorView[string], error) {
	vector, err := chunk.GetInputChunk().GetVector(position)
	if err != nil {
		return duckdb.VectorView[string]{}, err
	}
	return duckdb.GetVectorView[string](vector)
}

func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
