package warehouse

import (
	"fmt"
	"strings"
)

// A line is the cells of a row as one text, which is quick to hash and to fetch. NULL is an empty cell.
const (
	separator = "\x1f"
	escape    = "\x1b"
)

// Absent is the cell of a row that says nothing about a column. No value equals it, since values hold no NUL.
const Absent = "\x00"

var (
	escaper   = strings.NewReplacer(escape, escape+"e", separator, escape+"s", Absent, escape+"a")
	unescaper = strings.NewReplacer(escape+"e", escape, escape+"s", separator, escape+"a", Absent, "\x00", "")
)

// escapeSQL looks before it replaces, which is three times as fast.
func escapeSQL(text string) string {
	return fmt.Sprintf("(case when contains(%s, chr(27)) or contains(%[1]s, chr(31)) then replace(replace(%[1]s, chr(27), chr(27) || 'e'), chr(31), chr(27) || 's') else %[1]s end)", text)
}

func joinLine(cells []string) string { return strings.Join(each(cells, escaper.Replace), separator) }

// splitLine fills cells from a line that has as many.
func splitLine(cells []string, line string) {
	plain := !strings.Contains(line, escape) && !strings.Contains(line, "\x00")
	for i := range cells {
		if cells[i], line, _ = strings.Cut(line, separator); !plain {
			cells[i] = unescaper.Replace(cells[i])
		}
	}
}
