package schema

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Class says what a change does to models downstream.
type Class string

// The classes.
const (
	Cosmetic Class = "cosmetic" // every column keeps its name and type
	Additive Class = "additive" // a model, column or value is new
	Breaking Class = "breaking" // a model or column goes, stops updating, or changes its name, type or target
)

// Classes lists them, the gravest first.
var Classes = []Class{Breaking, Additive, Cosmetic}

// A Kind says what changed.
type Kind string

// The kinds of change.
const (
	ObjectAdded     Kind = "object_added"
	ObjectRemoved   Kind = "object_removed" // from the org
	ObjectDropped   Kind = "object_dropped" // from the config
	ObjectChanged   Kind = "object_changed"
	TableRenamed    Kind = "table_renamed"
	FieldAdded      Kind = "field_added"
	FieldRestored   Kind = "field_restored"
	FieldRemoved    Kind = "field_removed"  // from the org
	FieldExcluded   Kind = "field_excluded" // by the config
	FieldChanged    Kind = "field_changed"
	ColumnRenamed   Kind = "column_renamed"
	TypeChanged     Kind = "type_changed"
	FormulaChanged  Kind = "formula_changed"
	PicklistChanged Kind = "picklist_changed"
	LookupChanged   Kind = "lookup_changed"
)

// A Change is one difference between two schemas. Table and Column are the names from before it, where there were any.
type Change struct {
	Object string `json:"object"`
	Table  string `json:"table"`
	Field  string `json:"field,omitempty"`
	Column string `json:"column,omitempty"`
	Kind   Kind   `json:"kind"`
	Class  Class  `json:"class"`
	Detail string `json:"detail"`

	OfTarget bool `json:"-"` // Column is the one that names a lookup's target, not the field's own
}

// Diff returns the changes from before to after in what the lock file holds, by object and then in column order.
// Either may be nil. Fields that neither reads are not compared.
func Diff(before, after *Source) []Change {
	pairs := map[string][2]*Object{}
	for side, s := range []*Source{cmp.Or(before, &Source{}), cmp.Or(after, &Source{})} {
		for i := range s.Objects {
			key := strings.ToLower(s.Objects[i].Name)
			pair := pairs[key]
			pair[side] = &s.Objects[i]
			pairs[key] = pair
		}
	}
	var d differ
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		d.object(pairs[key][0], pairs[key][1])
	}
	return d.changes
}

type differ struct {
	at      Change // the object and field in hand
	changes []Change
}

func (d *differ) add(kind Kind, class Class, format string, args ...any) {
	change := d.at
	change.Kind, change.Class, change.Detail = kind, class, fmt.Sprintf(format, args...)
	d.changes = append(d.changes, change)
}

type attribute struct {
	name    string
	differs bool
}

// cosmetics adds one change that names the attributes that differ.
func (d *differ) cosmetics(kind Kind, attributes []attribute) {
	var names []string
	for _, a := range attributes {
		if a.differs {
			names = append(names, a.name)
		}
	}
	if len(names) > 0 {
		d.add(kind, Cosmetic, "%s changed", strings.Join(names, ", "))
	}
}

func (d *differ) object(was, now *Object) {
	d.at = Change{Object: cmp.Or(now, was).Name, Table: cmp.Or(was, now).Table}
	switch {
	case was == nil && now.Reason != "":
		d.add(ObjectAdded, Additive, "new object, as a %s", now.Reason)
		return
	case was == nil:
		d.add(ObjectAdded, Additive, "new object")
		return
	case now == nil:
		d.add(ObjectDropped, Breaking, "no longer in the config; its model goes")
		return
	case now.Removed && !was.Removed:
		d.add(ObjectRemoved, Breaking, "no longer in the org, or no longer visible; its data and model stay")
	case was.Removed && !now.Removed:
		d.add(ObjectAdded, Additive, "back in the org")
	}
	if was.Table != now.Table {
		d.add(TableRenamed, Breaking, "renamed from %s to %s", was.Table, now.Table)
	}
	d.cosmetics(ObjectChanged, []attribute{
		{"letter case", was.Name != now.Name},
		{"label", was.Label != now.Label},
		{"key prefix", was.KeyPrefix != now.KeyPrefix},
		{"delete log", was.Replicateable != now.Replicateable},
		{"reason for syncing", was.Reason != now.Reason},
	})
	old := make(map[string]*Field, len(was.Fields))
	for i := range was.Fields {
		old[strings.ToLower(was.Fields[i].Name)] = &was.Fields[i]
	}
	for i := range now.Fields {
		key := strings.ToLower(now.Fields[i].Name)
		d.field(cmp.Or(old[key], &Field{Status: Excluded}), &now.Fields[i])
		delete(old, key)
	}
	for i := range was.Fields {
		if f := was.Fields[i]; old[strings.ToLower(f.Name)] != nil {
			f.Status = Removed
			d.field(&was.Fields[i], &f)
		}
	}
}

func (d *differ) field(was, now *Field) {
	d.at.Field, d.at.Column, d.at.OfTarget = now.Name, cmp.Or(was.Column, now.Column), false
	switch {
	case was.Status != Synced && now.Status != Synced:
	case was.Status == Removed:
		d.add(FieldRestored, Additive, "back in the org")
		d.typeChange(was, now)
	case was.Status == Excluded:
		d.add(FieldAdded, Additive, "new %s field", cmp.Or(now.SalesforceType, string(now.Type)))
	case now.Status == Removed:
		d.add(FieldRemoved, Breaking, "no longer in the org, or no longer visible")
	case now.Status == Excluded:
		d.add(FieldExcluded, Breaking, "no longer read")
	default:
		d.syncedField(was, now)
	}
}

func (d *differ) typeChange(was, now *Field) {
	if was.Type != now.Type {
		d.add(TypeChanged, Breaking, "type changed from %s to %s", was.Type, now.Type)
	} else if was.SalesforceType != now.SalesforceType {
		d.add(TypeChanged, Cosmetic, "Salesforce type changed from %s to %s; the column stays %s", was.SalesforceType, now.SalesforceType, now.Type)
	}
}

func (d *differ) syncedField(was, now *Field) {
	if was.Column != now.Column {
		d.add(ColumnRenamed, Breaking, "column renamed from %s to %s", was.Column, now.Column)
	}
	d.typeChange(was, now)
	if was.Calculated != now.Calculated || was.Formula != now.Formula || was.BlanksAsZero != now.BlanksAsZero {
		d.add(FormulaChanged, Cosmetic, "formula changed, so values may change")
	}
	if !slices.Equal(was.Picklist, now.Picklist) {
		d.setChange(PicklistChanged, Cosmetic, "picklist values", activeValues(was), activeValues(now))
	}
	if !slices.Equal(was.References, now.References) {
		d.setChange(LookupChanged, Breaking, "lookup targets", was.References, now.References)
	}
	d.cosmetics(FieldChanged, []attribute{
		{"letter case", was.Name != now.Name},
		{"label", was.Label != now.Label},
		{"help text", was.Help != now.Help},
		{"description", was.Description != now.Description},
		{"data classification", was.Classification != now.Classification || !slices.Equal(was.Compliance, now.Compliance)},
		{"picklist restriction", was.Restricted != now.Restricted},
		{"relationship name", was.Relationship != now.Relationship},
		{"key prefixes", !maps.Equal(was.KeyPrefixes, now.KeyPrefixes)},
	})
	d.at.Column, d.at.OfTarget = cmp.Or(was.TargetColumn, now.TargetColumn), true
	switch was.TargetColumn {
	case now.TargetColumn:
	case "":
		d.add(LookupChanged, Additive, "new column that names the target object")
	default:
		d.add(LookupChanged, Breaking, "the column that names the target object is now %s", cmp.Or(now.TargetColumn, "gone"))
	}
}

func activeValues(f *Field) []string {
	var values []string
	for _, v := range f.Picklist {
		if v.Active {
			values = append(values, v.Value)
		}
	}
	return values
}

func (d *differ) setChange(kind Kind, loss Class, what string, was, now []string) {
	added, lost := missingFrom(was, now), missingFrom(now, was)
	if added != "" {
		d.add(kind, Additive, "%s added: %s", what, added)
	}
	if lost != "" {
		d.add(kind, loss, "%s removed: %s", what, lost)
	}
	if added == "" && lost == "" {
		d.add(kind, Cosmetic, "%s relabelled or reordered", what)
	}
}

// missingFrom lists the first few of values that set lacks.
func missingFrom(set, values []string) string {
	const shown = 5
	has := make(map[string]bool, len(set))
	for _, value := range set {
		has[value] = true
	}
	missing := slices.DeleteFunc(slices.Clone(values), func(value string) bool { return has[value] })
	if len(missing) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(missing[:shown], ", "), len(missing)-shown)
	}
	return strings.Join(missing, ", ")
}
