package main

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"sf2dbt/internal/salesforce"
	"sf2dbt/internal/suggest"
)

var unknownColumn = regexp.MustCompile(`No such column '(\w+)' on entity '(\w+)'`)

// explain points at the config when Salesforce refuses an object's query because of its where.
func (s *survey) explain(object string, err error) error {
	settings, _ := s.source.Settings(object)
	where, _ := settings.Where.Expand() // no query was sent if this fails
	described := s.resolved.Object(object)
	if where == "" || described == nil || !salesforce.IsCode(err, "INVALID_FIELD") {
		return err
	}
	m := unknownColumn.FindStringSubmatch(err.Error())
	if m == nil || !regexp.MustCompile(`(?i)\b`+m[1]+`\b`).MatchString(where) {
		return err
	}
	var fields []string
	for _, f := range described.Fields {
		fields = append(fields, f.Name)
	}
	fields = slices.DeleteFunc(fields, func(name string) bool { return strings.EqualFold(name, m[1]) || !strings.EqualFold(object, m[2]) })
	return settings.Where.Errorf("names the field %s, which %s does not have\n%s", m[1], m[2],
		cmp.Or(suggest.Hint(m[1], fields), "Check its API name, and that the user may read it"))
}
