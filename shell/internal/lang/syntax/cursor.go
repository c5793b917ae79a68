package syntax

import (
	"errors"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/lazy"
)

// Place is the kind of text that a cursor stands in.
type Place int

// The places.
const (
	// Elsewhere is a comment, a log's text, or text after a mistake.
	Elsewhere Place = iota
	// InWord is a word of a command, or a header of a frame of one line.
	InWord
	// InConnection is the name after @.
	InConnection
	// InHeaderLine is a header of a frame of several lines, where quotes are plain text.
	InHeaderLine
	// InFrameBody is the body of a frame.
	InFrameBody
)

// Cursor describes the end of a text that is being typed.
type Cursor struct {
	Place Place
	// Earlier are the complete steps before the cursor's.
	Earlier []Step
	// On is the connection in the step's @NAME, or nil.
	On Word
	// Verb is empty unless the step is a frame. Words are then nil, and Headers are those before the cursor's.
	Verb    frames.Command
	Headers []Pair
	// Words are those of a command, up to the cursor's.
	Words []Word

	// Word is as much as there is of the cursor's word or header line, without an unfinished variable. It starts at the offset Start.
	Word  Word
	Start int
	// Quote is the ', " or $' that is open in it, or "".
	Quote string
	// Variable is what there is of an unfinished variable, from its ${ on, or "". Single quotes may keep it from being one.
	Variable string
}

var unfinishedVariable = lazy.Regexp(`(?:^|[^$])(\$\{[^\s{}'"$]*)$`)

// CursorAfter reads text up to its end, which may be in the middle of a step, a word or a quote.
func CursorAfter(text string) (c Cursor) {
	lineStart := strings.LastIndexByte(text, '\n') + 1
	if found := unfinishedVariable().FindStringSubmatch(text[lineStart:]); found != nil {
		c.Variable = found[1]
		text = strings.TrimSuffix(text, c.Variable)
	}
	var p Parser
	if lineStart > 0 {
		d := p.Draft(text[:lineStart-1])
		c.Earlier, p = d.Steps, d.After
		if d.Mistake != nil {
			return c
		}
	}
	switch {
	case p.block != nil:
		c.readBlock(p.block, text, lineStart)
	case p.continued != nil:
		c.readStep(text, p.continued.step.Start)
	case p.pasted == nil:
		c.readStep(text, lineStart)
	}
	return c
}

func (c *Cursor) readBlock(b *block, text string, lineStart int) {
	c.On, c.Verb, c.Headers = b.step.On, b.step.Frame.Command, b.step.Frame.Headers
	if b.inBody {
		c.Place = InFrameBody
		return
	}
	line := strings.TrimLeft(text[lineStart:], blanks)
	word, err := template(line, 0, nil)
	if err == nil && !strings.HasPrefix(line, "#") {
		c.Place, c.Word, c.Start = InHeaderLine, word, len(text)-len(line)
	}
}

// readStep reads a step that is no block, from its start to the end of the text.
func (c *Cursor) readStep(text string, start int) {
	l := lexer{rest: text[start:], end: len(text), goesOn: true}
	if l.more() && l.rest[0] == '#' {
		return
	}
	for l.more() {
		c.Start = l.offset()
		word, err := l.next()
		if errors.Is(err, errOpen) {
			word, err = c.openWord(&l), nil
		}
		if err != nil {
			return
		}
		if l.rest == "" {
			c.endIn(word)
			return
		}
		if c.Verb != "" && len(word) == 1 && word.Bare() == "--" {
			c.Place = InFrameBody
			return
		}
		c.add(word)
		l.jsonValue = word.Bare() == "--json"
	}
	c.Place, c.Start = InWord, len(text)
}

// openWord returns the word in the middle of which the lexer has stopped.
func (c *Cursor) openWord(l *lexer) Word {
	if !l.open.inJSON {
		c.Quote = l.open.quote
	}
	l.endPart(c.Quote != "")
	if strings.HasSuffix(c.Quote, "'") {
		l.word[len(l.word)-1].Verbatim = true
	}
	return l.word
}

func (c *Cursor) atCommand() bool { return c.Verb == "" && c.Words == nil }

// connectionIn returns the name in a word that stands as a step's @NAME, or nil.
func (c *Cursor) connectionIn(word Word) Word {
	name, named := strings.CutPrefix(word.Bare(), "@")
	if !named || !c.atCommand() || c.On != nil {
		return nil
	}
	return append(Plain(name), word[1:]...)
}

func (c *Cursor) endIn(word Word) {
	c.Place, c.Word = InWord, word
	if name := c.connectionIn(word); name != nil {
		c.Place, c.Word = InConnection, name
	}
}

// add takes a complete word.
func (c *Cursor) add(word Word) {
	starts := c.atCommand() && len(word) == 1
	switch name := c.connectionIn(word); {
	case name != nil:
		c.On = name
	case starts && c.On == nil && word.Bare() == "defer":
		// The step follows.
	case starts && isVerb(word.Bare()):
		c.Verb = frames.Command(word.Bare())
	case c.Verb == "":
		c.Words = append(c.Words, word)
	default:
		if header, isHeader := word.Split(":"); isHeader {
			c.Headers = append(c.Headers, header)
		}
	}
}
