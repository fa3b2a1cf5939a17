package ingest

// SuppliesFilter reports whether the object demands a filter that a sync adds by itself.
func SuppliesFilter(object string) bool {
	_, known := requiredParents[object]
	return known
}
