package syntax

import (
	"cmp"
	"errors"
	"strings"

	"stompsh/frames"
)

const terminator = "^@"

// Parser takes text a line at a time, from a file or from the prompt. After an error it is ready for a new step.
type Parser struct {
	// File names the source in positions.
	File string

	line int
	// offset and limit are the places in the text at which the line being read starts and ends.
	offset, limit int
	// marks is nil except in Draft.
	marks *marks
	// inScript is true if the whole text is there, so that nobody is waiting to finish a step.
	inScript bool
	comments []string
	// At most one step is open: a frame in a block, a step that goes on after its first line, or a frame of a log.
	block     *block
	continued *continued
	pasted    *pastedFrame
	// inLog is true once a log has been recognised, and fromLog once a line has been read as a log's.
	inLog, fromLog bool
	// note waits for the next step.
	note string
}

// Open reports whether a step is half written.
func (p *Parser) Open() bool { return p.block != nil || p.continued != nil || p.pasted != nil }

// InBody reports whether the next line is part of a body or of a word.
func (p *Parser) InBody() bool { return p.Open() && (p.block == nil || p.block.inBody) }

// Verb returns the command of the half-written frame, if there is one.
func (p *Parser) Verb() frames.Command {
	if p.block == nil {
		return ""
	}
	return p.block.step.Frame.Command
}

// Abandon drops a half-written step.
func (p *Parser) Abandon() {
	p.block = nil
	p.continued = nil
	p.pasted = nil
}

// Line takes a line without its line break, and returns the steps that it completes.
func (p *Parser) Line(line string) ([]Step, error) {
	steps, mistake := p.takeLine(line)
	if mistake != nil {
		p.Abandon()
		return steps, mistake
	}
	return steps, nil
}

// takeLine is Line, except that a block stays open after a mistake in it.
func (p *Parser) takeLine(line string) (steps []Step, mistake *Error) {
	p.line++
	next := p.offset + len(line) + len("\n")
	defer func() { p.offset = next }()
	rest := strings.TrimRight(line, "\r")
	for {
		// A real NUL ends a frame as ^@ does, and another step may follow it on the same line.
		segment, after, hasNUL := strings.Cut(rest, "\x00")
		p.limit = p.offset + len(rest) - len(after)
		p.marks.endAt(p.limit)
		if hasNUL {
			segment += terminator
		}
		completed, err := p.takeAny(segment)
		steps = append(steps, p.deliver(completed)...)
		if err != nil {
			_, start := trimmed(segment, p.offset)
			mistake, _ = errors.AsType[*Error](at(start, err))
			mistake.Pos = cmp.Or(mistake.Pos, Pos{p.File, p.line})
			mistake.Offset = min(mistake.Offset, p.limit)
			return steps, mistake
		}
		if after == "" {
			return steps, nil
		}
		rest, p.offset = after, p.limit
	}
}

// end returns the step that the end of the text completes, if any.
func (p *Parser) end() ([]Step, error) {
	if f := p.pasted; f != nil {
		steps, err := p.finishPasted(f)
		if err != nil {
			return nil, &Error{Pos: f.pos, Err: err, Offset: f.start}
		}
		return p.deliver(steps), nil
	}
	if p.continued != nil {
		steps, err := p.breakOff()
		return p.deliver(steps), err
	}
	b := p.block
	p.block = nil
	switch {
	case b == nil:
		return nil, nil
	case !b.inBody:
		b.source = append(b.source, "")
	case !b.endsUnmarked():
		err := errors.New("this SEND's body never ends; put ^@ on a line after it")
		return nil, &Error{Pos: b.step.Pos, Err: err, Offset: b.step.Start}
	}
	return p.deliver([]Step{*b.finish()}), nil
}

// deliver puts the last touches to complete steps.
func (p *Parser) deliver(steps []Step) []Step {
	for _, step := range steps {
		if f := step.Frame; f != nil {
			f.Body = f.Body.asJSONBody()
		}
	}
	if len(steps) > 0 {
		steps[0].Note = p.note
		p.note = ""
	}
	return steps
}

// takeAny takes a line that may be typed, or pasted from a log. It can end one frame and be another.
func (p *Parser) takeAny(line string) ([]Step, error) {
	var steps []Step
	if c := p.continued; c != nil {
		if c.admits(line) {
			return p.continueStep(line)
		}
		ended, err := p.breakOff()
		if err != nil {
			return nil, err
		}
		steps = ended
	}
	line, err := p.withoutLogSuffix(line)
	if err != nil {
		return nil, err
	}
	if p.pasted != nil {
		p.fromLog = true
		ended, taken, err := p.continuePasted(line)
		if taken || err != nil {
			return ended, err
		}
		steps = ended
	}
	if b := p.block; b != nil && b.inBody && readsAsStep(line) && b.endsUnmarked() {
		p.block = nil
		steps = append(steps, *b.finish())
	}
	if text := strings.Trim(line, blanks); p.block == nil && text != "" {
		pasted, taken, err := p.takePasted(text)
		if taken {
			p.fromLog = true
			return append(steps, pasted...), err
		}
	}
	step, err := p.take(line)
	if step != nil && err == nil {
		steps = append(steps, *step)
	}
	return steps, err
}

func (p *Parser) take(line string) (*Step, error) {
	if b := p.block; b != nil {
		done, err := b.take(line, p.offset+len(line))
		b.step.End = p.limit
		if !done {
			return nil, err
		}
		p.block = nil
		return b.finish(), err
	}
	text, start := trimmed(line, p.offset)
	if text == "" || text == terminator {
		p.marks.addText(start, text, Terminator)
		return nil, nil
	}
	if comment, ok := strings.CutPrefix(text, "#"); ok {
		p.marks.addText(start, text, Comment)
		isShebang := p.line == 1 && strings.HasPrefix(comment, "!")
		if !isShebang {
			p.comments = append(p.comments, strings.TrimPrefix(comment, " "))
		}
		return nil, nil
	}
	end := start + len(text)
	step := &Step{Pos: Pos{p.File, p.line}, Start: start, End: min(end, p.limit), Text: text, Comments: p.comments}
	p.comments = nil
	r := stepReader{step: step, lexer: lexer{rest: text, end: end, marks: p.marks, goesOn: true}}
	opensBlock, err := r.read()
	indent := line[:start-p.offset]
	switch {
	case opensBlock:
		p.block = &block{step: step, marks: p.marks, indent: indent, source: []string{text}}
	case errors.Is(err, errOpen):
		p.continued = &continued{stepReader: r, indent: indent, gap: []byte(line[end-p.offset:]), openedIn: step.Pos}
	default:
		return step, err
	}
	return nil, nil
}
