package push

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sf2dbt/internal/config"
	"sf2dbt/internal/warehouse"
	"sf2dbt/internal/warehouse/duckdb"
)

const (
	// maxLine is far above the 400,000 characters that Salesforce takes in one record.
	maxLine      = 8 << 20
	maxBadValues = 20
	filePageRows = 4096
)

// A table is a file as DuckDB has read it, all as text.
type table struct {
	db      *warehouse.Warehouse
	path    string
	isJSON  bool
	columns []warehouse.Column
	width   int
	// Rows from first to end hold data, and at least skipped lines stand before row 0.
	first, end, skipped int
	decimalComma        bool // may be meant, as in a file with semicolons
}

func (r *run) pushFile(ctx context.Context) error {
	if err := checkLineSizes(r.File); err != nil {
		return err
	}
	driver, err := duckdb.OpenMemory(ctx, filepath.Join(r.WorkDir, "file"))
	if err != nil {
		return err
	}
	defer func() { _ = driver.Close() }()
	t := &table{db: warehouse.New(driver, warehouse.Place{}, r.WorkDir), path: r.File}
	if err := t.load(ctx); err != nil {
		cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "duckdb: "), "\n\n")
		return &config.Error{File: t.path, Message: fmt.Sprintf("%.500s\nSave it in UTF-8: as .csv with a header, as many values in each row and one kind of line ending, or as .jsonl with an object on each line", cause)}
	}
	p, found, err := r.plan(ctx, t.columns)
	if p == nil {
		return errors.Join(err, found.err())
	}
	return r.pushStaged(ctx, p, func(file *warehouse.File) (problems, error) {
		bad, err := t.stage(ctx, p, file)
		return append(found, bad...), errors.Join(err, driver.Close())
	})
}

func (t *table) query(ctx context.Context, query string, each func() error, targets ...any) error {
	return t.db.Query(ctx, t.db.Driver.DB(), query, each, targets...)
}

func (t *table) load(ctx context.Context) error {
	if info, err := os.Stat(t.path); err != nil || info.IsDir() {
		return errors.New("there is no such file")
	}
	extension := strings.ToLower(filepath.Ext(t.path))
	t.isJSON = extension == ".jsonl" || extension == ".ndjson"
	// The header is read as a row, since DuckDB would rename a column that comes twice.
	arguments := fmt.Sprintf(`%s, header = false, all_varchar = true, quote = '"', escape = '"', comment = '', max_line_size = %d`, duckdb.FileLiteral(t.path), maxLine)
	if t.isJSON {
		// One text a line, since DuckDB's JSON values pass through a double.
		arguments = fmt.Sprintf(`%s, header = false, auto_detect = false, columns = {line: varchar}, delim = chr(1), quote = '', escape = '', strict_mode = false, max_line_size = %d`, duckdb.FileLiteral(t.path), maxLine)
	} else if err := t.query(ctx, "select skiprows, delimiter = ';' from sniff_csv("+arguments+")", nil, &t.skipped, &t.decimalComma); err != nil {
		if strings.Contains(err.Error(), "Error when sniffing") { // the rest lists DuckDB's own options
			return errors.New("its lines end in both CRLF and LF, or a quote is not closed")
		}
		return err
	}
	if _, err := t.db.Exec(ctx, t.db.Driver.DB(), "create table given as select * from read_csv("+arguments+", hive_partitioning = false)"); err != nil {
		return err
	}
	if err := t.query(ctx, "select count(*), (select count(*) from (describe given)) from given", nil, &t.end, &t.width); err != nil {
		return err
	}
	return t.findColumns(ctx)
}

var errEnough = errors.New("enough rows read")

// findColumns takes every key of JSON, and of CSV the first row that is no title.
func (t *table) findColumns(ctx context.Context) error {
	var names []string
	seen := map[string]bool{}
	err := t.rows(ctx, func(at int, cells []string) error {
		if t.isJSON {
			o, err := parseObject([]byte(cells[0]))
			if err != nil {
				return fmt.Errorf("line %d %w", t.line(at, cells[0]), err)
			}
			for name := range o {
				if !seen[name] {
					names, seen[name] = append(names, name), true
				}
			}
		} else if t.width == 1 && strings.ContainsAny(cells[0], ",;|\t") {
			return errors.New("its rows do not all have as many values as its header, a line holds only spaces, or a quote is not closed")
		} else if filled(cells) > 1 || t.width == 1 {
			names, t.first = cells, at+1
			return errEnough
		}
		return nil
	})
	if t.isJSON {
		slices.Sort(names)
	}
	for _, name := range names {
		t.columns = append(t.columns, warehouse.Column{Name: strings.TrimSpace(name)})
	}
	if err == nil && names == nil {
		return errors.New("it has no header and no rows")
	} else if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func filled(cells []string) (count int) {
	for _, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			count++
		}
	}
	return count
}

// rows calls each for the rows that are not blank. It may keep the cells.
func (t *table) rows(ctx context.Context, each func(at int, cells []string) error) error {
	values, targets := make([]sql.NullString, t.width), make([]any, t.width)
	for i := range values {
		targets[i] = &values[i]
	}
	for at := t.first; at < t.end; {
		err := t.query(ctx, fmt.Sprintf("select * from given where rowid >= %d and rowid < %d", at, at+filePageRows), func() error {
			cells := make([]string, t.width)
			for i, value := range values {
				cells[i] = strings.ReplaceAll(value.String, "\x00", "")
			}
			if at++; filled(cells) == 0 {
				return nil
			}
			return each(at-1, cells)
		}, targets...)
		if err != nil {
			return err
		}
	}
	return nil
}

// stage writes the rows to a file, and returns the values that do not fit their fields.
func (t *table) stage(ctx context.Context, p *plan, file *warehouse.File) (found problems, err error) {
	bad, last, lastKey := 0, 0, ""
	err = t.rows(ctx, func(at int, given []string) error {
		cells, err := t.cells(p, given)
		if err != nil {
			return err
		}
		last, lastKey = at, cells[p.key]
		place, err := t.readCommas(p, cells)
		if err == nil {
			place, err = p.spell(cells)
		}
		if err == nil {
			return file.WriteCells(cells, p.key)
		}
		if bad++; bad <= maxBadValues {
			found.add("%s, line %d: %s %.60q %v", filepath.Base(t.path), t.line(at, cells[place]), p.cells[place].column.Name, cells[place], err)
		}
		return nil
	})
	if !t.isJSON && totalLabel.MatchString(lastKey) {
		found.add("%s, line %d: the last row, %q, looks like a spreadsheet's sum; remove it or, if it is a record, move it up", filepath.Base(t.path), t.line(last, lastKey), lastKey)
	}
	if bad > maxBadValues {
		found.add("and %d more rows like these", bad-maxBadValues)
	}
	return found, err
}

func (t *table) cells(p *plan, given []string) ([]string, error) {
	if t.isJSON {
		o, err := parseObject([]byte(given[0]))
		return p.pick(o), err
	}
	cells := make([]string, len(p.cells))
	for i, b := range p.cells {
		cells[i] = strings.Trim(given[b.at], " ") // as after a separator
	}
	return cells, nil
}

var (
	totalLabel   = regexp.MustCompile(`(?i)^((grand )?totals?|sum):?$`)
	groupedOrNot = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}[.,]\d{3}$`)
	commaNumber  = regexp.MustCompile(`^[+-]?\d+,\d+$`)
	errGrouped   = errors.New("may be thousands or a fraction; write it without the separator, or add a 0 to the fraction")
)

// readCommas turns decimal commas into points, in a file that may have them.
func (t *table) readCommas(p *plan, cells []string) (int, error) {
	for i, b := range p.cells {
		switch cell := strings.TrimSpace(cells[i]); {
		case !t.decimalComma || b.kind != numberKind:
		case groupedOrNot.MatchString(cell):
			return i, errGrouped
		case commaNumber.MatchString(cell):
			cells[i] = strings.Replace(cell, ",", ".", 1)
		}
	}
	return 0, nil
}

// line returns where a value of a row stands. DuckDB counts neither blank lines nor those inside a value, so it may be further down.
func (t *table) line(row int, value string) int {
	earliest := t.skipped + row + 1
	file, err := os.Open(t.path)
	if err != nil {
		return earliest
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxLine)
	for n := 1; lines.Scan(); n++ {
		if n >= earliest && strings.Contains(lines.Text(), value) {
			return n
		}
	}
	return earliest
}
