package interp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/tidwall/gjson"

	"stompsh/shell/internal/files/textfile"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/fail"
)

// Case is one row of a table.
type Case struct {
	// Value is a word, a JSON string without its quotes, or any other JSON value on one line.
	Value string
	// Pos is where it starts. A word has none.
	Pos syntax.Pos
	// Written is a word with its variables unexpanded, since they may hold secrets.
	Written string
}

// label names a case in a failure. A row may hold secrets, so only its place and its name field are shown.
func (c Case) label() string {
	if c.Pos.File == "" {
		return fmt.Sprintf("%.80s", c.Written)
	}
	if name := gjson.Get(c.Value, "name"); name.Type == gjson.String {
		return fmt.Sprintf("%.80s (%s)", name.Str, c.Pos)
	}
	return c.Pos.String()
}

// ReadCases reads a JSON array, or JSON Lines. Its errors are of usage, and an empty table is one.
func ReadCases(path string) ([]Case, error) {
	text, err := textfile.Read(path, syntax.MaxFile)
	if err != nil {
		return nil, err
	}
	all, err := parse(text, path)
	if err == nil && len(all) == 0 {
		return nil, fail.Usage("%s has no case, so the loop would test nothing", path)
	}
	return all, err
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
			return nil, fail.Usage("%s has more than the limit of %d cases", path, syntax.MaxSteps)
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
