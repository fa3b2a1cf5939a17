package duckdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"unsafe"

	"github.com/duckdb/duckdb-go/v2"

	"sf2dbt/internal/record"
)

// Patched implements warehouse.Driver. It lends DuckDB a function, since its own would respell the canonical record.
func (v *Driver) Patched(conn *sql.Conn, stored, given string, kept, fresh []string) (string, error) {
	text, err := duckdb.NewTypeInfo(duckdb.TYPE_VARCHAR)
	if err != nil {
		return "", err
	}
	name := fmt.Sprintf("sf2dbt_patch_%d", v.functions.Add(1))
	err = duckdb.RegisterScalarUDF(conn, name, &patchFunction{record.NewPatcher(kept, fresh), text})
	return fmt.Sprintf("%s(%s::varchar, %s::varchar)", name, stored, given), err
}

type patchFunction struct {
	patcher *record.Patcher
	text    duckdb.TypeInfo
}

func (f *patchFunction) Config() duckdb.ScalarFuncConfig {
	return duckdb.ScalarFuncConfig{InputTypeInfos: []duckdb.TypeInfo{f.text, f.text}, ResultTypeInfo: f.text}
}

func (f *patchFunction) Executor() duckdb.ScalarFuncExecutor {
	return duckdb.ScalarFuncExecutor{ChunkContextExecutor: f.run}
}

// run reads DuckDB's own memory and has DuckDB copy each result, so that no record is copied into Go.
func (f *patchFunction) run(_ context.Context, chunk *duckdb.ChunkIteratorState) error {
	stored, storedErr := argument(chunk, 0)
	given, givenErr := argument(chunk, 1)
	results, err := duckdb.GetVectorWriter[string](chunk.GetResultVector())
	if err := errors.Join(storedErr, givenErr, err); err != nil {
		return err
	}
	patch := f.patcher.Func()
	for row := range results.Len() {
		old, _, storedErr := stored.GetValueBorrowed(row)
		partial, _, givenErr := given.GetValueBorrowed(row)
		patched, err := patch(bytesOf(old), bytesOf(partial))
		if err := errors.Join(storedErr, givenErr, err); err != nil {
			return err
		}
		if err := results.Set(row, unsafe.String(unsafe.SliceData(patched), len(patched))); err != nil {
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
