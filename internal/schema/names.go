package schema

import (
	"slices"
	"strings"
)

// maxName is the longest name that Snowflake takes.
const maxName = 255

// IsIdentifier reports whether name is safe as it is in SQL, SOQL, Jinja and paths:
// ASCII letters, digits and underscores, with no digit first.
func IsIdentifier(name string) bool {
	for i := range len(name) {
		c := name[i]
		letter := c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !letter && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return name != "" && len(name) <= maxName
}

// IsFieldPath reports whether name is an identifier, or several joined by dots.
func IsFieldPath(name string) bool {
	for part := range strings.SplitSeq(name, ".") {
		if !IsIdentifier(part) {
			return false
		}
	}
	return true
}

// HasName reports whether names holds name in any letter case.
func HasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// IsOwnColumn reports whether models use the column name, in any letter case, for something other than a field.
func IsOwnColumn(name string) bool {
	switch name = strings.ToLower(name); name {
	case DeletedColumn, "_id", "_load_id", "_load_time", "_signature", "_modstamp", "_deleted", "_reason",
		"valid_from", "valid_to", "is_current", "source_org", "source_key":
		return true
	}
	return strings.HasPrefix(name, "_fivetran_")
}
