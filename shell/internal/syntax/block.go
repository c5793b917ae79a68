package syntax

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"stompsh/frames"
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
	b.inBody = !ended && b.step.Frame.Command == frames.Send
	return !b.inBody, nil
}

func (b *block) takeHeader(line string) error {
	name, value, hasColon := strings.Cut(line, ":")
	name, value = strings.Trim(name, blanks), strings.Trim(value, blanks)
	for i := range name {
		if err := checkTypography(name[i:], i == 0); err != nil {
			return err
		}
	}
	if err := cmp.Or(checkTypography(value, false), checkTypography(value[len(strings.TrimRight(value, "\u00a0\u202f\u200b")):], false)); err != nil {
		return err
	}
	if !hasColon || name == "" || strings.ContainsAny(name, blanks) || name[0] == '{' {
		// The line is not repeated: it may be a password.
		return fmt.Errorf("this is not a name:value header, but the %s of line %d is still open; put a blank line after its headers",
			b.step.Frame.Command, b.step.Pos.Line)
	}
	nameWord, nameErr := template(name)
	valueWord, valueErr := template(value)
	b.step.Frame.Headers = append(b.step.Frame.Headers, Pair{Name: nameWord, Value: valueWord})
	return cmp.Or(nameErr, valueErr)
}

var looksLikeStep = regexp.MustCompile(`^\s*(@\S+\s+)?((` + strings.Join(Verbs, "|") + `)(\s*$|\s+[\w-]+:)|expect\s+(message|none|error|receipt|queue|route)\b)`)

func (b *block) takeBody(line string) (done bool, err error) {
	if looksLikeStep.MatchString(line) {
		return false, fmt.Errorf("this line reads as a step, but the body of the SEND of line %d is still open; "+
			"end the body with ^@, or send such a body with: send DEST --file FILE", b.step.Pos.Line)
	}
	line, after, done := strings.Cut(line, terminator)
	if strings.Trim(after, blanks+terminator) != "" {
		return false, errors.New("^@ ends the body, but text follows it; send a body that holds ^@ with: send DEST --file FILE")
	}
	if done && strings.Trim(line, blanks) == "" {
		return true, nil
	}
	if b.bodyLines++; b.bodyLines > 1 {
		line = "\n" + line
	}
	word, err := template(line)
	b.step.Frame.Body = append(b.step.Frame.Body, word...)
	return done, err
}
