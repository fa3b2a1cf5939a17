package record

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"slices"
	"strings"
	"unicode/utf8"

	"sf2dbt/internal/schema"
)

// idLength is that of an Id as the APIs give it.
const idLength = 18

// hashLength is that of a hash in Base64, which DuckDB compresses much faster than hexadecimal digits.
const hashLength = 44

// A guardedColumn is a column whose values are hashed or withheld before the record is made.
type guardedColumn struct {
	at    int
	guard *schema.Guard
	text  [hashLength]byte // backs its cell
}

// A hasher turns values into their HMAC-SHA-256.
type hasher struct {
	mac       hash.Hash // nil without a key
	text, sum []byte
}

// WithHashKey gives the key for hashed fields, and returns the converter. Without one, their values are left out.
func (c *Converter) WithHashKey(key []byte) *Converter {
	if len(key) > 0 && len(c.guarded) > 0 {
		c.hasher.mac = hmac.New(sha256.New, key)
	}
	return c
}

// KeyCheck returns text that tells one hash key from another, and gives away nothing of it.
func KeyCheck(key []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte("\x00key check")) // no value holds NUL
	return hex.EncodeToString(mac.Sum(nil)[:8])
}

// applyGuards replaces the protected cells of the current row.
func (c *Converter) applyGuards() {
	for i := range c.guarded {
		col := &c.guarded[i]
		guard, cell := col.guard, c.cells[col.at]
		if len(cell) == 0 {
			continue
		}
		if guard.Logged != nil {
			c.lower = appendLower(c.lower[:0], c.cell(c.logged))
			guard = guard.Logged[string(c.lower)]
		}
		switch {
		case guard == nil:
			c.cells[col.at] = nil
		case guard.Protection == schema.Open, passesAsID(guard, cell):
		case guard.Protection == schema.Hashed:
			c.cells[col.at] = c.hasher.appendHash(col.text[:0], guard, cell)
		default:
			c.cells[col.at] = nil
		}
	}
}

func passesAsID(guard *schema.Guard, cell []byte) bool {
	return len(cell) == idLength && slices.Contains(guard.IDPrefixes, string(cell[:3]))
}

// appendHash appends the hash of a value as a record would hold it, so that REST and Bulk agree.
// It appends nothing for what a record would leave out.
func (h *hasher) appendHash(dst []byte, guard *schema.Guard, cell []byte) []byte {
	if bytes.IndexByte(cell, 0) >= 0 || !utf8.Valid(cell) {
		cell = bytes.ReplaceAll([]byte(string(bytes.Runes(cell))), []byte{0}, nil)
	}
	if len(cell) == 0 || h.mac == nil {
		return dst
	}
	var typed bool
	switch kindOf(guard.Type, guard.SalesforceType) {
	case kindNumber:
		h.text, typed = AppendNumber(h.text[:0], cell)
	case kindTimestamp:
		h.text, typed = appendTimestamp(h.text[:0], cell)
	case kindTime:
		h.text, typed = appendTime(h.text[:0], cell)
	case kindAny:
		h.text, typed = appendAny(h.text[:0], cell)
	}
	if typed {
		cell = h.text
	} else if strings.EqualFold(guard.SalesforceType, "email") || looksLikeEmail(cell) {
		h.text = appendLower(h.text[:0], cell)
		cell = h.text
	}
	h.mac.Reset()
	h.mac.Write(cell)
	h.sum = h.mac.Sum(h.sum[:0])
	return base64.StdEncoding.AppendEncode(dst, h.sum)
}

// looksLikeEmail lets an address in a text field or a formula join with the same one in an email field.
func looksLikeEmail(text []byte) bool {
	at := bytes.IndexByte(text, '@')
	return at > 0 && at == bytes.LastIndexByte(text, '@') && bytes.IndexByte(text[at:], '.') > 0 &&
		!bytes.ContainsAny(text, " \t\r\n/")
}

func appendLower(dst, text []byte) []byte {
	for i, b := range text {
		switch {
		case b >= utf8.RuneSelf:
			return append(dst, bytes.ToLower(text[i:])...)
		case 'A' <= b && b <= 'Z':
			b += 'a' - 'A'
		}
		dst = append(dst, b)
	}
	return dst
}
