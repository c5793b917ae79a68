package interp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/files/csvfile"
	"stompsh/shell/internal/files/textfile"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/match"
)

// Case is one row of a table.
type Case struct {
	// Value is a word, a JSON string without its quotes, or any other JSON value on one line.
	Value string
	// Pos is where it starts. A word has none.
	Pos syntax.Pos
	// Written is a word with its variables unexpanded, since they may hold secrets.
	Written string
	fromCSV bool
}

// label names a case in a failure. A row may hold secrets, so only its place and its name field are shown.
func (c Case) label() string {
	if c.Pos.File == "" {
		return fmt.Sprintf("%.80s", c.Written)
	}
	if name := c.name(); name != "" {
		return fmt.Sprintf("%.80s (%s)", name, c.Pos)
	}
	return c.Pos.String()
}

// name returns a row's name field, in any letter case, or "".
func (c Case) name() string {
	for field, value := range gjson.Parse(c.Value).ForEach {
		if strings.EqualFold(field.Str, "name") && (value.Type == gjson.String || value.Type == gjson.Number) {
			return strings.TrimSpace(match.JSONText(value))
		}
	}
	return ""
}

// ReadCases reads a JSON array, JSON Lines or CSV. Its errors are of usage, and an empty table is one.
func ReadCases(path string) ([]Case, error) {
	text, err := textfile.Read(path, syntax.MaxFile)
	if err != nil {
		return nil, err
	}
	all, err := parse(text, path)
	if isCSV(text, path, err == nil) {
		all, err = parseCSV(text, path)
	}
	if err == nil && len(all) == 0 {
		return nil, fail.Usage("%s has no case, so the loop would test nothing", path)
	}
	return all, err
}

// isCSV goes by the extension where that tells. A spreadsheet saves a table with tabs as .txt.
func isCSV(text []byte, path string, validJSON bool) bool {
	bracketed := bytes.IndexAny(bytes.TrimSpace(text), "[{") == 0
	switch strings.ToLower(filepath.Ext(path)) {
	case ".csv", ".tsv":
		return !validJSON || !bracketed // One column of quoted cells is valid as JSON Lines too.
	case ".json", ".jsonl", ".ndjson":
		return false
	}
	return !validJSON && !bracketed
}

var jsonNumber = lazy.Regexp(`^-?(0|[1-9]\d*)(\.\d+)?$`)

// parseCSV makes a JSON object of each row. A cell keeps its text, so it is a number only if JSON would write it so.
func parseCSV(text []byte, path string) (all []Case, _ error) {
	table, err := csvfile.Parse(text, path)
	if err != nil {
		return nil, err
	}
	if len(table.Rows) > syntax.MaxSteps {
		return nil, tooManyCases(path)
	}
	for _, row := range table.Rows {
		object := []byte("{")
		for i, cell := range row.Cells {
			if i > 0 {
				object = append(object, ',')
			}
			object = append(gjson.AppendJSONString(object, table.Columns[i]), ':')
			if jsonNumber().MatchString(cell) {
				object = append(object, cell...)
			} else {
				object = gjson.AppendJSONString(object, cell)
			}
		}
		all = append(all, Case{Value: string(object) + "}", Pos: syntax.Pos{File: path, Line: row.Line}, fromCSV: true})
	}
	return all, nil
}

func tooManyCases(path string) error {
	return fail.Usage("%s has more than the limit of %d cases", path, syntax.MaxSteps)
}

func parse(text []byte, path string) (all []Case, _ error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	isArray := bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) && json.Valid(text)
	if isArray {
		_, _ = decoder.Token() // It is the bracket.
	}
	// posAt is given rising offsets, so that each line break is counted once.
	line, counted := 1, 0
	posAt := func(offset int) syntax.Pos {
		line += bytes.Count(text[counted:offset], []byte("\n"))
		counted = offset
		return syntax.Pos{File: path, Line: line}
	}
	for !isArray || decoder.More() {
		start := len(text) - len(bytes.TrimLeft(text[decoder.InputOffset():], ", \t\r\n"))
		var raw json.RawMessage
		err := decoder.Decode(&raw)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			// The decoder's own offset leaves out the space between values, so the value is scanned again.
			if mistake, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text[start:], &raw)); ok {
				start += len(bytes.TrimSpace(text[start : start+int(mistake.Offset)]))
			}
			return nil, fail.Usage("%s: this is neither a JSON array nor JSON Lines: %w", posAt(start), err)
		}
		if len(all) == syntax.MaxSteps {
			return nil, tooManyCases(path)
		}
		all = append(all, Case{Value: valueOf(raw), Pos: posAt(start)})
	}
	return all, nil
}

func valueOf(raw json.RawMessage) string {
	if raw[0] == '"' {
		return gjson.ParseBytes(raw).Str
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, raw) // The decoder has checked it.
	return compact.String()
}
