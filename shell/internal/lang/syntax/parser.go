package syntax

import (
	"errors"
	"fmt"
	"strings"

	"stompsh/frames"
)

const terminator = "^@"

// Parser takes text a line at a time, from a file or from the prompt. After an error it is ready for a new step.
type Parser struct {
	// File names the source in positions.
	File string

	line     int
	comments []string
	block    *block
	// pasted is the open frame of a log, and inLog is true once a log has been recognised.
	pasted *pastedFrame
	inLog  bool
	// note waits for the next step.
	note string
}

// Open reports whether a frame is half written.
func (p *Parser) Open() bool { return p.block != nil || p.pasted != nil }

// InBody reports whether the next line is part of a body.
func (p *Parser) InBody() bool { return p.block != nil && p.block.inBody || p.pasted != nil }

// Verb returns the command of the half-written frame, if there is one.
func (p *Parser) Verb() frames.Command {
	if p.block == nil {
		return ""
	}
	return p.block.step.Frame.Command
}

// Abandon drops a half-written frame.
func (p *Parser) Abandon() {
	p.block = nil
	p.pasted = nil
}

// Line takes a line without its line break, and returns the steps that it completes.
func (p *Parser) Line(line string) (steps []Step, err error) {
	p.line++
	rest := strings.TrimRight(line, "\r")
	for {
		// A real NUL ends a frame as ^@ does, and another step may follow it on the same line.
		segment, after, hasNUL := strings.Cut(rest, "\x00")
		if hasNUL {
			segment += terminator
		}
		completed, err := p.takeAny(segment)
		steps = append(steps, p.withNote(completed)...)
		if err != nil {
			p.Abandon()
			return steps, &Error{Pos{p.File, p.line}, err}
		}
		if after == "" {
			return steps, nil
		}
		rest = after
	}
}

// end returns the frame that the end of the text completes, if any.
func (p *Parser) end() ([]Step, error) {
	if f := p.pasted; f != nil {
		steps, err := p.finishPasted(f)
		if err != nil {
			return nil, &Error{f.pos, err}
		}
		return p.withNote(steps), nil
	}
	b := p.block
	p.block = nil
	switch {
	case b == nil:
		return nil, nil
	case !b.inBody:
		b.source = append(b.source, "")
	case !b.endsUnmarked():
		return nil, &Error{b.step.Pos, errors.New("this SEND's body never ends; put ^@ on a line after it")}
	}
	return p.withNote([]Step{*b.finish()}), nil
}

func (p *Parser) withNote(steps []Step) []Step {
	if len(steps) > 0 {
		steps[0].Note = p.note
		p.note = ""
	}
	return steps
}

// takeAny takes a line that may be typed, or pasted from a log. It can end one frame and be another.
func (p *Parser) takeAny(line string) ([]Step, error) {
	line, err := p.withoutLogSuffix(line)
	if err != nil {
		return nil, err
	}
	var steps []Step
	if p.pasted != nil {
		ended, taken, err := p.continuePasted(line)
		if taken || err != nil {
			return ended, err
		}
		steps = ended
	}
	if b := p.block; b != nil && b.inBody && looksLikeStep().MatchString(line) && b.endsUnmarked() {
		p.block = nil
		steps = append(steps, *b.finish())
	}
	if text := strings.Trim(line, blanks); p.block == nil && text != "" {
		pasted, taken, err := p.takePasted(text)
		if taken {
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
		done, err := b.take(line)
		if !done || err != nil {
			return nil, err
		}
		p.block = nil
		return b.finish(), nil
	}
	text := strings.Trim(line, blanks)
	if text == "" || text == terminator {
		return nil, nil
	}
	if comment, ok := strings.CutPrefix(text, "#"); ok {
		isShebang := p.line == 1 && strings.HasPrefix(comment, "!")
		if !isShebang {
			p.comments = append(p.comments, strings.TrimPrefix(comment, " "))
		}
		return nil, nil
	}
	step := &Step{Pos: Pos{p.File, p.line}, Text: text, Comments: p.comments}
	p.comments = nil
	opensBlock, err := step.read(text)
	if opensBlock {
		indent := strings.TrimSuffix(line, strings.TrimLeft(line, blanks))
		p.block = &block{step: step, indent: indent, source: []string{text}}
		return nil, nil
	}
	return step, err
}

// read parses a step's first line. opensBlock is true if the line is a verb alone, whose headers follow.
func (s *Step) read(text string) (opensBlock bool, err error) {
	l := &lexer{rest: text}
	s.Deferred = l.skipDefer()
	if l.skip("@") {
		if err := s.readConnection(l); err != nil {
			return false, err
		}
	}
	if l.skipDefer() {
		return false, errors.New("defer comes once, and first, as in: defer @worker queue delete jobs")
	}
	step := l.rest
	firstWord := step
	if end := strings.IndexAny(step, blanks); end >= 0 {
		firstWord = step[:end]
	}
	verb := strings.TrimSuffix(firstWord, terminator)
	if isVerb(verb) && l.skip(verb) && (l.atBlank() || l.rest == terminator) {
		s.Frame = &Frame{Command: frames.Command(verb)}
		opensBlock = !l.more()
		return opensBlock, s.Frame.readLine(l)
	}
	l.rest = step
	for l.more() {
		word, err := l.next()
		if err != nil {
			return false, err
		}
		if len(s.Words) == maxParts {
			return false, errManyParts
		}
		s.Words = append(s.Words, word)
		l.jsonValue = word.Bare() == "--json"
	}
	return false, checkNotFrame(s.Words, step)
}

// skipDefer passes over the word defer, if a step follows it.
func (l *lexer) skipDefer() bool {
	before := l.rest
	if l.skip("defer") && l.atBlank() && l.more() {
		return true
	}
	l.rest = before
	return false
}

// readConnection reads the name after @, and checks that a step follows it.
func (s *Step) readConnection(l *lexer) error {
	if !l.atBlank() {
		name, err := l.next()
		if err != nil {
			return err
		}
		s.On = name
	}
	if s.On == nil || !l.more() {
		return errors.New("@ takes a connection's name and a step, as in: @worker subscribe /queue/jobs")
	}
	return nil
}

// readLine parses the rest of a one-line frame.
func (f *Frame) readLine(l *lexer) (err error) {
	l.rest = strings.TrimRight(strings.TrimSuffix(l.rest, terminator), blanks)
	written := l.rest
	for l.more() {
		if l.rest == "--" || strings.HasPrefix(l.rest, "-- ") || strings.HasPrefix(l.rest, "--\t") {
			if f.Command != frames.Send {
				return fmt.Errorf("only SEND has a body; remove -- and what follows it from this %s", f.Command)
			}
			f.Body, err = template(strings.TrimLeft(l.rest[2:], blanks))
			return err
		}
		before := written[:len(written)-len(l.rest)]
		word, err := l.next()
		if err != nil {
			return err
		}
		header, ok := word.Split(":")
		// A destination or a JSON body may hold a colon too.
		isPathOrJSON := strings.HasPrefix(word.Bare(), "/") || strings.HasPrefix(word.Bare(), "{")
		if !ok || header.Name.String() == "" || isPathOrJSON {
			return notAHeader(f, before, written[len(before):])
		}
		if len(f.Headers) == maxParts {
			return errManyParts
		}
		f.Headers = append(f.Headers, header)
	}
	return nil
}
