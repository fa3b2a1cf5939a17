package generator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sf2dbt/internal/config"
	"sf2dbt/internal/dialect"
	"sf2dbt/internal/schema"
)

// A staging is an object's staging model.
type staging struct {
	Name   string
	Object *schema.Object

	source       *source
	settings     config.Object
	picked       bool
	columns      []schema.Column
	key          string // the Id's column, or _id where the Id does not identify a record
	materialized string
	config       map[string]any
	enriched     *enrichedModel // nil unless the view is generated
}

// recordModel is what the templates that read raw records get.
type recordModel struct {
	model
	Object                *schema.Object
	Materialized, Deletes string
	Structure             string   // the select item that parses a record, if the warehouse needs one
	Removed               []string // fields whose last values are kept
	Doubtful              []string // columns whose type the field's values can outgrow
	Signature             string
}

func (m *staging) resolve() error {
	columns, err := m.Object.Columns(m.settings)
	if err != nil {
		return err
	}
	m.columns = dialect.ShortenColumns(m.source.dialect, columns)
	m.key = "_id"
	if id := m.column(schema.IDField); id != nil && m.Object.HasUniqueID() {
		m.key = id.Alias
	}
	if err := m.checkNames(); err != nil {
		return err
	}
	return m.resolveConfig()
}

// checkNames refuses a name that could not stand unquoted in SQL, Jinja or a path.
func (m *staging) checkNames() error {
	refuse := func(name string) error {
		return fmt.Errorf("%.80q in the lock file is not a usable name\n"+
			"Use letters, digits and underscores, or run `sf2dbt describe`", name)
	}
	for _, name := range []string{m.Object.Name, m.Object.Table, m.Name} {
		if !schema.IsIdentifier(name) {
			return refuse(name)
		}
	}
	for _, c := range m.columns {
		switch {
		case !schema.IsFieldPath(c.Name):
			return refuse(c.Name)
		case !schema.IsIdentifier(c.Alias):
			return refuse(c.Alias)
		case c.TargetColumn != "" && !schema.IsIdentifier(c.TargetColumn):
			return refuse(c.TargetColumn)
		}
	}
	return nil
}

// mergeKeys are the keys of dbt's config that decide how changes are merged.
var mergeKeys = []string{
	"unique_key", "incremental_strategy", "on_schema_change", "incremental_predicates", "predicates",
	"merge_update_columns", "merge_exclude_columns",
}

func (m *staging) resolveConfig() error {
	refuse := func(message string) error {
		return &config.Error{File: m.source.cfg.Path, Line: m.settings.Line, Message: m.Object.Name + ": " + message}
	}
	m.config, m.materialized = dbtConfig(m.settings), m.settings.Materialized
	if value, set := m.config["materialized"]; set {
		m.materialized, _ = value.(string)
		if !slices.Contains([]string{"incremental", "table", "view"}, m.materialized) {
			return refuse(fmt.Sprintf("config.materialized is %v\nUse incremental, table or view", value))
		}
		delete(m.config, "materialized")
	}
	for _, key := range mergeKeys {
		if _, set := m.config[key]; set {
			return refuse("config." + key + " would let the model differ from Salesforce\n" +
				"Remove it; sf2dbt decides how changes are merged")
		}
	}
	if _, set := m.config["contract"]; m.settings.Contracts && !set {
		m.config["contract"] = map[string]any{"enforced": true}
	}
	return nil
}

// column finds the column of a field that the org still has, or returns nil.
func (m *staging) column(field string) *schema.Column {
	for i := range m.columns {
		if c := &m.columns[i]; c.Name == field && c.Status != schema.Removed {
			return c
		}
	}
	return nil
}

func (m *staging) owner() owner { return owner{m.source.Name, m.Object.Name} }

// recordModel returns the columns that come from a record. In a model of the newest versions, a removed field
// shows the last value that it held, and a live value that does not fit its column is an error.
func (m *staging) recordModel(name string, newest bool) *recordModel {
	d := m.source.dialect
	r := &recordModel{
		model:  model{Name: name, Source: m.source.Name, Dialect: d, Columns: make([]column, 0, len(m.columns)+12)},
		Object: m.Object, Materialized: m.materialized, Deletes: m.settings.Deletes,
	}
	_, read := d.Fields(nil)
	parsed := make([]string, 0, len(m.columns))
	hasDeletedColumn := false
	for _, c := range m.columns {
		text := read(c.Name)
		switch {
		case c.Name == schema.DeletedField:
			hasDeletedColumn = hasDeletedColumn || strings.EqualFold(c.Alias, schema.DeletedColumn)
			r.Columns = append(r.Columns, m.documented(c).from("_deleted"))
			continue
		case c.Status == schema.Removed && newest:
			r.Removed = append(r.Removed, c.Name)
			text = "last_" + strconv.Itoa(len(r.Removed))
		default:
			parsed = append(parsed, c.Name)
		}
		value := d.Cast(text, c)
		mayBeNumber := c.Type == schema.Number || c.Type == schema.Precise || c.SQLType != ""
		if live := newest && c.Status != schema.Removed; value != text && (live || mayBeNumber) {
			var options string
			if !live {
				options = ", past=true"
			}
			if text != read(c.Name) {
				options += ", text=" + jinjaString(text)
			}
			value = m.source.checkedValue(c, options)
			if c.SQLType != "" || c.Calculated {
				r.Doubtful = append(r.Doubtful, c.Alias)
			}
		}
		r.Columns = append(r.Columns, m.documented(c).from(value))
		if c.TargetColumn != "" {
			r.Columns = append(r.Columns, targetColumn(c).from(targetObject(d, text, c.KeyPrefixes)))
		}
	}
	if !hasDeletedColumn {
		r.Columns = append(r.Columns, deletedColumn.from("_deleted"))
	}
	r.Structure, _ = d.Fields(parsed)
	r.Columns = append(r.Columns, loadColumns(d)...)
	return r
}

// checkedValue returns Jinja that casts a field as Dialect.Cast does, and fails on a live value that does not fit.
// options are further arguments of the macro.
func (p *project) checkedValue(c schema.Column, options string) string {
	arguments := []string{c.Name, dialect.ColumnType(p.dialect, c)}
	for _, format := range p.formats {
		if format.of == c.Type {
			arguments = append(arguments, format.SalesforceType)
		}
	}
	return "{{ sf2dbt_value('" + strings.Join(arguments, "', '") + "'" + options + ") }}"
}

var deletedColumn = own(schema.DeletedColumn, "boolean",
	"Whether the record is deleted in Salesforce, or has left the synced rows.")

const loadTimeDescription = "When this version was stored, in UTC."

func loadColumns(d dialect.Dialect) []column {
	return []column{
		own("_id", "varchar", "The record's key: its Id, or a stand-in where Salesforce gives no usable one."),
		own("_load_id", "bigint", "The load that stored this version. Later loads have higher numbers."),
		own("_load_time", d.Type(schema.Timestamp), loadTimeDescription),
	}
}

func targetColumn(c schema.Column) column {
	return own(c.TargetColumn, "varchar", "The API name of the object that "+c.Name+" points to.")
}

// targetObject returns SQL that names the object of an Id by its first three characters.
func targetObject(d dialect.Dialect, id string, prefixes map[string]string) string {
	if len(prefixes) == 0 {
		return "nullif(" + id + ", " + id + ")" // as long as the other text columns, or dbt would widen it
	}
	var b strings.Builder
	write(&b, "case left(", id, ", 3)")
	for _, prefix := range slices.Sorted(maps.Keys(prefixes)) {
		write(&b, "\n            when ", jinjaText(d.Literal(prefix)), " then ", jinjaText(d.Literal(prefixes[prefix])))
	}
	b.WriteString("\n        end")
	return b.String()
}

func (m *staging) files() ([]file, error) {
	r := m.recordModel(m.Name, true)
	r.Description, r.Config = cmp.Or(m.settings.Description, m.description()), m.config
	r.Columns = append(r.Columns,
		own("_signature", "varchar", "Tells an incremental build whether it can continue this table."))
	if err := m.addTests(r.Columns); err != nil {
		return nil, err
	}
	// The signature is a hash of the SQL itself, so that it follows the user's templates too.
	unsigned, err := m.source.render("staging.sql", r)
	if err != nil {
		return nil, err
	}
	r.Signature = digest(unsigned, 12)
	return m.source.modelFiles(m.source.path(m.Name), m.owner(), "staging.sql", &r.model, r)
}

func (m *staging) description() string {
	text := "One row per " + m.title() + " record. "
	if m.settings.Deletes == "hard" {
		text += "Deleted records are left out."
	} else {
		text += "Deleted records stay, with is_deleted true."
	}
	if m.settings.Where.IsSet() {
		text += " Only records that match the object's `where` in sf2dbt.yml are synced."
	}
	if m.Object.Removed {
		text += " The object is no longer in Salesforce; these are its last known records."
	}
	return text
}
