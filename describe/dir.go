package describe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sf2dbt/internal/config"
)

const saveRemedy = "Save each object with `sf sobject describe --sobject Account --json > Account.json`"

// FromDir reads the describes saved in dir as .json files. With no objects: list it takes them all.
// A folder is not a whole org, so a locked object that it lacks is not Gone.
func FromDir(dir string, source *config.Source, sel config.Selector) (*Catalog, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, &config.Error{Message: fmt.Sprintf("cannot read saved describes: %v\nGive --from a folder of <Object>.json files", err)}
	}
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool {
		return e.IsDir() || strings.HasPrefix(e.Name(), ".") || !strings.EqualFold(filepath.Ext(e.Name()), ".json")
	})
	files := make([]savedFile, len(entries))
	inParallel(len(files), func(i int) {
		files[i].path = filepath.Join(dir, entries[i].Name())
		files[i].err = files[i].read()
	})

	c := newCatalog(source, sel)
	c.folder = dir
	saved := map[string]savedFile{}
	var listings []Listing
	for _, file := range files {
		if file.err != nil {
			return nil, &config.Error{File: file.path, Message: fmt.Sprintf("%v\n%s, and keep other JSON files elsewhere", file.err, saveRemedy)}
		}
		if c.addPrefixes(file.global); file.object == nil {
			continue
		}
		key := strings.ToLower(file.object.Name)
		if other, twice := saved[key]; twice {
			return nil, &config.Error{File: file.path, Message: fmt.Sprintf("%s describes %s too\nKeep one of the files", other.path, file.object.Name)}
		}
		saved[key] = file
		listings = append(listings, file.object.listing)
	}
	if len(saved) == 0 {
		return nil, &config.Error{File: dir, Message: "the folder holds no object's describe\n" + saveRemedy}
	}
	c.setGlobal(listings)
	c.describe = func(_ context.Context, name string) (*description, error) {
		return saved[strings.ToLower(name)].object, nil
	}
	if err := c.gather(context.Background(), nil); err != nil {
		return nil, err
	}
	return c, nil
}

// A savedFile holds an object's describe or a global one.
type savedFile struct {
	path   string
	object *description
	global []Listing
	err    error
}

func (f *savedFile) read() error {
	body, err := readText(f.path, maxDescribeBytes)
	if err != nil {
		return err
	}
	if !utf8.Valid(body) {
		return errors.New("the file is not UTF-8 text")
	}
	r, err := decode(body)
	if err != nil {
		return err
	}
	if f.global = r.Objects; f.global == nil {
		f.object, err = r.description()
	}
	return err
}

// readText reads a file of at most limit bytes as UTF-8, or as its byte order mark says.
func readText(path string, limit int64) (text []byte, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > limit {
		return nil, fmt.Errorf("the file is larger than %d MB", limit>>20)
	}
	text = make([]byte, info.Size())
	if _, err := io.ReadFull(file, text); err != nil {
		return nil, err
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	return text, err
}

// inParallel calls do for each index, on as many goroutines as there are processors.
func inParallel(count int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range count {
		group.Go(func() error { do(i); return nil })
	}
	_ = group.Wait() // no call fails
}
