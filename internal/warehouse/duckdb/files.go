package duckdb

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"sf2dbt/internal/warehouse"
)

// A fileStore is a folder beside the database file.
type fileStore struct{ beside, root string }

// FileStore implements warehouse.Driver.
func (v *Driver) FileStore(place warehouse.Place, _ string) warehouse.FileStore {
	schema := strings.ReplaceAll(url.PathEscape(d.Fold(place.Schema)), ".", "%2E")
	return fileStore{v.folder, path.Join(warehouse.FileStoreName, schema)}
}

func (s fileStore) local(name string) string {
	return filepath.Join(s.beside, filepath.FromSlash(s.Path(name)))
}

func (fileStore) Create(context.Context) error { return nil } // folders come with their first file

func (s fileStore) Path(name string) string { return path.Join(s.root, name) }

// Drafts are on the same disk as the files, so that Put is a rename.
func (s fileStore) Drafts(folder string) string { return s.local(".partial_" + folder) }

func (s fileStore) Put(_ context.Context, folder, draft string) error {
	file, err := os.OpenFile(draft, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close(), os.MkdirAll(s.local(folder), 0o755)); err != nil {
		return err
	}
	return os.Rename(draft, filepath.Join(s.local(folder), filepath.Base(draft)))
}

func (s fileStore) List(_ context.Context, folder string, each func(name string)) error {
	dir, err := os.Open(s.local(folder))
	if err != nil {
		return unless(err, fs.ErrNotExist)
	}
	defer func() { _ = dir.Close() }()
	for {
		files, err := dir.Readdirnames(1000)
		for _, file := range files {
			each(path.Join(folder, file))
		}
		if err != nil {
			return unless(err, io.EOF)
		}
	}
}

func (s fileStore) Remove(_ context.Context, name string) error {
	return unless(os.Remove(s.local(name)), fs.ErrNotExist)
}

func unless(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}
