package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"sf2dbt/describe"
	"sf2dbt/ingest"
	"sf2dbt/internal/schema"
)

var errGone = errors.New("the org no longer shows this object; its data and its model are kept\n" +
	"Restore the user's permission, or take it out of objects: in sf2dbt.yml and run sf2dbt run")

// skipUnreadable tries a query of each object that a glob or a relation would add to the lock file,
// and leaves out those that Salesforce refuses. Their models would be empty, and look like real data.
func (s *survey) skipUnreadable(ctx context.Context) {
	locked := map[string]bool{}
	if s.locked != nil {
		for _, o := range s.locked.Objects {
			locked[o.Name] = !o.Removed
		}
	}
	added := slices.DeleteFunc(slices.Clone(s.catalog.Objects), func(o schema.Object) bool {
		settings, _ := s.source.Settings(o.Name)
		return locked[o.Name] || s.catalog.Named(o.Name) || settings.Where.IsSet() || len(o.SyncedFields()) == 0
	})
	skipped := map[string]bool{}
	for i, err := range ingest.ProbeAll(ctx, s.client, s.source, added) {
		if ingest.NeverReadable(err) { // any other fault shows again when the object is read
			skipped[added[i].Name] = true
			s.catalog.Skipped = append(s.catalog.Skipped, describe.Skip{Object: added[i].Name, Reason: err.Error()})
		}
	}
	s.catalog.Objects = slices.DeleteFunc(s.catalog.Objects, func(o schema.Object) bool { return skipped[o.Name] })
}

// missed reports whether an object that the org no longer shows is a fault. A command that writes the lock file
// takes it as drift, unless the config names the object.
func (s *survey) missed(gone string) bool {
	return s.catalog.Named(gone) || !s.locks && !s.locked.Object(gone).Removed
}

// undescribed returns an error for each selected object that could not be described.
func (s *survey) undescribed() error { return s.incomplete(s.catalog.Failed) }

// unread is undescribed for a command that reads records, and so also misses the objects that are gone.
func (s *survey) unread() error {
	faults := maps.Clone(s.catalog.Failed)
	for _, name := range s.catalog.Gone {
		if s.missed(name) {
			faults[name] = errGone
		}
	}
	return s.incomplete(faults)
}

func (s *survey) incomplete(faults map[string]error) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		errs = append(errs, fmt.Errorf("%s: %w", qualified(s.source.Org, name), faults[name]))
	}
	if len(errs) == 0 {
		return nil
	}
	return exitError{exitIncomplete, errors.Join(errs...)}
}
