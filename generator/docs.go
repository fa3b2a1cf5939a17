package generator

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sf2dbt/internal/dialect"
	"sf2dbt/internal/markdown"
	"sf2dbt/internal/schema"
)

// documented returns a field's column with all that Salesforce and the user say about it.
func (m *staging) documented(c schema.Column) column {
	result := column{Name: c.Alias, Type: dialect.ColumnType(m.source.dialect, c), Field: c.Field}
	if c.Name == schema.DeletedField {
		result.Type = "boolean"
	}
	if len(m.settings.Columns) > 0 {
		user := m.settings.Columns[strings.ToLower(c.Name)]
		result.Description, result.meta = user.Description, user.Meta
	}
	if result.Description == "" {
		result.Description = jinjaText(fieldDescription(c.Field))
	}
	return result
}

// fieldDescription is Markdown that holds Salesforce's own texts unchanged.
func fieldDescription(f *schema.Field) string {
	var b strings.Builder
	write(&b, cmp.Or(f.Label, f.Name), " (", f.Name, ").")
	if f.Help != "" {
		write(&b, " ", f.Help)
	}
	if f.Description != "" && f.Description != f.Help {
		write(&b, "\n\n", f.Description)
	}
	if f.IsHashed() {
		b.WriteString("\n\nHashed: the HMAC-SHA-256 of the value, in Base64.")
	}
	if f.Status == schema.Removed {
		b.WriteString("\n\nNo longer in Salesforce. Each record keeps its last value.")
	}
	if len(f.References) > 0 {
		write(&b, "\n\nLooks up `", strings.Join(f.References, "`, `"), "`.")
	}
	switch {
	case strings.Contains(f.Name, "."):
		b.WriteString("\n\nA field of a parent record.")
	case f.Formula != "":
		fence := "```"
		for strings.Contains(f.Formula, fence) {
			fence += "`"
		}
		write(&b, "\n\nFormula:\n\n", fence, "\n", f.Formula, "\n", fence)
	case f.Calculated:
		b.WriteString("\n\nCalculated by Salesforce.")
	}
	if len(f.Picklist) > 0 {
		b.WriteString("\n\nValues:\n")
	}
	for _, p := range f.Picklist {
		write(&b, "\n- ", markdown.Code(p.Value))
		if p.Label != "" && p.Label != p.Value {
			write(&b, ": ", p.Label)
		}
		if !p.Active {
			b.WriteString(" (inactive)")
		}
	}
	return b.String()
}

// YAML returns the column's entry under columns:. It is built here since a template is slow for each action.
func (c column) YAML() (string, error) {
	var b strings.Builder
	b.Grow(256 + len(c.Description))
	write(&b, "      - name: ", yamlText(0, c.Name),
		"\n        data_type: ", c.Type,
		"\n        description: ", yamlText(10, c.Description))
	if c.Field != nil {
		if err := c.writeConfig(&b); err != nil {
			return "", err
		}
	}
	if len(c.tests) > 0 {
		b.WriteString("\n        data_tests:")
	}
	for _, test := range c.tests {
		write(&b, "\n", test)
	}
	return b.String(), nil
}

func (c column) writeConfig(b *strings.Builder) error {
	f := c.Field
	b.WriteString("\n        config:")
	if f.HasTag("pii") {
		b.WriteString("\n          tags: [pii]")
	}
	b.WriteString("\n          meta:")
	item := func(key, value string) {
		if _, overridden := c.meta[key]; !overridden {
			write(b, "\n            ", key, ": ", value)
		}
	}
	item("salesforce_field", yamlText(0, f.Name))
	item("salesforce_type", yamlText(14, jinjaText(f.SalesforceType)))
	if f.Classification != "" {
		item("security_classification", yamlText(14, jinjaText(f.Classification)))
	}
	if len(f.Compliance) > 0 {
		groups := make([]string, len(f.Compliance))
		for i, group := range f.Compliance {
			groups[i] = yamlQuote(jinjaText(group))
		}
		item("compliance_groups", "["+strings.Join(groups, ", ")+"]")
	}
	for _, key := range slices.Sorted(maps.Keys(c.meta)) {
		text, err := toYAML(12, map[string]any{key: c.meta[key]})
		if err != nil {
			return err
		}
		write(b, "\n", text)
	}
	return nil
}
