package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sf2dbt/internal/config"
	"sf2dbt/internal/schema"
	"sf2dbt/internal/warehouse"
)

func (a *app) pruneCommand() *cobra.Command {
	var olderThan string
	var excluded, yes bool
	c := &cobra.Command{
		Use:   "prune",
		Short: "Drop superseded versions, or fields that were excluded later, from the raw tables",
		Example: `  sf2dbt prune --older-than 90d          # show what would go
  sf2dbt prune --older-than 90d --yes
  sf2dbt prune --excluded-fields --yes`,
	}
	c.Flags().StringVar(&olderThan, "older-than", "", "drop superseded versions stored longer ago than this `time`, such as 90d")
	c.Flags().BoolVar(&excluded, "excluded-fields", false, "remove from every version the fields that the config now excludes")
	c.Flags().BoolVar(&yes, "yes", false, "remove; without it, only show")
	c.MarkFlagsOneRequired("older-than", "excluded-fields")
	return a.configured(c, func(ctx context.Context, _ []string) error {
		age, err := config.ParseDuration(olderThan)
		if err != nil && c.Flags().Changed("older-than") {
			return usageError("--older-than: %v", err)
		}
		return a.remove(ctx, yes, func(ctx context.Context, w *warehouse.Warehouse, source *config.Source, object string) (found []removal, err error) {
			settings, _ := source.Settings(object)
			if olderThan != "" && settings.History {
				a.note("%s keeps all its versions, since it has history: true", qualified(source.Org, object))
			} else if olderThan != "" {
				found = append(found, removal{What: "superseded versions", rows: w.Superseded(object, time.Now().Add(-age))})
			}
			if !excluded {
				return found, nil
			}
			known, err := w.KnownFields(ctx, object)
			if fields := excludedFields(&schema.Object{Name: object, Fields: known}, settings); len(fields) > 0 {
				found = append(found, removal{What: "the fields " + some(fields), Fields: fields, rows: w.Holding(fields)})
			}
			return found, err
		})
	})
}

// excludedFields names those of an object's known fields that the settings keep from being read.
func excludedFields(known *schema.Object, settings config.Object) (names []string) {
	var parts []string
	for i := range known.Fields {
		f := &known.Fields[i]
		f.Filterable = true // whichever could be the stamp stays
		if (config.Object{ExcludeFields: settings.ExcludeFields}).Excludes(f.Name) {
			parts = append(parts, partsOf(f)...)
		}
	}
	for _, f := range known.Fields {
		needed := known.Essential(f.Name) || settings.Files && schema.ChecksBlob(f.Name)
		if !needed && (settings.Excludes(f.Name) || slices.Contains(parts, f.Name)) {
			names = append(names, f.Name)
		}
	}
	return names
}

var compoundParts = map[string]string{
	"location": "Latitude Longitude",
	"address":  "Street City State StateCode PostalCode Country CountryCode Latitude Longitude GeocodeAccuracy",
}

// partsOf names the fields that hold an address or a location: BillingCity for BillingAddress, Geo__Latitude__s for Geo__c.
// It goes by Salesforce's naming, since prune does not ask the org.
func partsOf(f *schema.Field) (names []string) {
	stem, suffix := strings.TrimSuffix(strings.TrimSuffix(f.Name, "Address"), "Location"), ""
	if custom, isCustom := strings.CutSuffix(f.Name, "__c"); isCustom {
		stem, suffix = custom+"__", "__s"
	}
	for part := range strings.FieldsSeq(compoundParts[f.SalesforceType]) {
		names = append(names, stem+part+suffix)
	}
	return names
}
