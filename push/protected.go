package push

import (
	"errors"
	"regexp"

	"sf2dbt/internal/schema"
)

var isHash = regexp.MustCompile(`^[A-Za-z0-9+/]{43}=$`).MatchString

var errHash = errors.New("is a hash from a column that hash_fields fills, and would be written as a value; " +
	"leave the column out")

// keyField returns the field that a binding's cells are values of: its own, or its parent's key.
func (b *binding) keyField() *schema.Field {
	if b.parent != nil {
		return b.parent.Field(b.parentKey())
	}
	return b.field
}

// checkProtection keeps hashes out of the org. It refuses real values for a hashed field too, since the ledger,
// the errors and a preview would hold them in the clear.
func (pl *planner) checkProtection(b *binding) {
	switch b.keyField().Protection() {
	case schema.Hashed:
		pl.found.add("%s is hashed in the warehouse, so a push can neither write it nor find records by it; leave %s out",
			b.header, b.column.Name)
	case schema.Blocked:
		pl.found.add("%s is new, and new_fields: block holds it back; let it in with sf2dbt describe --accept", b.header)
	}
	if !schema.HasName(pl.options.HashedColumns, b.column.Name) {
		return
	}
	checkHarm := b.checkHarm
	b.checkHarm = func(cell string) error {
		if isHash(cell) {
			return errHash
		} else if checkHarm == nil {
			return nil
		}
		return checkHarm(cell)
	}
}

// isProtected reports whether the org's values of a binding must stay out of the output.
func (b *binding) isProtected() bool { return b.field.Guard != nil || b.keyField().Guard != nil }
