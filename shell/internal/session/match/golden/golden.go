// Package golden compares bodies with the files of --snapshot, and keeps those files up to date for test --update.
//
// The file of a JSON body is a pattern, as --like takes one, that allows no further fields. That of another body is its text.
package golden

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"unicode/utf8"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/files/textfile"
	"stompsh/shell/internal/lang/like"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/match"
	"stompsh/shell/internal/text/secret"
)

const maxFile = 16 << 20

// Snapshot is a file, as one step compares with it.
type Snapshot struct {
	Path    string
	Ignored []Path
	// Exists is false if the file has yet to be made.
	Exists  bool
	content []byte
}

// Load reads a snapshot, however it was saved. That there is none is no error. Any error is one of usage.
func Load(path string, ignored []Path) (*Snapshot, error) {
	s := &Snapshot{Path: path, Ignored: ignored}
	text, err := textfile.Read(path, maxFile)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err != nil {
		return nil, err
	}
	s.Exists = true
	s.content = normalize(text)
	if !json.Valid(s.content) {
		return s, nil
	}
	// No string of JSON goes on in the next line, so each line can be checked alone.
	for i, line := range bytes.Split(s.content, []byte("\n")) {
		if err := like.Check(string(line)); err != nil {
			return nil, fail.Usage("%s:%d: %w", path, i+1, err)
		}
	}
	return s, nil
}

var lineBreak = lazy.Regexp(`\r+\n`)

// normalize takes from a text what editors and git change unasked: a byte order mark, carriage returns, and the last line breaks.
func normalize(text []byte) []byte {
	return lineBreak().ReplaceAll(bytes.TrimRight(bytes.TrimLeft(text, "\ufeff"), "\r\n"), []byte("\n"))
}

// Differences lists the ways in which a decoded body differs from a snapshot that exists. root starts the name of each field.
func (s *Snapshot) Differences(body []byte, root string) []string {
	body = normalize(body)
	if !json.Valid(body) {
		return match.TextDifferences(s.content, body)
	}
	if mistake, isBroken := errors.AsType[*json.SyntaxError](json.Unmarshal(s.content, new(json.RawMessage))); isBroken {
		line := 1 + bytes.Count(s.content[:max(0, mistake.Offset-1)], []byte("\n"))
		return []string{fmt.Sprintf("it is JSON, and the snapshot is not: %s:%d: %v", s.Path, line, mistake)}
	}
	return match.WholeDifferences(s.content, body, root, s.ignores)
}

// contentFor returns what the file is to hold for a decoded body, without the last line break.
func (s *Snapshot) contentFor(body []byte, secrets *secret.Masker) (content []byte, err error) {
	content = normalize(body)
	switch {
	case !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0:
		return nil, errors.New("the body is not text; say how to read it, with --decode or --proto")
	case json.Valid(content):
		if content, err = s.layOut(content, secrets); err != nil {
			return nil, err
		}
	}
	switch {
	case len(content) >= maxFile:
		return nil, errTooLarge
	case secrets.Text(string(content)) != string(content):
		return nil, errors.New("the body holds a password or a token; check it with --match or --like")
	}
	return content, nil
}
