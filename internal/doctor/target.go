package doctor

import (
	"fmt"
	"path/filepath"

	"sf2dbt/internal/config"
)

// A Target is the default target of the dbt profile.
type Target struct {
	Name, Type string
	Path       config.Value // its DuckDB file, if that is known
}

// checkTarget only warns, since dbt may be given another target, or attach the file.
func checkTarget(r reporter, cfg *config.Config, target *Target) {
	if target == nil {
		return
	}
	warn := func(theirs, ours string) {
		r.add("dbt profile", Warning, fmt.Sprintf("its target %s builds in %s, and sf2dbt lands in %s", target.Name, theirs, ours),
			"Point warehouse: in sf2dbt.yml and the profile at the same database, or dbt will not see what sf2dbt lands")
	}
	if target.Type != cfg.Warehouse.Type {
		warn(target.Type, cfg.Warehouse.Type)
		return
	}
	theirs, errTheirs := target.Path.Expand()
	ours, errOurs := cfg.Warehouse.Path.Expand()
	if theirs == "" || errTheirs != nil || errOurs != nil {
		return
	}
	project := config.Config{Dir: cfg.DBT.ProjectDir}
	if theirs, ours = project.Resolve(theirs), cfg.Resolve(ours); filepath.Clean(theirs) != filepath.Clean(ours) {
		warn(theirs, ours)
	}
}
