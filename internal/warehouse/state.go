package warehouse

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"
)

// FormatVersion is the version of the stored tables that this build reads and writes.
const FormatVersion = 1

// objectsPerCount bounds the branches of the UNION that counts raw tables.
const objectsPerCount = 1000

// State is an object's row of sf_sync_state. Checkpoint and Fingerprint are the ingest's own text.
type State struct {
	Object                  string
	OrgID                   string
	SyncedAt, ReconciledAt  time.Time
	Checkpoint, Fingerprint string
	// LoadID and Rows are the raw table's highest _load_id and its number of rows.
	LoadID, Rows int64
	// Generation changes whenever models must be built anew.
	Generation int64

	// Damaged means that the raw table is not the one that the stored state describes.
	// LoadID and Rows then describe the table as found, under a new Generation.
	Damaged bool
	// Holder is the run whose lease on the object has not expired, if any.
	Holder string

	newestStamp       string // no stored row has a later one
	storedLoadID      int64
	storedFingerprint string
}

// States reads the state of every object in the schema, and holds that of the named ones against their raw tables.
// A named object that has no state yet gets a blank one.
func (w *Warehouse) States(ctx context.Context, objects []string) (map[string]State, error) {
	states := map[string]State{}
	hasState, err := w.Has(ctx, stateTable)
	if err == nil && hasState {
		err = w.readStates(ctx, states)
	}
	if err != nil {
		return nil, err
	}
	found, err := w.count(ctx, w.Driver.DB(), objects)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		s, table := states[object], found[object]
		s.Object, s.Damaged = object, table.rows != s.Rows || table.loadID != s.LoadID
		s.newestStamp = table.newestStamp
		if s.Damaged || s.Generation == 0 {
			s.Rows, s.LoadID, s.Generation = table.rows, table.loadID, nextID(s.Generation)
		}
		states[object] = s
	}
	return states, nil
}

func (w *Warehouse) readStates(ctx context.Context, states map[string]State) error {
	var s State
	var version int64
	var synced, reconciled sql.NullTime
	query := fmt.Sprintf(`select object_name, format_version, coalesce(org_id, ''), synced_at, reconciled_at, load_id, row_count, generation,
coalesce(checkpoint, ''), coalesce(fingerprint, ''), case when lease_expires_at > %s then lease_owner else '' end from %s`, w.now(), w.Table(stateTable))
	return w.Query(ctx, w.Driver.DB(), query, func() error {
		if version > FormatVersion {
			return fmt.Errorf("%s.%s has format %d, and this sf2dbt knows only format %d\nUpgrade sf2dbt", w.Place.Schema, stateTable, version, FormatVersion)
		}
		s.SyncedAt, s.ReconciledAt = synced.Time.UTC(), reconciled.Time.UTC()
		s.storedLoadID, s.storedFingerprint = s.LoadID, s.Fingerprint
		states[s.Object] = s
		return nil
	}, &s.Object, &version, &s.OrgID, &synced, &reconciled, &s.LoadID, &s.Rows, &s.Generation, &s.Checkpoint, &s.Fingerprint, &s.Holder)
}

type tally struct {
	rows, loadID int64
	newestStamp  string
}

// count tallies raw tables, which both warehouses answer from metadata.
func (w *Warehouse) count(ctx context.Context, on Executor, objects []string) (map[string]tally, error) {
	var branches []string
	for _, object := range objects {
		if exists, err := w.Has(ctx, object); err != nil {
			return nil, err
		} else if exists {
			branches = append(branches, fmt.Sprintf("select %s as object_name, count(*) as row_count, coalesce(max(_load_id), 0) as load_id, max(_modstamp) as newest from %s",
				w.Dialect.Literal(object), w.Table(object)))
		}
	}
	found := map[string]tally{}
	for chunk := range slices.Chunk(branches, objectsPerCount) {
		var object string
		var rows, loadID int64
		var newest sql.NullTime
		err := w.Query(ctx, on, strings.Join(chunk, "\nunion all "), func() error {
			found[object] = tally{rows, loadID, StampText(newest.Time)}
			return nil
		}, &object, &rows, &loadID, &newest)
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// nextID follows the clock where it can, so that an id is not used again even after the state was lost or restored.
func nextID(last int64) int64 { return max(last+1, time.Now().UnixMilli()) }

var stateColumns = []string{"org_id", "synced_at", "reconciled_at", "load_id", "row_count", "generation", "checkpoint"}

// save writes the states that this run still leases and that nothing has moved since they were read, and counts them.
func (w *Warehouse) save(ctx context.Context, on Executor, states []State) (int64, error) {
	rows := make([][]string, len(states))
	for i, s := range states {
		fingerprint := "null::varchar" // large, and seldom changed
		if s.Fingerprint != s.storedFingerprint {
			fingerprint = w.Dialect.Literal(s.Fingerprint)
		}
		rows[i] = []string{
			w.Dialect.Literal(s.Object), number(s.storedLoadID), fingerprint,
			w.nullable(s.OrgID), Timestamp(w.Dialect, s.SyncedAt), Timestamp(w.Dialect, s.ReconciledAt),
			number(s.LoadID), number(s.Rows), number(s.Generation), w.nullable(s.Checkpoint),
		}
	}
	var saved int64
	for _, v := range valueLists(append([]string{"object_name", "stored_load_id", "fingerprint"}, stateColumns...), rows) {
		n, err := w.Exec(ctx, on, fmt.Sprintf(`update %s as t set %s, fingerprint = coalesce(v.fingerprint, t.fingerprint) from %s
where t.object_name = v.object_name and t.load_id = v.stored_load_id and t.lease_owner = %s`,
			w.Table(stateTable), join(stateColumns, assignment), v, w.Dialect.Literal(w.RunID)))
		if err != nil {
			return 0, err
		}
		saved += n
	}
	return saved, nil
}

// Adopt hands every object of the schema to another org, each starting from the given checkpoint.
func (w *Warehouse) Adopt(ctx context.Context, orgID, checkpoint string) error {
	_, err := w.Exec(ctx, w.Driver.DB(), fmt.Sprintf(
		"update %s set org_id = %s, checkpoint = %s, synced_at = null, reconciled_at = null where org_id <> %[2]s",
		w.Table(stateTable), w.Dialect.Literal(orgID), w.Dialect.Literal(checkpoint)))
	return err
}

// OtherOrgs returns the ids of the orgs, other than one, whose data the schema holds.
func (w *Warehouse) OtherOrgs(ctx context.Context, orgID string) ([]string, error) {
	if exists, err := w.Has(ctx, stateTable); !exists {
		return nil, err
	}
	return w.texts(ctx, w.Driver.DB(), fmt.Sprintf("select distinct org_id from %s where org_id <> %s", w.Table(stateTable), w.Dialect.Literal(orgID)))
}
