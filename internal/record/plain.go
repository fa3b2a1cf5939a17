package record

// AppendNumber appends a number in plain notation with no needless zeros, and reports whether text is one.
func AppendNumber(dst, text []byte) ([]byte, bool) {
	var d decimal
	if !d.parse(text) || !d.expandable() {
		return dst, false
	}
	return d.appendTo(dst), true
}
