package warehouse

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// FileStoreName names the folder or stage that holds downloaded files.
const FileStoreName = "salesforce_files"

// A FileStore keeps one org's downloaded files, each under a name of the form folder/file. It is safe for concurrent use.
type FileStore interface {
	// Create creates the store if it is missing.
	Create(ctx context.Context) error
	// Path returns what sf_files shows for a name.
	Path(name string) string
	// Drafts returns a local folder for the files of a folder to be written in, before Put.
	Drafts(folder string) string
	// Put moves a finished draft into a folder, whole or not at all, replacing any file of its name.
	Put(ctx context.Context, folder, draft string) error
	// List calls each with the name of every file in a folder.
	List(ctx context.Context, folder string, each func(name string)) error
	// Remove removes a file if it exists. It may also remove those whose names start with its name.
	Remove(ctx context.Context, name string) error
}

// A FileFolder holds one object's files. A file's name starts with its record's Id and a dot.
// Only the holder of the object's lease may change it.
type FileFolder struct {
	warehouse      *Warehouse
	store          FileStore
	object, folder string
}

// FileFolder returns an object's folder. It sends no statement.
func (w *Warehouse) FileFolder(object string) *FileFolder {
	return &FileFolder{w, w.Driver.FileStore(w.Place, filepath.Join(w.workDir, w.RunID)), object, strings.ToLower(object)}
}

// Path returns what sf_files shows for a file of the folder.
func (f *FileFolder) Path(file string) string { return f.store.Path(path.Join(f.folder, file)) }

// Create creates the store if it is missing.
func (f *FileFolder) Create(ctx context.Context) error {
	return f.warehouse.failure(ctx, f.store.Create(ctx))
}

// Draft starts a local file for Put.
func (f *FileFolder) Draft(file string) (*os.File, error) {
	if err := os.MkdirAll(f.store.Drafts(f.folder), 0o755); err != nil {
		return nil, err
	}
	return os.Create(filepath.Join(f.store.Drafts(f.folder), file))
}

// DropDrafts removes the drafts, also those that a killed run left.
func (f *FileFolder) DropDrafts() error { return os.RemoveAll(f.store.Drafts(f.folder)) }

// Put moves a finished draft into the folder.
func (f *FileFolder) Put(ctx context.Context, draft *os.File) error {
	return f.warehouse.failure(ctx, f.store.Put(ctx, f.folder, draft.Name()))
}

// Remove removes the file that sf_files shows under a path. Call it before putting the record's next file.
func (f *FileFolder) Remove(ctx context.Context, shown string) error {
	return f.warehouse.failure(ctx, f.store.Remove(ctx, path.Join(f.folder, path.Base(shown))))
}

// Lost returns the rows of sf_files whose file the store no longer has, as downloads with no Path.
func (f *FileFolder) Lost(ctx context.Context) (lost []Download, err error) {
	w := f.warehouse
	var present []uint64 // hashes, so that a million files take little memory
	if err := f.store.List(ctx, f.folder, func(name string) { present = append(present, xxhash.Sum64String(f.store.Path(name))) }); err != nil {
		return nil, w.failure(ctx, err)
	}
	slices.Sort(present)
	var row Download
	var shown string
	err = w.Query(ctx, w.Driver.DB(), fmt.Sprintf("select record_id, field_name, path from %s where object_name = %s", w.Table(FilesTable.Name), w.Dialect.Literal(f.object)), func() error {
		if _, found := slices.BinarySearch(present, xxhash.Sum64String(shown)); !found {
			lost = append(lost, row)
		}
		return nil
	}, &row.ID, &row.Field, &shown)
	return lost, err
}

// Find returns the names of the records' files. It asks the store, since a killed run can leave a file that sf_files lacks.
func (f *FileFolder) Find(ctx context.Context, ids []string) (names []string, err error) {
	ids = slices.Sorted(slices.Values(ids))
	err = f.store.List(ctx, f.folder, func(name string) {
		id, _, _ := strings.Cut(path.Base(name), ".")
		if _, found := slices.BinarySearch(ids, id); found {
			names = append(names, name)
		}
	})
	return names, f.warehouse.failure(ctx, err)
}

// Erase removes the records' files and then their rows of sf_files, and counts the files. It may be repeated.
func (f *FileFolder) Erase(ctx context.Context, ids []string) (int64, error) {
	w := f.warehouse
	// A stage that is missing cannot be told from one that is hidden, except by creating it.
	if err := f.Create(ctx); err != nil {
		return 0, err
	}
	names, err := f.Find(ctx, ids)
	if err = errors.Join(err, f.DropDrafts()); err != nil {
		return 0, err
	}
	for _, name := range names {
		if err := f.Remove(ctx, name); err != nil {
			return 0, err
		}
	}
	if err := w.Driver.ReserveDelete(ctx, w.Table(FilesTable.Name)); err != nil {
		return 0, w.failure(ctx, err)
	}
	for chunk := range slices.Chunk(ids, idsPerStatement) {
		statement := fmt.Sprintf("delete from %s where object_name = %s and record_id in %s", w.Table(FilesTable.Name), w.Dialect.Literal(f.object), w.List(chunk))
		if _, err := w.Exec(ctx, w.Driver.DB(), statement); err != nil {
			return 0, err
		}
	}
	return int64(len(names)), nil
}
