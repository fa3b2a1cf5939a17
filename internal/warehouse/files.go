package warehouse

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"sf2dbt/internal/schema"
)

// FilesTable lists the downloaded files. _version says which state of its record a file was downloaded for.
var FilesTable = Definition{"sf_files", "object_name varchar, record_id varchar, field_name varchar, path varchar, size bigint, " +
	"content_type varchar, checksum varchar, downloaded_at $timestamp, _version varchar"}

var fileColumns = strings.Fields("object_name record_id field_name path size content_type checksum downloaded_at _version")

// A Download is a row of sf_files. One with no Path is a record that no longer has a body.
type Download struct {
	ID, Field, Path       string
	Size                  int64
	ContentType, Checksum string
	Version               string
}

// A Wanted is a live record whose file is missing or out of date. What the record does not tell is empty.
type Wanted struct {
	ID, Version    string
	Size, Checksum string
	ContentType    string
	Extension      string // as the record has it, so any text
	Name           string // likewise
	OldPath        string // of the file that is out of date
}

// FileCounts returns the number of listed files, by object.
func (w *Warehouse) FileCounts(ctx context.Context) (map[string]int64, error) {
	counts := map[string]int64{}
	if exists, err := w.Has(ctx, FilesTable.Name); !exists {
		return counts, err
	}
	var object string
	var n int64
	err := w.Query(ctx, w.Driver.DB(), "select object_name, count(*) from "+w.Table(FilesTable.Name)+" group by object_name",
		func() error { counts[object] = n; return nil }, &object, &n)
	return counts, err
}

// wanted returns a query for the columns of Wanted, among the records stored after a load. listed says whether sf_files exists.
func (w *Warehouse) wanted(object string, b schema.Blob, afterLoad int64, afterID string, listed bool) string {
	d := w.Dialect
	first := func(fields ...string) string {
		texts := each(slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return field == "" }), func(field string) string {
			return d.Pick("json_extract_string(record, "+jsonPath(field)+")", d.Text(field))
		})
		return "coalesce(" + strings.Join(append(texts, "null::varchar", "''"), ", ") + ")"
	}
	// Without a checksum, any edit of the record may have replaced the body.
	version := fmt.Sprintf("coalesce(nullif(%s, ''), %s, md5(%s)) || ' ' || %s",
		first(b.Checksum), d.AsText("_modstamp", schema.Timestamp), w.jsonText("record"), first(b.Sizes...))
	files := "(select '' as record_id, '' as path, '' as _version)"
	if listed {
		files = fmt.Sprintf("(select * from %s where object_name = %s and field_name = %s)", w.Table(FilesTable.Name), d.Literal(object), d.Literal(b.Field))
	}
	return fmt.Sprintf(`select r._id, r.body_version, r.body_size, r.checksum, r.content_type, r.extension, r.file_title, coalesce(f.path, '') as old_path from (
  select _id, _deleted, _load_id, %s as body_version, %s as body_size, %s as checksum, %s as content_type, %s as extension, %s as file_title
  from %s where _load_id > %d and _id > %s qualify row_number() over (partition by _id order by _load_id desc) = 1
) as r left join %s as f on f.record_id = r._id
where not r._deleted and case when f.record_id is null then r.body_size <> '0' else f._version <> r.body_version end`,
		version, first(b.Sizes...), first(b.Checksum), first("ContentType"), first("FileExtension"), first("PathOnClient", "Name"),
		w.Table(object), afterLoad, d.Literal(afterID), files)
}

// WantedFiles returns, in order, up to limit records after an Id that were stored after a load and have no current file.
func (w *Warehouse) WantedFiles(ctx context.Context, object string, b schema.Blob, afterLoad int64, afterID string, limit int) ([]Wanted, error) {
	var page []Wanted
	var f Wanted
	err := w.Query(ctx, w.Driver.DB(), fmt.Sprintf("%s order by r._id limit %d", w.wanted(object, b, afterLoad, afterID, true), limit),
		func() error { page = append(page, f); return nil },
		&f.ID, &f.Version, &f.Size, &f.Checksum, &f.ContentType, &f.Extension, &f.Name, &f.OldPath)
	return page, err
}

// CountWantedFiles counts what WantedFiles would return. It needs no sf_files.
func (w *Warehouse) CountWantedFiles(ctx context.Context, object string, b schema.Blob, afterLoad int64) (n int64, err error) {
	listed, err := w.Has(ctx, FilesTable.Name)
	if err == nil {
		err = w.Query(ctx, w.Driver.DB(), "select count(*) from ("+w.wanted(object, b, afterLoad, "", listed)+") as wanted", nil, &n)
	}
	return n, err
}

// CommitFiles lists downloads of a leased object, whose files must be in the store, and saves the state with them.
func (w *Warehouse) CommitFiles(ctx context.Context, s *State, downloads []Download) error {
	d := w.Dialect
	var rows, gone [][]string
	for _, f := range downloads {
		key := []string{d.Literal(s.Object), d.Literal(f.ID), d.Literal(f.Field)}
		if f.Path == "" {
			gone = append(gone, key)
			continue
		}
		rows = append(rows, append(key, d.Literal(f.Path), number(f.Size), d.Literal(f.ContentType), d.Literal(f.Checksum),
			Timestamp(d, time.Now()), d.Literal(f.Version)))
	}
	table := w.Table(FilesTable.Name)
	if len(gone) > 0 {
		if err := w.Driver.ReserveDelete(ctx, table); err != nil {
			return w.failure(ctx, err)
		}
	}
	statements := slices.Concat(
		upserts(table, fileColumns, 3, rows),
		each(valueLists(fileColumns[:3], gone), func(v string) string {
			return "delete from " + table + " as t using " + v + " where t.object_name = v.object_name and t.record_id = v.record_id and t.field_name = v.field_name"
		}))
	return w.WithConn(ctx, func(conn *sql.Conn) error {
		return w.change(ctx, conn, s, func(tx Executor, _ *State) error { return w.execEach(ctx, tx, statements) })
	})
}
