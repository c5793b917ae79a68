package syntax

import (
	"slices"
	"strings"

	"stompsh/frames"
)

// Draft is what the parser makes of text that is still being written.
type Draft struct {
	// Steps are those that are complete, up to the first mistake.
	Steps []Step
	// Spans are in order and do not overlap. They cover an unfinished or mistaken step too.
	Spans []Span
	// Awaits is what an unfinished last step still needs.
	Awaits Awaited
	// Verb is the command of an unfinished frame.
	Verb frames.Command
	// Mistake is the first one, or nil.
	Mistake *Error
	// FromLog is true if some of the text was read as a log's.
	FromLog bool
	// After is the parser for the text that follows. After a mistake it has no step open.
	After Parser
}

// Awaited is what the next line of a step is expected to hold.
type Awaited int

// What a step can be waiting for.
const (
	Nothing Awaited = iota
	Header
	Body
	Bracket
	ClosingQuote
)

// Draft parses text as Line would take its lines, going on from p's state. What follows the last line break is
// a line too, even if it is empty. Draft does not change p, and takes time in proportion to the text.
func (p Parser) Draft(text string) Draft {
	var d Draft
	found := &marks{}
	p.detach()
	p.record(found)
	p.offset, p.fromLog = 0, false
	if !p.Open() {
		p.line = 0 // A mistake names the lines of this text.
	}
	for line := range strings.SplitSeq(text, "\n") {
		steps, mistake := p.takeLine(line)
		if d.Mistake == nil {
			d.Steps = append(d.Steps, steps...)
			d.Mistake = mistake
		}
		if mistake != nil {
			p.pasted = nil
		}
	}
	d.Spans, d.FromLog = found.merged(), p.fromLog
	d.Awaits, d.Verb = p.awaits()
	if d.Mistake != nil {
		p.Abandon()
	}
	p.record(nil)
	d.After = p
	return d
}

func (p *Parser) awaits() (Awaited, frames.Command) {
	switch b, c, f := p.block, p.continued, p.pasted; {
	case b != nil && b.inBody:
		return Body, p.Verb()
	case b != nil:
		return Header, p.Verb()
	case f != nil && f.inBody:
		return Body, frames.Command(f.verb)
	case f != nil:
		return Header, frames.Command(f.verb)
	case c != nil && c.open.quote != "":
		return ClosingQuote, ""
	case c != nil:
		return Bracket, ""
	}
	return Nothing, ""
}

// record has the parser and its open step add their spans to m.
func (p *Parser) record(m *marks) {
	p.marks = m
	if p.block != nil {
		p.block.marks = m
	}
	if p.continued != nil {
		p.continued.marks = m
	}
}

// detach gives a copy of a parser its own state. A step that is open began before the new text, so its offsets become 0.
func (p *Parser) detach() {
	p.comments = slices.Clip(p.comments)
	if p.block != nil {
		b := *p.block
		b.step, b.source = b.step.detached(), slices.Clip(b.source)
		p.block = &b
	}
	if p.continued != nil {
		c := *p.continued
		c.step, c.word = c.step.detached(), slices.Clone(c.word)
		c.text, c.later, c.gap = slices.Clone(c.text), slices.Clip(c.later), slices.Clone(c.gap)
		c.open.quoteAt, c.open.bracketAt = 0, 0
		p.continued = &c
	}
	if p.pasted != nil {
		f := *p.pasted
		f.headers, f.body = slices.Clip(f.headers), slices.Clip(f.body)
		f.start, f.end = 0, 0
		p.pasted = &f
	}
}

func (s Step) detached() *Step {
	s.Start, s.End = 0, 0
	s.Words = slices.Clip(s.Words)
	if s.Frame != nil {
		s.Frame = &Frame{Command: s.Frame.Command, Headers: slices.Clip(s.Frame.Headers), Body: slices.Clone(s.Frame.Body)}
	}
	return &s
}
