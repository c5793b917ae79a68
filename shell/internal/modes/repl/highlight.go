package repl

import (
	"strings"

	"github.com/fatih/color"

	"stompsh/frames"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/session/console/editor"
)

// look colours the buffer, and says how to go on with it.
func (r *REPL) look(typed string) (look editor.Look) {
	// An empty last line has yet to be typed, so it does not end a frame's headers.
	begun := strings.TrimSuffix(typed, "\n")
	e := r.entryOf(begun)
	if strings.Contains(typed, "\n") {
		look.Cue = e.cue()
	}
	if e.text != begun {
		return look
	}
	look.Spans = make([]editor.Span, len(e.Spans))
	for i, s := range e.Spans {
		look.Spans[i] = editor.Span{Start: s.Start, End: s.End, Style: styleOf(s.Kind)}
		if s.Kind == syntax.CommandName && !r.isCommand(begun[s.Start:s.End]) {
			look.Spans[i].Style = color.FgRed
		}
	}
	return look
}

func (r *REPL) isCommand(word string) bool {
	for _, own := range r.dialogWords {
		if own.Text == word {
			return true
		}
	}
	return r.Env.Table.Find(word) != nil || r.Env.Table.Families[word] != ""
}

func styleOf(kind syntax.SpanKind) color.Attribute {
	switch kind {
	case syntax.CommandName, syntax.FrameVerb, syntax.Terminator:
		return color.Bold
	case syntax.Flag, syntax.Connection:
		return color.FgCyan
	case syntax.HeaderName, syntax.JSONKey:
		return color.FgBlue
	case syntax.Quoted, syntax.JSONString:
		return color.FgGreen
	case syntax.JSONLiteral:
		return color.FgYellow
	case syntax.Variable:
		return color.FgMagenta
	case syntax.Comment:
		return color.Faint
	}
	return color.Reset
}

func (e entry) cue() string {
	switch {
	case e.Awaits == syntax.Header && e.Verb == frames.Send:
		return "one name:value a line, and then an empty line before the body"
	case e.Awaits == syntax.Header:
		return "one name:value a line; Enter on an empty line sends the frame"
	case e.Awaits == syntax.Body && e.FromLog:
		return "an empty line ends the body"
	case e.Awaits == syntax.Body:
		return "end the body with ^@ (a caret and an at sign); Ctrl-C drops the frame"
	case e.Awaits == syntax.Bracket:
		return "a bracket is open; Ctrl-C drops the step"
	case e.Awaits == syntax.ClosingQuote:
		return "a quote is open; Ctrl-C drops the step"
	case e.openSections() > 0:
		return "close the block with end; Ctrl-C drops it"
	}
	return "Enter runs it; Alt-Enter adds a line; Ctrl-C drops it"
}
