package push

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"sf2dbt/internal/warehouse"
)

// An object is a JSON object's values by lower-case name, as cells.
type object map[string]string

// parseObject keeps every digit of a number, and a list or an object as its JSON.
func parseObject(text []byte) (object, error) {
	var values map[string]jsontext.Value
	if err := json.Unmarshal(text, &values); err != nil || values == nil {
		return nil, fmt.Errorf("is not a JSON object with each key once:\n%.80s", text)
	}
	cells := make(object, len(values))
	for name, value := range values {
		cell := string(value)
		switch value.Kind() {
		case 'n':
			cell = ""
		case '"':
			plain, _ := jsontext.AppendUnquote(nil, value) // checked above
			cell = strings.ReplaceAll(string(plain), "\x00", "")
		case '0':
			if plain, err := number(cell); err == nil {
				cell = plain
			}
		}
		name = strings.ToLower(strings.TrimSpace(name))
		if _, twice := cells[name]; twice {
			return nil, fmt.Errorf("has the key %.80s twice, in different spellings", name)
		}
		cells[name] = cell
	}
	return cells, nil
}

// pick returns the plan's cells. A key that the object lacks leaves its field alone.
func (p *plan) pick(o object) []string {
	cells := make([]string, len(p.cells))
	for i, b := range p.cells {
		var present bool
		if cells[i], present = o[strings.ToLower(b.column.Name)]; !present && i != p.key {
			cells[i] = warehouse.Absent
		}
	}
	return cells
}
