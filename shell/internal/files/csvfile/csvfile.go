// Package csvfile reads tables as spreadsheets save them.
package csvfile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/text/wording"
)

// Table is a header, and the rows below it that are not empty.
type Table struct {
	Columns []string
	// Rows have one cell for each column.
	Rows []Row
}

// Row is a record, with the line on which it starts.
type Row struct {
	Line  int
	Cells []string
}

// filled counts the cells that hold more than spaces.
func (r Row) filled() (count int) {
	for _, cell := range r.Cells {
		if strings.TrimSpace(cell) != "" {
			count++
		}
	}
	return count
}

// separatorLine is how Excel is told a file's separator.
var separatorLine = lazy.Regexp(`(?i)^"?sep=([^\r\n])"?[,;\t ]*\r?\n`)

// Parse reads UTF-8 text. Its errors are of usage, and have the file's name and a line.
func Parse(text []byte, name string) (Table, error) {
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n")) // Excel's "CSV (Macintosh)"
	}
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return Table{}, mistake(name, i+1, `this is not UTF-8; save the table as "CSV UTF-8"`)
		}
	}
	var separator rune
	if found := separatorLine().FindSubmatch(text); found != nil {
		separator, _ = utf8.DecodeRune(found[1])
		text = text[len(found[0])-1:] // Its line break stays, so that the lines keep their numbers.
	} else {
		separator = guessSeparator(text)
	}
	rows, err := read(text, separator, syntax.MaxSteps+1)
	if bad, ok := errors.AsType[*csv.ParseError](err); ok {
		return Table{}, mistake(name, bad.StartLine, `%w; put the whole field in quotes, and write each " in it twice`, bad.Err)
	}
	if err != nil {
		return Table{}, mistake(name, 1, "%w", err)
	}
	return tableOf(withoutTitle(rows), name)
}

func mistake(name string, line int, format string, args ...any) error {
	return fail.Usage("%s: %w", syntax.Pos{File: name, Line: line}, fmt.Errorf(format, args...))
}

// read returns the first rows that are not empty. With an error, it returns those before it.
func read(text []byte, separator rune, limit int) (rows []Row, _ error) {
	lines := bytes.Split(text, []byte("\n"))
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	// People type a space after a comma. With tabs, trimming would swallow empty fields.
	reader.TrimLeadingSpace = separator != '\t' && separator != ' '
	for len(rows) <= limit {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return rows, err
		}
		for i := range cells {
			// Only quotes show that spaces around a value are meant.
			if line, column := reader.FieldPos(i); !bytes.HasPrefix(lines[line-1][min(column-1, len(lines[line-1])):], []byte(`"`)) {
				cells[i] = strings.TrimSpace(cells[i])
			}
		}
		line, _ := reader.FieldPos(0)
		if row := (Row{line, cells}); row.filled() > 0 {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// sampleRows is how many rows decide the separator.
const sampleRows = 50

// guessSeparator returns the separator that splits the most rows as it splits the header.
// In a tie the comma loses, since it is the likeliest to be part of a value.
func guessSeparator(text []byte) rune {
	best, bestScore := ',', 0
	for _, separator := range "\t;," {
		rows, _ := read(text, separator, sampleRows) // With the wrong separator, quotes seem out of place.
		rows = withoutTitle(rows)
		score := 0
		for _, row := range rows {
			if len(row.Cells) > 1 && len(row.Cells) == len(rows[0].Cells) {
				score++
			}
		}
		if score > bestScore {
			best, bestScore = separator, score
		}
	}
	return best
}

// withoutTitle drops what stands above the header: rows of a single cell, and narrower rows that an empty one sets apart.
// A title needs a header and a row below it, so a table of one column keeps its first row.
func withoutTitle(rows []Row) []Row {
	for i := 0; i+2 < len(rows) && i < sampleRows; i++ {
		header := rows[i+1]
		widest := slices.MaxFunc(rows[:i+1], func(a, b Row) int { return a.filled() - b.filled() }).filled()
		setApart := header.Line > rows[i].Line+1
		if header.filled() > widest && (widest == 1 || setApart) && len(rows[i+2].Cells) > widest {
			return withoutTitle(rows[i+1:])
		}
	}
	return rows
}

// tableOf checks the rows against the first. It leaves out the empty columns that a spreadsheet adds around a table.
func tableOf(rows []Row, name string) (table Table, _ error) {
	if len(rows) == 0 {
		return table, nil
	}
	header := rows[0]
	var named []int
	for i, cell := range header.Cells {
		column := strings.TrimSpace(cell)
		if column == "" {
			continue
		}
		if slices.Contains(table.Columns, column) {
			return table, mistake(name, header.Line, "two columns are named %.40q", column)
		}
		named = append(named, i)
		table.Columns = append(table.Columns, column)
	}
	for _, row := range rows[1:] {
		kept := Row{Line: row.Line}
		for _, i := range named {
			if i < len(row.Cells) {
				kept.Cells = append(kept.Cells, row.Cells[i])
			}
		}
		switch {
		case len(kept.Cells) < len(named):
			return table, mistake(name, row.Line, "this row has %s, and the header on line %d has %d",
				wording.Count(len(row.Cells), "field"), header.Line, len(header.Cells))
		case kept.filled() < row.filled():
			return table, mistake(name, row.Line, "this row has a field for which the header on line %d has no name; "+
				"name its column or, if a value holds the separator, put that in quotes", header.Line)
		}
		table.Rows = append(table.Rows, kept)
	}
	return table, nil
}
