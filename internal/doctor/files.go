package doctor

import (
	"context"

	"sf2dbt/internal/warehouse"
	"sf2dbt/internal/warehouse/snowflake"
)

// fileStage tries to write to the stage for downloaded files, by removing a name that it cannot hold, or else to create a stage.
func (t *trial) fileStage(ctx context.Context) {
	const check = "stage for files"
	w, database := t.w, t.w.Driver.Database()
	name := snowflake.Name(database, w.Place.Schema, warehouse.FileStoreName)
	err := w.At(t.place).FileFolder(warehouse.ScratchFolder).Remove(ctx, t.scratch)
	if err == nil {
		t.r.ok(check, "the role may write to %s", name)
		return
	}
	if snowflake.Denied(err) {
		err = t.create(ctx, "stage", w.Dialect.Quote(database, t.place.Schema, t.scratch+"_files"), snowflake.FileStageOptions)
	}
	remedy := t.remedy(err, "CREATE STAGE IF NOT EXISTS "+name+snowflake.FileStageOptions+";", t.grant("READ, WRITE", "STAGE", w.Place.Schema, warehouse.FileStoreName))
	if !t.r.failed(check, err, remedy) {
		t.r.ok(check, "the role sees no %s, and may create it", name)
	}
}
