package pipeline

import (
	"cmp"
	"slices"
	"strings"

	"sf2dbt/describe"
	"sf2dbt/internal/config"
	"sf2dbt/internal/schema"
	"sf2dbt/internal/suggest"
)

// A selection is --select and --exclude. Its checks refuse a term that matches nothing, since that is a typo.
type selection struct {
	config.Selector
	cfg *config.Config
}

func (s selection) picks(source *config.Source, object string) bool {
	settings, _ := source.Settings(object)
	return s.Picks(object, settings)
}

// picked names the objects of a locked source that are selected.
func (s selection) picked(source *config.Source, locked *schema.Source) []string {
	return slices.DeleteFunc(objectNames(*locked), func(object string) bool { return !s.picks(source, object) })
}

// check holds the terms against the config and the known names. place says where those are from.
func (s selection) check(known []string, place string) error {
	return cmp.Or(checkTerms("--select", s.Terms(), s.withConfig(known), place), s.checkExclusion(known, place))
}

// checkCatalogs holds the terms against the orgs, and the known names that the orgs may no longer show.
func (s selection) checkCatalogs(known []string, catalogs ...*describe.Catalog) error {
	for _, catalog := range catalogs {
		for _, listing := range catalog.Global {
			known = append(known, listing.Name)
		}
	}
	return cmp.Or(describe.CheckSelection(catalogs...), s.checkExclusion(known, "the org or the config"))
}

// checkStored holds the terms against the objects in the warehouse.
// A name that only the config has is refused: it would make an erasure from the wrong schema pass for done.
func (s selection) checkStored(stored []string) error {
	return cmp.Or(
		checkTerms("--select", s.Terms(), append(s.configTags(), stored...), "the warehouse"),
		s.checkExclusion(stored, "the warehouse or the config"),
	)
}

// checkExclusion lets a glob match nothing, since it then leaves out all that it was meant to.
func (s selection) checkExclusion(known []string, place string) error {
	terms := config.Selector{Select: s.Exclude}.Terms()
	return checkTerms("--exclude", slices.DeleteFunc(terms, config.IsGlob), s.withConfig(known), place)
}

// withConfig adds to the known names those that the config gives outright, and its tags.
func (s selection) withConfig(known []string) []string {
	var named []string
	for _, source := range s.cfg.Sources {
		for _, entry := range source.Objects {
			if !config.IsGlob(entry.Name) {
				named = append(named, entry.Name)
			}
		}
	}
	return slices.Concat(known, named, s.configTags())
}

// configTags returns the config's tags as terms.
func (s selection) configTags() (terms []string) {
	for _, source := range s.cfg.Sources {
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
			hint := cmp.Or(suggest.Hint(term, known), "Give an API name, a glob, or a tag of sf2dbt.yml")
			return Invalidf("%s %s matches no object in %s\n%s", flag, term, place, hint)
		}
	}
	return nil
}

func objectNames(sources ...schema.Source) (names []string) {
	for _, source := range sources {
		for _, object := range source.Objects {
			names = append(names, object.Name)
		}
	}
	return names
}

// orEmpty stands in for a source that the lock file does not have yet.
func orEmpty(locked *schema.Source) *schema.Source { return cmp.Or(locked, &schema.Source{}) }
