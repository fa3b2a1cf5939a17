package record

import (
	"bytes"
	"fmt"
	"slices"

	"sf2dbt/internal/schema"
)

// A Patcher makes complete records from stored ones and fresh values of some fields. It is for one goroutine.
type Patcher struct {
	converter     *Converter
	kept, patched []bool // by column
}

// NewPatcher returns a patcher for records of all the fields, of which those named in patched are replaced.
func NewPatcher(all []schema.Field, patched []string) *Patcher {
	c := NewConverter(all, "")
	p := &Patcher{converter: c, kept: slices.Repeat([]bool{true}, len(c.columns)), patched: make([]bool, len(c.columns))}
	for _, name := range patched {
		if i := c.find([]byte(name)); i >= 0 {
			p.kept[i], p.patched[i] = false, true
		}
	}
	return p
}

// Patch appends to dst the canonical record that has partial's values for the patched fields and old's for the rest.
// A warehouse may have respelled old: its key order, white space, escapes and number forms do not matter.
// dst must not overlap either.
func (p *Patcher) Patch(dst, old, partial []byte) ([]byte, error) {
	p.converter.clearCells()
	if err := p.read(old, p.kept); err != nil {
		return dst, fmt.Errorf("read a stored record: %w", err)
	}
	if err := p.read(partial, p.patched); err != nil {
		return dst, fmt.Errorf("read a record's new values: %w", err)
	}
	return p.converter.appendRecord(dst), nil
}

func (p *Patcher) read(record []byte, wanted []bool) error {
	s := scanner{data: record}
	if err := p.converter.readRecord(&s, wanted); err != nil {
		return err
	}
	return s.finish()
}

// Values returns a record's values as text, by field. Numbers are plain decimals, however a warehouse spelled them.
func Values(record []byte) (map[string]string, error) {
	values := map[string]string{}
	var scratch []byte
	s := scanner{data: record}
	for more := s.enter('{', '}'); more; more = s.more('}') {
		name, value := string(s.text(s.key(), &scratch)), s.value()
		var d decimal
		if d.parse(value) && d.expandable() {
			values[name] = string(d.appendTo(nil))
		} else if text := s.text(value, &scratch); len(text) > 0 {
			values[name] = string(text)
		}
	}
	if err := s.finish(); err != nil {
		return nil, fmt.Errorf("read a record: %w", err)
	}
	return values, nil
}

// Join returns the canonical record with the fields of all the parts, which must be canonical.
// A field that several parts hold, such as Id, has its value from the first.
func Join(parts ...[]byte) ([]byte, error) {
	type member struct{ name, text []byte }
	var members []member
	size := len("{}")
	for _, part := range parts {
		s := scanner{data: part}
		for more := s.enter('{', '}'); more; more = s.more('}') {
			start := s.pos
			key := s.key()
			s.value()
			members = append(members, member{key[1 : len(key)-1], part[start:s.pos]})
		}
		if err := s.finish(); err != nil {
			return nil, fmt.Errorf("join the parts of a record: %w", err)
		}
		size += len(part)
	}
	slices.SortStableFunc(members, func(a, b member) int { return bytes.Compare(a.name, b.name) })
	joined := append(make([]byte, 0, size), '{')
	for _, m := range slices.CompactFunc(members, func(a, b member) bool { return bytes.Equal(a.name, b.name) }) {
		joined = append(append(joined, m.text...), ',')
	}
	return closeObject(joined), nil
}
