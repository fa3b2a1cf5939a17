// Package suggest finds what a mistyped name probably meant. The answer never depends on the order of the candidates.
package suggest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxName is longer than any real name, and bounds the cost of a comparison.
const maxName = 256

// Nearest returns the candidate closest to name, or "" when none is close.
// Letter case, word separators and a forgotten __c do not count as differences.
func Nearest(name string, candidates []string) string {
	if len(name) > maxName {
		return ""
	}
	typed := fold(name)
	best, bestScore := "", 0
	for _, candidate := range candidates {
		folded := fold(candidate)
		edits := levenshtein.ComputeDistance(typed, folded)
		shorter := min(len(typed), len(folded))
		near := edits <= min(3, (shorter+2)/3) ||
			shorter >= 4 && edits < shorter && (strings.Contains(folded, typed) || strings.Contains(typed, folded))
		if !near {
			continue
		}
		score := edits*maxName + levenshtein.ComputeDistance(name, candidate)
		if best == "" || score < bestScore || score == bestScore && candidate < best {
			best, bestScore = candidate, score
		}
	}
	return best
}

// Hint returns "Did you mean X?", or "" when no candidate is close.
func Hint(name string, candidates []string) string {
	if nearest := Nearest(name, candidates); nearest != "" {
		return "Did you mean " + nearest + "?"
	}
	return ""
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func fold(name string) string {
	return separators.Replace(strings.TrimSuffix(strings.ToLower(name), "__c"))
}
