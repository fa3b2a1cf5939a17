package describe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sf2dbt/internal/config"
	"sf2dbt/internal/schema"
)

// recordLayout notes in an object what the config makes of its models, so that a later edit shows as drift.
func recordLayout(o *schema.Object, settings config.Object) {
	o.History, o.Enriched, o.Placement = settings.History, settings.Enrich, placement(settings)
	o.FieldHistory = settings.FieldHistory
	if !o.FieldHistory {
		o.Tracked = nil
	}
	rules := schema.ColumnRules(settings) // once, since it copies them
	for i := range o.Fields {
		f := &o.Fields[i]
		c, shown := o.Column(f, rules)
		f.ShownAs, f.UserType, f.Hidden = "", c.SQLType, !shown && f.Status == schema.Synced
		if c.Alias != f.Shown() {
			f.ShownAs = c.Alias
		}
	}
}

// placement spells the keys of config: that decide whether dbt builds a model, and under which name.
func placement(settings config.Object) string {
	var parts []string
	for _, key := range []string{"enabled", "database", "schema", "alias"} {
		for _, value := range []any{settings.Config[key], settings.Config["+"+key]} {
			if value != nil && value != true {
				parts = append(parts, fmt.Sprintf("%s=%v", key, value))
			}
		}
	}
	return strings.Join(parts, " ")
}

// recordSharedModels notes which models the source has beside those of its objects.
func recordSharedModels(s *schema.Source, source *config.Source, project *config.Config) {
	s.Files = slices.ContainsFunc(s.Objects, func(o schema.Object) bool {
		settings, _ := source.Settings(o.Name)
		return settings.Files
	})
	s.FiscalCalendar = source.FiscalCalendar
	s.CompatSchema, s.Union = "", ""
	if project.DBT.Compat != "" {
		s.CompatSchema = cmp.Or(project.DBT.CompatSchema.Raw, s.Name)
	}
	if len(project.Sources) > 1 {
		s.Union = project.DBT.SourceName
	}
}

// Upgrade fills in, from the config, what the sources of a version 1 lock file do not say about the models.
func Upgrade(locked []schema.Source, project *config.Config) {
	if !slices.ContainsFunc(locked, func(s schema.Source) bool { return s.PicklistModel == "" }) {
		return
	}
	for i := range project.Sources {
		source := &project.Sources[i]
		s := schema.SourceNamed(locked, source.Name)
		if s == nil || s.PicklistModel != "" {
			continue
		}
		for j := range s.Objects {
			settings, _ := source.Settings(s.Objects[j].Name)
			recordLayout(&s.Objects[j], settings)
			s.Objects[j].Enriched = false // no describe has looked for its setup objects
		}
		recordSharedModels(s, source, project)
	}
	for i := range locked {
		locked[i].NameModels()
	}
	NameUnions(locked, locked, project)
}
