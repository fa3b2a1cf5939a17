package warehouse

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// objectsPerCount bounds the tables that one statement asks about.
const objectsPerCount = 1000

// A tally is what a raw table is found to hold.
type tally struct {
	Rows, LoadID int64
	NewestStamp  string
}

// An Addition is what one commit adds to a raw table.
type Addition struct {
	Rows int64
	// LoadID is that of the rows, and AfterLoad the table's highest before them.
	LoadID, AfterLoad int64
	// NewestStamp is a canonical datetime that none of the rows passes, or empty.
	NewestStamp string
}

// add makes a state, and the tally where one is kept, describe a raw table that has gained rows.
func (st States) add(ctx context.Context, tx Runner, state *State, rows Addition) error {
	rows.AfterLoad = state.LoadID
	state.LoadID, state.Rows = rows.LoadID, state.Rows+rows.Rows
	state.newestStamp = max(state.newestStamp, rows.NewestStamp)
	if s := st.store; s.SQL.AddToTally != nil {
		return tx.ExecAll(ctx, s.SQL.AddToTally(s.Place.Schema, state.Object, rows))
	}
	return nil
}

// CountAhead counts some objects' raw tables for the next Read, so that a run can do it while it waits for the org.
// The caller must write no raw table in between. Where another process could, it does nothing.
func (st States) CountAhead(ctx context.Context, objects []string) {
	if !st.store.Traits.SingleProcess {
		return
	}
	if tallies, err := st.tallies(ctx, objects); err == nil { // Read meets the error again
		st.store.countedAhead.Store(&tallies)
	}
}

// tallies counts the raw tables that exist of some objects.
func (st States) tallies(ctx context.Context, objects []string) (map[string]tally, error) {
	if ahead := st.store.countedAhead.Swap(nil); ahead != nil {
		uncounted := func(object string) bool {
			_, counted := (*ahead)[object]
			return !counted
		}
		if !slices.ContainsFunc(objects, uncounted) {
			return *ahead, nil
		}
	}
	return rememberedEach(ctx, st.store, "tallies", objects,
		func(ctx context.Context, objects []string) (map[string]tally, error) {
			return st.count(ctx, st.store.DB.Runner, objects)
		})
}

func (st States) count(ctx context.Context, on Runner, objects []string) (map[string]tally, error) {
	s := st.store
	branches := Map(objects, func(object string) string {
		return fmt.Sprintf("select %s as object_name, row_count, load_id, newest from (%s) as tally",
			s.SQL.Literal(object), s.SQL.Tally(s.Traits.Database, s.Place.Schema, object))
	})
	type row struct {
		object       string
		rows, loadID int64
		newest       time.Time
	}
	tallies := map[string]tally{}
	for chunk := range slices.Chunk(branches, objectsPerCount) {
		rows, err := Collect(ctx, on, strings.Join(chunk, "\nunion all "), func(r *row) []any {
			return []any{&r.object, &r.rows, &r.loadID, utc{&r.newest}}
		})
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			tallies[r.object] = tally{r.rows, r.loadID, StampText(r.newest)}
		}
	}
	return tallies, nil
}

// recount makes a state describe its raw table after rows were taken out.
func (st States) recount(ctx context.Context, tx Runner, state *State) error {
	tallies, err := st.count(ctx, tx, []string{state.Object})
	state.Rows, state.LoadID = tallies[state.Object].Rows, tallies[state.Object].LoadID
	return err
}
