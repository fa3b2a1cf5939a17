package push

import (
	"strings"

	"sf2dbt/internal/warehouse"
)

func (s *sender) rejection(one row, reason string) warehouse.Rejection {
	r := warehouse.Rejection{Key: one.Cells[s.plan.key], Reason: strings.TrimRight(strings.TrimSuffix(reason, " --"), ":- ")}
	for i, cell := range one.Cells {
		if i != s.plan.key && cell != r.Key && !strings.HasPrefix(reason, "INVALID_VALUE:") {
			r.Reason = withoutValue(r.Reason, cell)
		}
	}
	if len(s.result.Reasons) < examples {
		s.result.Reasons = append(s.result.Reasons, r.Key+": "+r.Reason)
	}
	return r
}

// withoutValue blanks a value that a reason quotes, whole or cut short, since erase does not reach sf_push_errors.
func withoutValue(reason, value string) string {
	const enough = 16 // bytes by which a value is known
	value = strings.TrimSpace(value)
	var out strings.Builder
	for value != "" {
		before, after, found := strings.Cut(reason, " "+value[:min(len(value), enough)])
		if !found {
			break
		}
		length := min(len(value), enough)
		for length < len(value) && after != "" && after[0] == value[length] {
			length, after = length+1, after[1:]
		}
		// A short value counts only where Salesforce puts values, or it would blank the words of a message.
		whole := after == "" || strings.ContainsAny(after[:1], " :;,.)")
		if out.WriteString(before + " "); length >= enough || whole && (length > 3 || strings.HasSuffix(before, ":") || strings.HasSuffix(before, "=")) {
			out.WriteString("[value]")
		} else {
			out.WriteString(value[:length])
		}
		reason = after
	}
	return strings.ToValidUTF8(out.String()+reason, "")
}
