package config

import (
	"fmt"
	"slices"
	"strings"
)

// A Selector is --select and --exclude: names, globs and tag:x, separated by commas or spaces.
// The zero Selector picks everything.
type Selector struct{ Select, Exclude []string }

// Validate returns an *Error for a term that is no name, glob or tag.
func (s Selector) Validate() error {
	if len(s.Select) > 0 && len(s.Terms()) == 0 {
		return &Error{Message: "--select is empty\nName an object, or leave the flag out to take all"}
	}
	for _, term := range append(s.Terms(), split(s.Exclude...)...) {
		if tag, isTag := cutTag(term); !isPattern(tag) && (!isTag || !isLabel(tag)) {
			return &Error{Message: fmt.Sprintf("cannot select by %q\n%s, or a tag such as tag:hourly", term, patternRemedy)}
		}
	}
	return nil
}

// All reports whether nothing narrows the selection.
func (s Selector) All() bool { return len(s.Terms()) == 0 && len(split(s.Exclude...)) == 0 }

// Terms returns the single terms of Select.
func (s Selector) Terms() []string { return split(s.Select...) }

// Picks reports whether the object is selected and not excluded.
func (s Selector) Picks(object string, settings Object) bool {
	terms := s.Terms()
	return (len(terms) == 0 || hits(terms, object, settings)) && !s.Excludes(object, settings)
}

// Excludes reports whether Exclude names the object.
func (s Selector) Excludes(object string, settings Object) bool {
	return hits(split(s.Exclude...), object, settings)
}

func hits(terms []string, object string, settings Object) bool {
	return slices.ContainsFunc(terms, func(term string) bool {
		if pattern, isTag := cutTag(term); isTag {
			return slices.ContainsFunc(settings.Tags, func(tag string) bool { return Match(pattern, tag) })
		}
		return Match(term, object)
	})
}

func cutTag(term string) (string, bool) { return strings.CutPrefix(strings.ToLower(term), "tag:") }
