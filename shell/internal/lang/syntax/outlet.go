package syntax

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// This file reads what only the prompt adds to a step: | COMMAND, > FILE, >> FILE, -o FORMAT, and !COMMAND in a step's place.
// The parser knows none of it, so no script changes its meaning.

// Outlet is where a step's results go. Exactly one of Command and File is set.
type Outlet struct {
	// Command is for the user's shell, as it was typed.
	Command string
	File    Word
	// Append is true of >>.
	Append bool
}

// OwnPart returns the length of the step's own part of a text. The rest, if there is any, starts with |, > or !.
// A | or > counts only where it is bare and starts a word of the text's one step, and ! only as the text's first character.
// Nothing counts in a comment, a log's text, or a frame of several lines.
func OwnPart(text string) int {
	if rest := strings.TrimLeft(text, blanks); strings.HasPrefix(rest, "!") {
		return len(text) - len(rest)
	}
	cut := firstSign(text)
	if cut == len(text) {
		return cut
	}
	own := strings.TrimRight(text[:cut], blanks)
	d := Parser{}.Draft(own)
	if d.Mistake != nil || d.Awaits != Nothing || len(d.Steps) != 1 {
		return len(text)
	}
	step := d.Steps[0]
	isBlock := step.Frame != nil && strings.Contains(step.Text, "\n")
	if isBlock || step.End != len(own) || (Parser{}).Draft(text).FromLog {
		return len(text)
	}
	return cut
}

// firstSign returns the offset of the first bare | or > that starts a word or follows a JSON value, or else the text's length.
func firstSign(text string) int {
	isSign := func(at int) bool { return at < len(text) && (text[at] == '|' || text[at] == '>') }
	if !strings.ContainsAny(text, "|>") {
		return len(text)
	}
	for _, w := range placedWords(text) {
		if isSign(w.start) {
			return w.start
		}
		if first := text[w.start]; first == '{' || first == '[' {
			value := json.NewDecoder(strings.NewReader(text[w.start:w.end]))
			if value.Decode(new(json.RawMessage)) == nil && isSign(w.start+int(value.InputOffset())) {
				return w.start + int(value.InputOffset())
			}
		}
	}
	return len(text)
}

// placedWord is a word, and the offsets between which it was written.
type placedWord struct {
	Word
	start, end int
}

// placedWords returns the words of a step. If one cannot be read, it is the last, and has no parts.
func placedWords(text string) (words []placedWord) {
	l := lexer{rest: text, end: len(text)}
	for l.more() {
		start := l.offset()
		word, err := l.next()
		words = append(words, placedWord{word, start, l.offset()})
		if err != nil {
			break
		}
		l.jsonValue = word.Bare() == "--json"
	}
	return words
}

// ParseOutlet reads what follows a step's own part.
func ParseOutlet(text string) (Outlet, error) {
	sign := text[:1]
	if strings.HasPrefix(text, ">>") {
		sign = ">>"
	}
	rest := strings.Trim(text[len(sign):], blanks)
	if sign == "|" || sign == "!" {
		if rest == "" {
			return Outlet{}, fmt.Errorf("a command for your system's shell must follow %s", sign)
		}
		return Outlet{Command: rest}, nil
	}
	if rest == "" {
		return Outlet{}, fmt.Errorf("a file's name must follow %s; quote a plain one, as in: '%[1]s'", sign)
	}
	l := lexer{rest: rest}
	file, err := l.next()
	_, notNumber := strconv.ParseFloat(rest, 64)
	switch {
	case err != nil:
		return Outlet{}, err
	case notNumber == nil, rest[0] == '=':
		return Outlet{}, errors.New("a bare > writes a file, but this looks like a comparison; quote the whole expression, or else the file's name")
	case l.more(), strings.ContainsAny(rest[:1], "|>&"):
		return Outlet{}, fmt.Errorf("only a file's name may follow %s; put flags before it, and quote a name that has spaces", sign)
	}
	return Outlet{File: file, Append: sign == ">>"}, nil
}

// CutFormat takes a bare -o FORMAT or --output FORMAT out of a step's text. It reports false if there is none.
func CutFormat(step string) (rest, format string, found bool) {
	if !strings.Contains(step, "-o") {
		return step, "", false
	}
	words := placedWords(step)
	for i, w := range words {
		written := step[w.start:w.end]
		if written == "--" {
			break
		}
		flag, format, attached := strings.Cut(written, "=")
		if i == 0 || flag != "-o" && flag != "--output" {
			continue
		}
		end := w.end
		if !attached && i+1 < len(words) {
			format, end = words[i+1].String(), words[i+1].end
		}
		return step[:words[i-1].end] + step[end:], format, true
	}
	return step, "", false
}
