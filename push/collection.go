package push

import (
	"context"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"sf2dbt/internal/salesforce"
	"sf2dbt/internal/warehouse"
)

// sendCollections sends rows call by call. After an error, the rows that no call has answered for are misses too.
func (s *sender) sendCollections(ctx context.Context, rows []row) (misses []miss, err error) {
	for from := 0; from < len(rows); from += salesforce.MaxCollection {
		more, err := s.sendCollection(ctx, misses, rows, from, min(from+salesforce.MaxCollection, len(rows)))
		if err != nil {
			return append(misses, allUnprocessed(len(rows), "the run ended before Salesforce answered")[from:]...), err
		}
		misses = more
	}
	return misses, nil
}

// sendCollection sends rows[from:to] in one call, and appends its misses.
func (s *sender) sendCollection(ctx context.Context, misses []miss, rows []row, from, to int) ([]miss, error) {
	reasons, err := s.call(ctx, rows[from:to])
	// One value that Salesforce cannot read fails the whole call, so halve it until that row is alone.
	if refusal, ok := errors.AsType[*salesforce.Error](err); ok && (refusal.Code == "JSON_PARSER_ERROR" || refusal.Code == "MALFORMED_ID") {
		if middle := (from + to) / 2; middle > from {
			if misses, err = s.sendCollection(ctx, misses, rows, from, middle); err != nil {
				return nil, err
			}
			return s.sendCollection(ctx, misses, rows, middle, to)
		}
		reasons, err = []string{refusal.Code + ":" + refusal.Message}, nil
	}
	for i, reason := range reasons {
		if reason != "" {
			misses = append(misses, miss{at: from + i, reason: reason})
		}
	}
	return misses, err
}

func (s *sender) call(ctx context.Context, rows []row) ([]string, error) {
	if deletes(s.Settings.Action) {
		ids := make([]string, len(rows))
		for i, one := range rows {
			ids[i] = one.Cells[s.plan.key]
		}
		return s.Client.DeleteRecords(ctx, ids)
	}
	records := make([][]byte, len(rows))
	for i, one := range rows {
		records[i] = s.plan.record(one)
	}
	spec := s.plan.spec()
	return s.Client.SaveRecords(ctx, spec.Object, spec.ExternalID, records)
}

// record writes a row as JSON. Names need no escaping, since describe lets only identifiers through.
func (p *plan) record(one row) []byte {
	out := []byte(`{"attributes":{"type":"` + p.object.Name + `"}`)
	for i, b := range p.cells[:p.sent] {
		switch cell := one.Cells[i]; {
		case cell == warehouse.Absent:
		case cell == "":
			out = append(out, `,"`+b.field.Name+`":null`...)
		case b.parent != nil:
			_, key, _ := strings.Cut(b.header, ".")
			out = append(out, `,"`+b.field.Relationship+`":{"attributes":{"type":"`+b.parent.Name+`"},"`+key+`":`...)
			out = append(b.kind.appendJSON(out, cell), '}')
		default:
			out = b.kind.appendJSON(append(out, `,"`+b.field.Name+`":`...), cell)
		}
	}
	return append(out, '}')
}

func (k kind) appendJSON(out []byte, cell string) []byte {
	if k == numberKind || k == booleanKind {
		return append(out, cell...)
	}
	out, _ = jsontext.AppendQuote(out, cell) // cells are valid UTF-8
	return out
}
