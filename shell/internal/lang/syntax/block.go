package syntax

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/lazy"
)

// block is a frame written over several lines.
type block struct {
	step      *Step
	marks     *marks
	indent    string
	source    []string
	inBody    bool
	bodyLines int
	// firstOfBody is the body's first byte that is not blank, which tells whether to mark it as JSON.
	firstOfBody byte
}

func (b *block) finish() *Step {
	b.step.Text = strings.Join(b.source, "\n")
	return b.step
}

// withoutIndent takes a step's indentation from one of its later lines.
func withoutIndent(line, indent string) string {
	if rest, indented := strings.CutPrefix(line, indent); indented {
		return rest
	}
	return strings.TrimLeft(line, blanks)
}

// take adds a line, which ends at an offset, to the frame. It reports whether that completes it.
func (b *block) take(line string, end int) (done bool, err error) {
	line = withoutIndent(line, b.indent)
	b.source = append(b.source, line)
	if b.inBody {
		return b.takeBody(line, end-len(line))
	}
	line, start := trimmed(line, end-len(line))
	if strings.HasPrefix(line, "#") {
		b.marks.add(start, start+len(line), Comment)
		return false, nil
	}
	line, ended := strings.CutSuffix(line, terminator)
	if line != "" {
		err = b.takeHeader(line, start)
	} else {
		// The headers are over. Only a SEND goes on to a body.
		b.inBody = !ended && b.step.Frame.Command == frames.Send
	}
	if ended {
		b.marks.addText(start+len(line), terminator, Terminator)
	}
	return ended || line == "" && !b.inBody, err
}

// trimmed returns text without the blanks around it, and the offset at which it then starts.
func trimmed(text string, start int) (string, int) {
	rest := strings.TrimLeft(text, blanks)
	return strings.TrimRight(rest, blanks), start + len(text) - len(rest)
}

func (b *block) takeHeader(line string, start int) error {
	name, value, hasColon := strings.Cut(line, ":")
	value, valueAt := trimmed(value, start+len(name)+len(":"))
	name = strings.TrimRight(name, blanks)
	for i := range name {
		if err := checkTypography(name[i:], i == 0); err != nil {
			return at(start+i, err)
		}
	}
	// A value may hold any character, so only its two ends are checked for invisible ones.
	if err := checkTypography(value, false); err != nil {
		return at(valueAt, err)
	}
	visible := strings.TrimRight(value, "\u00a0\u202f\u200b")
	if err := checkTypography(value[len(visible):], false); err != nil {
		return at(valueAt+len(visible), err)
	}
	if !hasColon || name == "" || strings.ContainsAny(name, blanks) || name[0] == '{' {
		// The message does not quote the line, because it may be a password.
		return fmt.Errorf("this is not a name:value header; give it a colon, "+
			"or end the headers of the %s of line %d with a blank line", b.step.Frame.Command, b.step.Pos.Line)
	}
	if len(b.step.Frame.Headers) == maxParts {
		return errManyParts
	}
	b.marks.addText(start, name, HeaderName)
	nameWord, err := template(name, start, b.marks)
	if err != nil {
		return err
	}
	valueWord, err := template(value, valueAt, b.marks)
	if err != nil {
		return err
	}
	b.step.Frame.Headers = append(b.step.Frame.Headers, Pair{Name: nameWord, Value: valueWord})
	return nil
}

// endsUnmarked completes a typed SEND that has no ^@, if its body ends in a written NUL or has the length that it declares.
// It is asked only where the frame would otherwise be a mistake.
func (b *block) endsUnmarked() bool {
	body, literal := b.step.Frame.Body.Literal()
	body = strings.TrimRight(body, "\n")
	cut := writtenNUL().ReplaceAllString(body, "")
	fits := func(h Pair) bool {
		return h.Name.String() == "content-length" && h.Value.String() == strconv.Itoa(len(body))
	}
	if !literal || cut == body && !slices.ContainsFunc(b.step.Frame.Headers, fits) {
		return false
	}
	b.step.Frame.Body = Plain(cut)
	source := strings.TrimRight(strings.Join(b.source, "\n"), "\n")
	b.source = []string{writtenNUL().ReplaceAllString(source, ""), terminator}
	return true
}

// looksLikeStep matches the start of a frame or of an expect command, with or without @NAME before it.
// Such a line inside a body usually means that the ^@ was forgotten.
var looksLikeStep = lazy.Regexp(`^\s*(@\S+\s+)?(` +
	`(` + strings.Join(Verbs, "|") + `)(\s*$|\s+[\w-]+:)|` +
	`expect\s+(message|none|error|receipt|queue|route)\b)`)

// readsAsStep spares the pattern the lines of JSON, since the prompt reads a whole body at each key.
func readsAsStep(line string) bool {
	text := strings.TrimLeft(line, blanks)
	return text != "" && !strings.ContainsAny(text[:1], `"{}[]`) && looksLikeStep().MatchString(line)
}

func (b *block) takeBody(line string, start int) (done bool, err error) {
	if readsAsStep(line) {
		return false, fmt.Errorf("this line reads as a step, but the body of the SEND of line %d is still open; "+
			"end the body with ^@, or send such a body with: send DEST --file FILE", b.step.Pos.Line)
	}
	line, after, done := strings.Cut(line, terminator)
	if strings.Trim(after, blanks+terminator) != "" {
		return false, at(start+len(line), errors.New("^@ ends the body, but text follows it; "+
			"send a body that holds ^@ with: send DEST --file FILE"))
	}
	if text := strings.TrimLeft(line, blanks); b.firstOfBody == 0 && text != "" {
		b.firstOfBody = text[0]
	}
	if b.firstOfBody == '{' || b.firstOfBody == '[' {
		b.marks.addJSON(start, line)
	}
	if done {
		b.marks.addText(start+len(line), terminator, Terminator)
	}
	if done && strings.Trim(line, blanks) == "" {
		return true, nil
	}
	b.bodyLines++
	if b.bodyLines > 1 {
		line = "\n" + line
		start--
	}
	word, err := template(line, start, b.marks)
	b.step.Frame.Body = append(b.step.Frame.Body, word...)
	return done, err
}
