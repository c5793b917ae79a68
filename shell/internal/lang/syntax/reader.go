package syntax

import (
	"errors"
	"fmt"
	"strings"

	"stompsh/frames"
)

// stepReader reads the words of a command, or of a frame that is not a block.
type stepReader struct {
	lexer
	step *Step
	// inBody is true after a frame's --.
	inBody bool
}

// read parses a step's first line. opensBlock is true if the line is a verb alone, whose headers follow.
func (r *stepReader) read() (opensBlock bool, err error) {
	s := r.step
	s.Deferred = r.skipDefer()
	if r.skip("@") {
		if err := r.readConnection(); err != nil {
			return false, err
		}
	}
	start, text := r.offset(), r.rest
	if r.skipDefer() {
		return false, at(start, errors.New("defer comes once, and first, as in: defer @worker queue delete jobs"))
	}
	if verb := strings.TrimSuffix(upTo(text, blanks), terminator); isVerb(verb) && r.skip(verb) && (r.atBlank() || r.rest == terminator) {
		r.marks.addText(start, verb, FrameVerb)
		s.Frame = &Frame{Command: frames.Command(verb)}
		opensBlock = !r.more()
		return opensBlock, r.readFrame()
	}
	r.rest = text
	r.marks.addText(start, r.bareStart(), CommandName)
	err = r.readWords()
	if len(s.Words) == 0 || err != nil && !errors.Is(err, errOpen) {
		return false, err
	}
	if mixed := checkNotFrame(s.Words, text); mixed != nil {
		return false, at(start, mixed)
	}
	return false, err
}

// upTo returns text as far as the first of some bytes.
func upTo(text, stops string) string {
	if end := strings.IndexAny(text, stops); end >= 0 {
		return text[:end]
	}
	return text
}

// bareStart returns the name that the next word starts with.
func (l *lexer) bareStart() string { return upTo(l.rest, blanks+`'"\$={[:`) }

// skipDefer passes over the word defer, if a step follows it.
func (l *lexer) skipDefer() bool {
	start, before := l.offset(), l.rest
	if l.skip("defer") && l.atBlank() && l.more() {
		l.marks.addText(start, "defer", CommandName)
		return true
	}
	l.rest = before
	return false
}

// readConnection reads the name after @, and checks that a step follows it.
func (r *stepReader) readConnection() (err error) {
	r.marks.add(r.offset()-len("@"), r.offset()+len(r.bareStart()), Connection)
	if !r.atBlank() {
		if r.step.On, err = r.nextInLine(); err != nil {
			return err
		}
	}
	if r.step.On == nil || !r.more() {
		return errors.New("@ takes a connection's name and a step, as in: @worker subscribe /queue/jobs")
	}
	return nil
}

// nextInLine reads a word that cannot go on in the next line.
func (l *lexer) nextInLine() (Word, error) {
	goesOn := l.goesOn
	l.goesOn = false
	word, err := l.next()
	l.goesOn = goesOn
	return word, err
}

// readWords reads the command's words that are left in the line.
func (r *stepReader) readWords() error {
	s := r.step
	for r.isOpen() || r.more() {
		if !r.isOpen() && r.marks != nil && len(s.Words) > 0 {
			r.markName(s.Words[len(s.Words)-1].Bare())
		}
		word, err := r.next()
		if err != nil {
			return err
		}
		if len(s.Words) == maxParts {
			return errManyParts
		}
		s.Words = append(s.Words, word)
		r.jsonValue = word.Bare() == "--json"
	}
	return nil
}

// markName marks the flag or the header's name that a command's next word starts with.
func (r *stepReader) markName(wordBefore string) {
	switch name := r.bareStart(); {
	case IsFlag(name):
		r.marks.addText(r.offset(), name, Flag)
	case wordBefore == "-H" || wordBefore == "--header":
		r.marks.addText(r.offset(), name, HeaderName)
	}
}

// readFrame reads what is left of the line as a frame's headers and body.
func (r *stepReader) readFrame() error {
	text, ended := strings.CutSuffix(r.rest, terminator)
	terminatorAt := r.end - len(terminator)
	r.shorten(strings.TrimRight(text, blanks))
	r.goesOn = r.goesOn && !ended
	err := r.readHeaders()
	if r.inBody {
		err = r.readBody()
	}
	if ended {
		r.marks.addText(terminatorAt, terminator, Terminator)
	}
	if ended && errors.Is(err, errOpen) {
		return r.open.neverClosed()
	}
	return err
}

func (r *stepReader) readHeaders() error {
	f := r.step.Frame
	written, inFirstLine := r.rest, !r.isOpen()
	for !r.inBody && (r.isOpen() || r.more()) {
		start, rest := r.offset(), r.rest
		if !r.isOpen() && upTo(rest, blanks) == "--" {
			return r.startBody()
		}
		next := r.next
		switch {
		case r.isOpen():
		case r.atJSON():
			next = r.nextInLine
		default:
			r.marks.addText(start, r.bareStart(), HeaderName)
		}
		word, err := next()
		if err != nil {
			return err
		}
		header, ok := word.Split(":")
		// A destination or a JSON body may hold a colon too.
		isPathOrJSON := strings.HasPrefix(word.Bare(), "/") || strings.HasPrefix(word.Bare(), "{")
		switch isHeader := ok && header.Name.String() != "" && !isPathOrJSON; {
		case !isHeader && inFirstLine:
			return at(start, notAHeader(f, written[:len(written)-len(rest)], rest))
		case !isHeader:
			return at(start, fmt.Errorf("each word of this %s is name:value, and a body follows --", f.Command))
		case len(f.Headers) == maxParts:
			return errManyParts
		}
		f.Headers = append(f.Headers, header)
	}
	return nil
}

// startBody passes over the -- before a body.
func (r *stepReader) startBody() error {
	if verb := r.step.Frame.Command; verb != frames.Send {
		return at(r.offset(), fmt.Errorf("only SEND has a body; remove -- and what follows it from this %s", verb))
	}
	r.skip("--")
	r.more()
	r.inBody = true
	return nil
}

// readBody takes the rest of the line as it is. Only a body that starts as JSON can go on in the next line.
func (r *stepReader) readBody() error {
	f := r.step.Frame
	word, err := template(r.rest, r.offset(), r.marks)
	if len(r.text) > 0 {
		f.Body = append(f.Body, Part{Text: string(r.text), Quoted: true})
	}
	f.Body = append(f.Body, word...)
	if err != nil || !r.isOpen() && !r.atJSON() {
		return err
	}
	// The word is read again only to follow its brackets.
	r.marks.addJSON(r.offset(), r.rest)
	brackets := lexer{rest: r.rest, end: r.end, goesOn: r.goesOn, open: r.open}
	err = brackets.json()
	r.open, r.text = brackets.open, nil
	if r.isOpen() {
		return err
	}
	return nil
}
