package main

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"sf2dbt/describe"
	"sf2dbt/internal/config"
	"sf2dbt/internal/schema"
	"sf2dbt/internal/suggest"
)

func (a *app) picks(source *config.Source, object string) bool {
	settings, _ := source.Settings(object)
	return a.selector.Picks(object, settings)
}

// checkSelection refuses a term of --select or --exclude that matches neither a name of known nor the config.
// place says where the known names are from.
func (a *app) checkSelection(known []string, place string) error {
	return cmp.Or(checkTerms("--select", a.selector.Terms(), slices.Concat(known, a.configNames(), a.configTags()), place), a.checkExclusion(known, place))
}

// checkExclusion lets a glob match nothing, since it then leaves out all that it was meant to.
func (a *app) checkExclusion(known []string, place string) error {
	terms := config.Selector{Select: a.selector.Exclude}.Terms()
	return checkTerms("--exclude", slices.DeleteFunc(terms, config.IsGlob), slices.Concat(known, a.configNames(), a.configTags()), place)
}

// configNames returns the objects that the config names outright.
func (a *app) configNames() (names []string) {
	for _, source := range a.config.Sources {
		for _, entry := range source.Objects {
			if !config.IsGlob(entry.Name) {
				names = append(names, entry.Name)
			}
		}
	}
	return names
}

// configTags returns the config's tags as terms.
func (a *app) configTags() (terms []string) {
	for _, source := range a.config.Sources {
		for _, entry := range append([]config.Object{source.Defaults}, source.Objects...) {
			for _, tag := range entry.Tags {
				terms = append(terms, "tag:"+tag)
			}
		}
	}
	return terms
}

func checkTerms(flag string, terms, known []string, place string) error {
	for _, term := range terms {
		matches := func(name string) bool {
			return strings.Contains(name, ":") == strings.Contains(term, ":") && config.Match(term, name)
		}
		if !slices.ContainsFunc(known, matches) {
			return usageError("%s %s matches no object in %s\n%s", flag, term, place, cmp.Or(suggest.Hint(term, known), "Give an API name, a glob, or a tag of sf2dbt.yml"))
		}
	}
	return nil
}

func lockedNames(sources ...schema.Source) (names []string) {
	for _, source := range sources {
		for _, object := range source.Objects {
			names = append(names, object.Name)
		}
	}
	return names
}

// checkCatalogs holds the selection against the orgs, and the known names that they may no longer show.
func (a *app) checkCatalogs(known []string, catalogs ...*describe.Catalog) error {
	for _, catalog := range catalogs {
		for _, listing := range catalog.Global {
			known = append(known, listing.Name)
		}
	}
	return cmp.Or(describe.CheckSelection(catalogs...), a.checkExclusion(known, "the org or the config"))
}

// checkStored holds the selection against the objects in the warehouse.
func (a *app) checkStored(ctx context.Context, mode access) error {
	var stored perSource[string]
	err := a.eachSource(ctx, func(ctx context.Context, _ int, source *config.Source) error {
		w, err := a.warehouse(ctx, source, mode)
		if err != nil {
			return err
		}
		states, err := w.States(ctx, nil)
		stored.add(source, slices.Collect(maps.Keys(states))...)
		return err
	})
	if err != nil {
		return err
	}
	names := stored.inOrder(a.sources)
	// A name that only the config has would make an erasure from the wrong schema pass for done.
	return cmp.Or(checkTerms("--select", a.selector.Terms(), append(a.configTags(), names...), "the warehouse"), a.checkExclusion(names, "the warehouse or the config"))
}
