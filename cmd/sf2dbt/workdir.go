package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"sf2dbt/internal/config"
)

const workDirPrefix = "sf2dbt-work-"

// A workDir holds one process's staged files. Its lock tells later runs that the process is alive.
type workDir struct {
	path string
	lock *flock.Flock
}

func newWorkDir(cfg *config.Config) (*workDir, error) {
	parent, err := cfg.WorkDir.Expand()
	if err != nil {
		return nil, err
	}
	parent = cmp.Or(cfg.Resolve(parent), os.TempDir())
	dir := &workDir{}
	if err = os.MkdirAll(parent, 0o700); err == nil {
		sweepWorkDirs(parent)
		dir.path, err = os.MkdirTemp(parent, workDirPrefix)
	}
	if err != nil {
		return nil, fmt.Errorf("make a folder for staged files: %w\nSet work_dir in sf2dbt.yml to a writable folder", err)
	}
	// A sweep goes by the final name only, so it never meets the lock before it is taken.
	dir.lock = flock.New(filepath.Join(dir.path, "lock.new"))
	if locked, _ := dir.lock.TryLock(); locked {
		_ = os.Rename(dir.lock.Path(), filepath.Join(dir.path, "lock"))
	}
	return dir, nil
}

// sweepWorkDirs removes what killed runs left behind, which holds Salesforce data.
func sweepWorkDirs(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), workDirPrefix) {
			continue
		}
		path := filepath.Join(parent, entry.Name())
		dead := &workDir{path, flock.New(filepath.Join(path, "lock"), flock.SetFlag(os.O_RDWR))}
		if free, _ := dead.lock.TryLock(); free {
			dead.remove()
		}
	}
}

func (d *workDir) remove() {
	_ = os.RemoveAll(d.path) // else the next run's sweep does
	_ = d.lock.Close()
}
