package salesforce

import (
	"regexp"
	"strings"
)

const idSuffixes = "ABCDEFGHIJKLMNOPQRSTUVWXYZ012345"

var idForm = regexp.MustCompile(`^[0-9A-Za-z]{15}([0-5A-Za-z]{3})?$`)

// FullID returns the 18-character form of an Id, as the API spells it, and whether text is an Id at all.
// The last three characters say which letters are capitals, so they restore a case that a spreadsheet lost.
func FullID(text string) (string, bool) {
	if !idForm.MatchString(text) {
		return "", false
	}
	id := []byte(text[:15])
	if len(text) == 18 {
		id = []byte(strings.ToLower(text[:15]))
		for i := range id {
			if strings.IndexByte(idSuffixes, strings.ToUpper(text)[15+i/5])>>(i%5)&1 == 1 {
				id[i] = strings.ToUpper(text)[i]
			}
		}
	}
	for group := range 3 {
		capitals := 0
		for i, c := range id[group*5 : group*5+5] {
			if 'A' <= c && c <= 'Z' {
				capitals |= 1 << i
			}
		}
		id = append(id, idSuffixes[capitals])
	}
	return string(id), len(text) == 15 || strings.EqualFold(string(id), text)
}

// SameID reports whether two texts are one Id, in either length.
func SameID(a, b string) bool {
	fullA, okA := FullID(a)
	fullB, okB := FullID(b)
	return a == b || okA && okB && fullA == fullB
}
