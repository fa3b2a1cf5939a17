package push

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"

	"sf2dbt/internal/config"
)

// checkLineSizes refuses a file with a line past the limit, which DuckDB would hold several times over before it did.
func checkLineSizes(path string) error {
	if info, _ := os.Stat(path); info == nil || !info.Mode().IsRegular() { // a pipe can be read only once
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return &config.Error{File: path, Message: fmt.Sprintf("%v\nGive the user access to the file", err)}
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 64<<10), maxLine)
	// Each step skips all the whole lines that it has.
	lines.Split(func(data []byte, _ bool) (int, []byte, error) {
		return bytes.LastIndexAny(data, "\r\n") + 1, nil, nil
	})
	if lines.Scan(); errors.Is(lines.Err(), bufio.ErrTooLong) {
		return &config.Error{File: path, Message: fmt.Sprintf("a line is too long\nA line may hold %d MB. Put each record on a line of its own", maxLine>>20)}
	}
	return nil
}
