package snowflake

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/snowflakedb/gosnowflake/v2"

	"sf2dbt/internal/warehouse"
)

// FileStageOptions ask for encryption on the server alone, without which URLs and document functions cannot read a file.
const FileStageOptions = " encryption = (type = 'SNOWFLAKE_SSE')"

// partBytes is the size of the parts of an upload, of which the library holds a few in memory. Its default is 64 MiB.
const partBytes = 8 << 20

// A fileStore is a stage of its own, which no clean-up touches.
type fileStore struct {
	driver  *Driver
	place   warehouse.Place
	workDir string
}

// FileStore implements warehouse.Driver.
func (v *Driver) FileStore(place warehouse.Place, workDir string) warehouse.FileStore {
	return fileStore{v, warehouse.Place{Schema: place.Schema, Stage: warehouse.FileStoreName}, workDir}
}

func (s fileStore) Create(ctx context.Context) error {
	return s.driver.createStage(ctx, s.place, FileStageOptions)
}

func (s fileStore) Path(name string) string {
	return "@" + Name(s.driver.Database(), s.place.Schema, s.place.Stage) + "/" + name
}

func (s fileStore) Drafts(folder string) string { return filepath.Join(s.workDir, folder) }

func (s fileStore) Put(ctx context.Context, folder, draft string) error {
	ctx = gosnowflake.WithFileTransferOptions(ctx, &gosnowflake.SnowflakeFileTransferOptions{MultiPartThreshold: partBytes})
	return s.driver.put(ctx, s.place, draft, folder, "none")
}

func (s fileStore) List(ctx context.Context, folder string, each func(name string)) error {
	return eachResult(ctx, s.driver.db, "list "+s.driver.location(s.place, folder+"/"), func(result map[string]string) {
		_, name, _ := strings.Cut(result["name"], "/") // after the stage's name
		each(name)
	})
}

func (s fileStore) Remove(ctx context.Context, name string) error {
	return s.driver.Unstage(ctx, s.place, name)
}
