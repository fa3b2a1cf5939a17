package describe

// ColumnName returns the column that a naming rule gives a field when no other field wants the same.
func ColumnName(naming, field string) string { return rules[naming].column(field) }
