package fakeorg

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// A Row holds exact text by field name; an absent field is null. In a change, "" sets null.
//
// The org gives canonical text back: 18-character Ids, true and false, decimals with no exponent or
// trailing zeros, 2026-01-02, 2026-01-02T03:04:05.000+00:00 and 03:04:05.000.
type Row map[string]string

// EmptyText is the value that REST serves as "" instead of null. [Org.Rows] leaves it out.
const EmptyText = "\uffff"

const (
	stampLayout = "2006-01-02T15:04:05.000-07:00"
	restLayout  = "2006-01-02T15:04:05.000-0700"
	timeLayout  = "15:04:05.000"
	idAlphabet  = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
)

var (
	idPattern     = regexp.MustCompile(`^[0-9A-Za-z]{15}([A-Z0-5]{3})?$`)
	numberPattern = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)
)

func base62(n, width int) string {
	digits := make([]byte, width)
	for i := width - 1; i >= 0; i-- {
		digits[i] = idAlphabet[n%62]
		n /= 62
	}
	return string(digits)
}

func makeID(prefix string, serial int) string { return longID(prefix + "Fk0" + base62(serial, 9)) }

// longID appends the three characters that encode an Id's letter case.
func longID(id string) string {
	var suffix [3]byte
	for group := range suffix {
		bits := 0
		for i, c := range id[group*5 : group*5+5] {
			if 'A' <= c && c <= 'Z' {
				bits |= 1 << i
			}
		}
		suffix[group] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ012345"[bits]
	}
	return id[:15] + string(suffix[:])
}

func boolText(b bool) string { return strconv.FormatBool(b) }

func stampText(t time.Time) string { return t.UTC().Format(stampLayout) }

func isDouble(fieldType string) bool {
	return fieldType == "double" || fieldType == "currency" || fieldType == "percent"
}

func isNumber(fieldType string) bool {
	return isDouble(fieldType) || fieldType == "int" || fieldType == "long"
}

func isID(fieldType string) bool { return fieldType == "id" || fieldType == "reference" }

func parseDateTime(text string) (time.Time, error) {
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t, nil
	}
	return time.Parse("2006-01-02T15:04:05Z0700", text)
}

// canonical checks text against the field's type.
func (f *Field) canonical(text string) (string, error) {
	switch {
	case text == "":
		return "", nil
	case isID(f.Type):
		if idPattern.MatchString(text) && strings.HasPrefix(longID(text), text) {
			return longID(text), nil
		}
	case isNumber(f.Type):
		if numberPattern.MatchString(text) {
			number, err := decimal.NewFromString(text)
			return number.String(), err
		}
	case f.Type == "boolean":
		if b, err := strconv.ParseBool(text); err == nil {
			return boolText(b), nil
		}
	case f.Type == "date":
		if _, err := time.Parse(time.DateOnly, text); err == nil {
			return text, nil
		}
	case f.Type == "datetime":
		if t, err := parseDateTime(text); err == nil {
			return stampText(t), nil
		}
	case f.Type == "time":
		if t, err := time.Parse(time.TimeOnly, strings.TrimSuffix(text, "Z")); err == nil {
			return t.Format(timeLayout), nil
		}
	default:
		return text, nil
	}
	return "", fmt.Errorf("'%s' is not a valid value for the type %s", text, f.soapType())
}

// convert is canonical, with null for what does not fit.
func (f *Field) convert(text string) string {
	value, _ := f.canonical(text)
	return value
}

// javaDouble prints a canonical decimal as Java prints a double, but with every digit.
func javaDouble(text string) string {
	unsigned := strings.TrimPrefix(text, "-")
	whole, fraction, hasPoint := strings.Cut(unsigned, ".")
	digits, exponent := whole+fraction, len(whole)-1
	if whole == "0" && hasPoint {
		digits = strings.TrimLeft(fraction, "0")
		exponent = len(digits) - len(fraction) - 1
	}
	if -3 <= exponent && exponent < 7 {
		if hasPoint {
			return text
		}
		return text + ".0"
	}
	rest := strings.TrimRight(digits[1:], "0")
	if rest == "" {
		rest = "0"
	}
	return text[:len(text)-len(unsigned)] + digits[:1] + "." + rest + "E" + strconv.Itoa(exponent)
}

// wireText spells a value that is not null as Salesforce sends it; utc is "+0000" in REST and "Z" in Bulk.
func wireText(fieldType, value, utc string) string {
	switch {
	case isDouble(fieldType):
		return javaDouble(value)
	case fieldType == "datetime":
		return strings.TrimSuffix(value, "+00:00") + utc
	case fieldType == "time":
		return value + "Z"
	case value == EmptyText:
		return ""
	}
	return value
}
