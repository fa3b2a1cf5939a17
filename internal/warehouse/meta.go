package warehouse

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sf2dbt/internal/concurrent"
	"sf2dbt/internal/schema"
)

// Meta is the table sf_meta_fields, which describes every field that the org has ever shown.
type Meta struct{ store *Store }

const knownFieldsQuery = `select field_name, salesforce_type, is_calculated,
  coalesce(formula, ''), coalesce(relationship_name, ''),
  case when removed_at is not null then '%s' when is_synced then '' else '%s' end
from %s where object_name = %s order by field_name`

// KnownFields returns what prune must know of every field that was ever listed for an object.
func (m Meta) KnownFields(ctx context.Context, object string) ([]schema.Field, error) {
	s := m.store
	query := fmt.Sprintf(knownFieldsQuery, schema.Removed, schema.Excluded, s.Table(metaTable), s.SQL.Literal(object))
	return Collect(ctx, s.DB.Runner, query, func(f *schema.Field) []any {
		return []any{&f.Name, &f.SalesforceType, &f.Calculated, &f.Formula, &f.Relationship, &f.Status}
	})
}

// Objects names every object that sf_meta_fields lists.
func (m Meta) Objects(ctx context.Context) ([]string, error) {
	s := m.store
	if exists, err := s.Has(ctx, metaTable); !exists {
		return nil, err
	}
	return Values[string](ctx, s.DB.Runner, "select distinct object_name from "+s.Table(metaTable))
}

// MetaFields is sf_meta_fields, with the digest that each object had when it was opened. One goroutine uses it.
type MetaFields struct {
	store     *Store
	digests   map[string]string
	picklists storedPicklists
	hasNames  bool // the table is known to have namesColumn
}

const digestsQuery = `select object_name, max(_digest) || ':' || count(case when _digest <> '' then 1 end)::varchar
from %s group by object_name`

// Open reads the digests, with one query.
func (m Meta) Open(ctx context.Context) (*MetaFields, error) {
	digests, err := m.Digests(ctx)
	return &MetaFields{store: m.store, digests: digests}, err
}

// Digests returns, for each object, a text that changes whenever its rows do.
func (m Meta) Digests(ctx context.Context) (map[string]string, error) {
	s := m.store
	return Remembered(ctx, s, "digests", metaTable, func(ctx context.Context) (map[string]string, error) {
		digests := map[string]string{}
		var object, digest string
		err := s.DB.Query(ctx, fmt.Sprintf(digestsQuery, s.Table(metaTable)),
			func() error { digests[object] = digest; return nil }, &object, &digest)
		return digests, err
	})
}

// documentedMark starts the digest of a refresh that read the Tooling API, since only that replaces all columns.
const documentedMark = "+"

// Holds reports whether Refresh would change nothing.
func (m *MetaFields) Holds(objects []Described) bool {
	var differs atomic.Bool
	buffers := sync.Pool{New: func() any { return new(bytes.Buffer) }}
	concurrent.Each(concurrent.Cores(), len(objects), func(i int) {
		records := buffers.Get().(*bytes.Buffer)
		defer buffers.Put(records)
		if !differs.Load() && !m.holds(objects[i], objects[i].encode(m.store.SQL, records)) {
			differs.Store(true)
		}
	})
	return !differs.Load()
}

func (m *MetaFields) holds(o Described, digest string) bool {
	stored, current := m.digests[o.Object.Name], digest+":"+strconv.Itoa(len(o.Object.Fields))
	return stored == documentedMark+current || stored == current && !o.Object.Documented
}

// Refresh brings the objects' rows up to date.
func (m *MetaFields) Refresh(ctx context.Context, objects []Described) error {
	s := m.store
	file := s.Stage.NewFile(ScratchFolder)
	defer Discard(file)
	changed, err := m.stageChanged(ctx, file, objects)
	if err != nil || file.Rows == 0 {
		return err
	}
	if err := file.Finish(ctx); err != nil {
		return err
	}
	if err := m.addNamesColumn(ctx); err != nil {
		return err
	}
	err = s.DB.WithConn(ctx, func(conn *Conn) error {
		incoming, err := conn.Incoming(ctx, file)
		if err != nil {
			return err
		}
		return conn.execSerialized(ctx, m.refreshStatements(changed, incoming)...)
	})
	if err != nil {
		return err
	}
	return s.Stage.Clear(ctx, ScratchFolder)
}

// stageChanged writes the rows of the objects that the table does not hold as they are, and names those objects.
func (m *MetaFields) stageChanged(
	ctx context.Context, file *File, objects []Described,
) (changed []string, err error) {
	var records bytes.Buffer
	for _, o := range objects {
		digest := o.encode(m.store.SQL, &records)
		if m.holds(o, digest) {
			continue
		}
		if m.digests[o.Object.Name] != "" {
			if o, err = m.picklists.keepRetired(ctx, m.store, o); err != nil {
				return nil, err
			}
			o.encode(m.store.SQL, &records) // the digest stays that of what the next run will bring
		}
		if o.Object.Documented {
			digest = documentedMark + digest
		}
		if err := o.stage(file, &records, digest); err != nil {
			return nil, err
		}
		changed = append(changed, o.Object.Name)
	}
	return changed, nil
}

// The steps of a refresh. Rows that the merge does not reach stay marked as removed: they are of fields that neither
// the org nor the lock file knows.
const (
	markAllRemoved = `update {meta}
set _digest = '', column_name = null, target_column_name = null, is_synced = false,
  removed_at = coalesce(removed_at, {now})
where object_name in {objects}`

	mergeFields = `merge into {meta} as t
using (select {reads}, _deleted as removed from {incoming} as i) as v
on t.object_name = v.object_name and t.field_name = v.field_name
when matched then update set {updates},
  removed_at = case when v.removed then t.removed_at end,
  removed_load_id = case when v.removed then t.removed_load_id end
when not matched then insert ({columns}, first_seen_at, removed_at)
  values ({values}, {now}, case when v.removed then {now} end)`

	noteRemovedLoads = `update {meta} as t set removed_load_id = s.load_id
from {state} as s
where t.object_name = s.object_name and t.removed_at is not null and t.removed_load_id is null`
)

func (m *MetaFields) refreshStatements(objects []string, incoming string) []string {
	s := m.store
	name := func(c metaColumn) string { return c.name }
	staged := append(slices.Clone(metaColumns), metaColumn{name: "documented", sqlType: "boolean"})
	unpacked, readKey := s.SQL.Unpack(incoming, Map(staged, name))
	read := func(c metaColumn) string {
		return readKey(c.name) + "::" + s.SQL.withTypes(c.sqlType) + " as " + c.name
	}
	update := func(c metaColumn) string {
		if c.tooling {
			return fmt.Sprintf("%s = case when v.documented then v.%[1]s else coalesce(t.%[1]s, v.%[1]s) end", c.name)
		}
		return assignment(c.name)
	}
	names := Map(metaColumns, name)
	blanks := map[string]any{
		"meta": s.Table(metaTable), "state": s.Table(stateTable), "incoming": unpacked,
		"objects": s.SQL.List(objects), "now": s.SQL.Timestamp(time.Now()),
		"reads": Join(staged, read), "updates": Join(metaColumns[2:], update),
		"columns": strings.Join(names, ", "), "values": Join(names, fromV),
	}
	return []string{Fill(markAllRemoved, blanks), Fill(mergeFields, blanks), Fill(noteRemovedLoads, blanks)}
}
