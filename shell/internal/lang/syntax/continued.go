package syntax

import (
	"errors"
	"fmt"
	"strings"

	"stompsh/gateway/lazy"
)

// continued is a step whose last line ended inside a bracket or a quote.
type continued struct {
	stepReader
	indent string
	// later is what follows the first line in the step's text.
	later []byte
	// gap holds the blanks and line breaks that become part of the word if it does go on.
	gap []byte
	// openedIn is the line of the bracket or quote that is open, and stringIn that of a string of JSON's.
	openedIn, stringIn Pos
}

// looselyJSON matches a line that starts with a literal, a variable, or a name as JavaScript would write it.
// It must not match a step such as "echo ]".
var looselyJSON = lazy.Regexp(`^(?:(?:true|false|null)\b|\$|[\pL_][\pL\pN_.-]*(?:\s*:|[,\]}]))`)

// admits reports whether a line belongs to the step. One that may be a step itself never does.
func (c *continued) admits(line string) bool {
	text := strings.Trim(line, blanks)
	switch {
	case text == "":
		return true
	case !c.open.inJSON:
		return !readsAsStep(text) && !commandLine().MatchString(text)
	}
	return strings.ContainsAny(text[:1], `"{}[],:-0123456789'/“‘`) || looselyJSON().MatchString(text)
}

// continueStep adds a line to the open step, and returns the step if that completes it.
func (p *Parser) continueStep(line string) ([]Step, error) {
	c := p.continued
	end := p.offset + len(line)
	line = withoutIndent(line, c.indent)
	text := strings.TrimRight(line, blanks)
	c.gap = append(c.gap, '\n')
	if text == "" {
		c.gap = append(c.gap, line...)
		return nil, nil
	}
	p.continued = nil
	if c.open.inJSON && c.open.quote != "" {
		return nil, c.placed(c.open.neverClosed())
	}
	c.text = append(c.text, c.gap...)
	c.later = append(append(c.later, c.gap...), text...)
	if len(c.later) > MaxValue {
		return nil, fmt.Errorf("the step is longer than the limit of %d MiB", MaxValue>>20)
	}
	c.gap = append(c.gap[:0], line[len(text):]...)
	c.rest, c.end = text, end-len(c.gap)
	c.step.End = min(c.end, p.limit)
	read := c.readWords
	if c.step.Frame != nil {
		read = c.readFrame
	}
	switch err := read(); {
	case errors.Is(err, errOpen):
		c.stringIn = Pos{p.File, p.line}
		if c.open.start() >= p.offset {
			c.openedIn = c.stringIn
		}
		p.continued = c
		return nil, nil
	case err != nil:
		if mistake, ok := errors.AsType[*Error](err); ok && mistake.Offset < p.offset {
			mistake.Pos = c.openedIn
		}
		return nil, err
	}
	c.step.Text += string(c.later)
	return []Step{*c.step}, nil
}

// breakOff ends the open step where nothing goes on with it. A script may send broken JSON on purpose, so there a
// first line stands as it is. At the prompt that would publish half of what was being typed.
func (p *Parser) breakOff() ([]Step, error) {
	c := p.continued
	p.continued = nil
	if !p.inScript || !c.open.inJSON || len(c.later) > 0 {
		return nil, c.placed(c.open.neverClosed())
	}
	s := c.step
	s.Words, s.Frame = nil, nil
	alone := stepReader{step: s, lexer: lexer{rest: s.Text, end: s.Start + len(s.Text)}}
	if _, err := alone.read(); err != nil {
		return nil, c.placed(at(s.Start, err))
	}
	return []Step{*s}, nil
}

// placed gives a mistake the line of what is open.
func (c *continued) placed(err error) error {
	mistake, _ := errors.AsType[*Error](err)
	mistake.Pos = c.openedIn
	if c.open.inJSON && c.open.quote != "" && len(c.later) > 0 {
		mistake.Pos = c.stringIn
	}
	return mistake
}

// start returns the offset of the outermost bracket or quote.
func (o opening) start() int {
	if o.depth > 0 {
		return o.bracketAt
	}
	return o.quoteAt
}

func (o opening) neverClosed() error {
	const onPurpose = "put the text in single quotes if it is meant to be broken"
	switch {
	case !o.inJSON:
		return at(o.quoteAt, fmt.Errorf(`a %s is never closed; close it, or write \%[1]s for a plain one`, strings.TrimPrefix(o.quote, "$")))
	case o.quote != "":
		return at(o.quoteAt, errors.New(`a " of this JSON is never closed in its line; close it, or `+onPurpose))
	}
	return at(o.bracketAt, errors.New("a bracket of this JSON is never closed, or a line within it is not JSON; close it, or "+onPurpose))
}
