package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"sf2dbt/describe"
	"sf2dbt/ingest"
	"sf2dbt/internal/config"
	"sf2dbt/internal/salesforce"
	"sf2dbt/internal/schema"
)

// fewObjects can all be tried with a query. Five queries share an API call, so of a longer list only the doubtful ones are.
const fewObjects = 100

// doubtful objects are known to be described as queryable and yet to refuse a plain query, at least for some users.
var doubtful = []string{
	"Announcement", "AppTabMember", "ColorDefinition", "ContentFolderItem", "ContentFolderMember", "DataStatistics", "EntityParticle",
	"FieldDefinition", "FieldHistoryArchive", "FlexQueueItem", "FlowVersionView", "IconDefinition", "IdeaComment", "OutgoingEmail", "PicklistValueInfo",
	"PlatformAction", "RelationshipInfo", "SearchLayout", "SiteDetail", "UserEntityAccess", "UserFieldAccess", "UserRecordAccess", "Vote",
}

type objectRow struct {
	Org    string `json:"org,omitempty"`
	Object string `json:"object"`
	Label  string `json:"label"`
	// Rows is Salesforce's cached estimate, which it lacks for empty objects and some system ones.
	Rows     *int64 `json:"rows"`
	Selected bool   `json:"selected"`
	Reason   string `json:"reason,omitempty"` // why include_related selected it
	Readable bool   `json:"readable"`
	Sync     string `json:"sync"`
}

func (a *app) objectsCommand() *cobra.Command {
	return a.configured(&cobra.Command{
		Use:     "objects",
		Short:   "List the org's objects: rows, whether selected, and how each would be synced",
		Example: "  sf2dbt objects\n  sf2dbt objects --select '*__c'",
	}, func(ctx context.Context, _ []string) error {
		lock, err := a.readLock()
		if err != nil {
			return err
		}
		var found perSource[objectRow]
		err = a.eachSource(ctx, func(ctx context.Context, _ int, source *config.Source) error {
			rows, err := a.listObjects(ctx, source, lock)
			found.add(source, rows...)
			return err
		})
		listed := found.inOrder(a.sources)
		var rows [][]string
		for _, o := range listed {
			size, selected := "-", "no"
			if o.Rows != nil {
				size = count(*o.Rows)
			}
			if o.Selected {
				selected = "yes"
			}
			rows = append(rows, []string{qualified(o.Org, o.Object), o.Label, size, selected, o.Sync, o.Reason})
		}
		if a.summary.Result = listed; err == nil || len(rows) > 0 {
			a.table("OBJECT,LABEL,ROWS,SELECTED,SYNC,", rows)
		}
		return err
	})
}

func (a *app) listObjects(ctx context.Context, source *config.Source, lock *describe.Lock) ([]objectRow, error) {
	client, err := a.client(source)
	if err != nil {
		return nil, err
	}
	catalog, err := describe.Fetch(ctx, client, source, config.Selector{}, lock.Source(source.Name))
	if exitCode(err) == exitUsage { // the list is what helps to mend objects:
		if len(source.Objects) > 0 {
			a.note("%v", err)
		}
		catalog, err = describe.Browse(ctx, client, source)
	}
	if err != nil {
		return nil, err
	}
	sizes, err := client.RecordCounts(ctx)
	if err != nil {
		a.note("row counts are not shown: %v", err)
	}
	selected := map[string]*schema.Object{}
	for i := range catalog.Objects {
		selected[catalog.Objects[i].Name] = &catalog.Objects[i]
	}
	listings := slices.DeleteFunc(slices.Clone(catalog.Global), func(l describe.Listing) bool { return !a.picks(source, l.Name) })
	rows, errs := make([]objectRow, len(listings)), make([]error, len(listings))
	var group sync.WaitGroup
	for i, l := range listings {
		row := &rows[i]
		*row = objectRow{Org: source.Org, Object: l.Name, Label: l.Label, Rows: sizes[l.Name], Sync: "cannot: " + l.Unreadable()}
		o := selected[l.Name]
		if o != nil {
			row.Selected, row.Reason = true, o.Reason
		}
		if l.Unreadable() != "" {
			continue
		}
		group.Go(func() {
			var err error
			if o == nil {
				o, err = catalog.Lookup(ctx, l.Name)
			}
			if o != nil && (len(listings) <= fewObjects || slices.Contains(doubtful, l.Name)) && len(o.SyncedFields()) > 0 {
				err = ingest.Probe(ctx, client, source, o)
			}
			switch {
			case errors.Is(err, salesforce.ErrBudget) || ctx.Err() != nil:
				errs[i], row.Sync = err, "unknown"
			case salesforce.NeedsFilter(err):
				row.Sync = "needs a where:, since " + err.Error()
			case err != nil:
				row.Sync = "cannot: " + err.Error()
			case o == nil:
				row.Sync = "cannot: it has no describe"
			default:
				row.Sync, row.Readable = ingest.Method(o), true
			}
		})
	}
	group.Wait()
	return rows, cmp.Or(errs...)
}
