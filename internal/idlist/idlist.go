// Package idlist reads a list of Salesforce Ids as people save one.
//
// It never guesses: anything that is not an Id, other than a heading, is an error with its line.
package idlist

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sf2dbt/internal/salesforce"
)

// maxLine takes a million Ids on one line.
const maxLine = 32 << 20

// Load reads the file at path, or stdin for "-", and returns its Ids in 18-character form, sorted and each once.
func Load(path string, stdin io.Reader) ([]string, error) {
	if path == "-" {
		return read("standard input", stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the Ids: %w", err)
	}
	defer func() { _ = file.Close() }()
	return read(path, file)
}

func read(name string, r io.Reader) ([]string, error) {
	lines := bufio.NewScanner(transform.NewReader(r, textunicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLine)
	var ids []string
	for number := 1; lines.Scan(); number++ {
		words := strings.FieldsFunc(lines.Text(), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;|"'`, r) })
		if len(ids) == 0 && !strings.ContainsAny(lines.Text(), "0123456789") && len(words) > 0 && strings.HasSuffix(strings.ToLower(words[len(words)-1]), "id") {
			if len(words) > 1 && strings.ContainsAny(strings.Trim(lines.Text(), ",;|\t "), ",;|\t") {
				return nil, fmt.Errorf("%s:%d: the heading has several columns, which may hold other records' Ids\nKeep only the column of Ids to erase", name, number)
			}
			continue
		}
		for _, word := range words {
			id, ok := salesforce.FullID(word)
			if !ok {
				return nil, fmt.Errorf("%s:%d: %.40q is not a Salesforce Id\nGive only Ids of 15 or 18 characters, one on each line", name, number, word)
			}
			ids = append(ids, id)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	if len(ids) == 0 {
		return nil, fmt.Errorf("%s holds no Id\nGive one on each line", name)
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}
