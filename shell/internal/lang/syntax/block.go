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
	indent    string
	source    []string
	inBody    bool
	bodyLines int
}

func (b *block) finish() *Step {
	b.step.Text = strings.Join(b.source, "\n")
	return b.step
}

// take adds a line to the frame, and reports whether that completes it.
func (b *block) take(line string) (done bool, err error) {
	if rest, indented := strings.CutPrefix(line, b.indent); indented {
		line = rest
	} else {
		line = strings.TrimLeft(line, blanks)
	}
	b.source = append(b.source, line)
	if b.inBody {
		return b.takeBody(line)
	}
	line = strings.Trim(line, blanks)
	if strings.HasPrefix(line, "#") {
		return false, nil
	}
	line, ended := strings.CutSuffix(line, terminator)
	if line != "" {
		return ended, b.takeHeader(line)
	}
	// The headers are over. Only a SEND goes on to a body.
	b.inBody = !ended && b.step.Frame.Command == frames.Send
	return !b.inBody, nil
}

func (b *block) takeHeader(line string) error {
	name, value, hasColon := strings.Cut(line, ":")
	name = strings.Trim(name, blanks)
	value = strings.Trim(value, blanks)
	for i := range name {
		if err := checkTypography(name[i:], i == 0); err != nil {
			return err
		}
	}
	// A value may hold any character, so only its two ends are checked for invisible ones.
	if err := checkTypography(value, false); err != nil {
		return err
	}
	visible := strings.TrimRight(value, "\u00a0\u202f\u200b")
	if err := checkTypography(value[len(visible):], false); err != nil {
		return err
	}
	if !hasColon || name == "" || strings.ContainsAny(name, blanks) || name[0] == '{' {
		// The message does not quote the line, because it may be a password.
		return fmt.Errorf("this is not a name:value header, but the %s of line %d is still open; "+
			"put a blank line after its headers", b.step.Frame.Command, b.step.Pos.Line)
	}
	if len(b.step.Frame.Headers) == maxParts {
		return errManyParts
	}
	nameWord, err := template(name)
	if err != nil {
		return err
	}
	valueWord, err := template(value)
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

func (b *block) takeBody(line string) (done bool, err error) {
	if looksLikeStep().MatchString(line) {
		return false, fmt.Errorf("this line reads as a step, but the body of the SEND of line %d is still open; "+
			"end the body with ^@, or send such a body with: send DEST --file FILE", b.step.Pos.Line)
	}
	line, after, done := strings.Cut(line, terminator)
	if strings.Trim(after, blanks+terminator) != "" {
		return false, errors.New("^@ ends the body, but text follows it; " +
			"send a body that holds ^@ with: send DEST --file FILE")
	}
	if done && strings.Trim(line, blanks) == "" {
		return true, nil
	}
	b.bodyLines++
	if b.bodyLines > 1 {
		line = "\n" + line
	}
	word, err := template(line)
	b.step.Frame.Body = append(b.step.Frame.Body, word...)
	return done, err
}
