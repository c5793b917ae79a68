package repl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"stompsh/frames"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/render"
)

// This file checks what the prompt adds to a step, and decides whether it may run. outlet.go runs it.

var formats = []render.Format{render.Text, render.JSON, render.Raw}

// errNotAlone refuses an outlet that the person may not have seen, since it came among other text.
func errNotAlone(outlet, why string) error {
	return fmt.Errorf("%c works only in a step that is typed by itself, and this %s; nothing was run. "+
		"Enter that step alone, or quote a %[1]c that is text", outlet[0], why)
}

// cutOutlet returns the length of the step's own part of a text, as the prompt's parser now reads it.
func (r *REPL) cutOutlet(text string) int {
	own := syntax.OwnPart(text)
	if own < len(text) && r.parser.Draft(text).FromLog && isOneLine(text) {
		return len(text)
	}
	return own
}

// checkOutlet reads the entry's outlet. It returns nil if there is none.
func (e entry) checkOutlet() (*syntax.Outlet, *syntax.Error) {
	for _, st := range e.Steps {
		if own := syntax.OwnPart(st.Text); own < len(st.Text) {
			return nil, &syntax.Error{Err: e.misplaced(st, st.Text[own:]), Offset: st.Start}
		}
	}
	written := strings.TrimSpace(e.text[e.own:])
	if written == "" {
		return nil, nil
	}
	var st syntax.Step // !COMMAND has none.
	if len(e.Steps) > 0 {
		st = e.Steps[0]
	}
	if e.takesText(st) || st.Deferred || e.openSections() > 0 || e.isTranscript || strings.ContainsAny(written, "\r\n") {
		return nil, &syntax.Error{Err: e.misplaced(st, written), Offset: e.own}
	}
	outlet, err := syntax.ParseOutlet(written)
	if err != nil {
		return nil, &syntax.Error{Err: err, Offset: e.own}
	}
	return &outlet, nil
}

// misplaced says why an outlet cannot follow a step.
func (e entry) misplaced(st syntax.Step, outlet string) error {
	switch {
	case st.Frame != nil && e.takesText(st):
		return fmt.Errorf("a bare %c cannot follow a body; to send it, quote the body in: send DEST 'BODY', "+
			"or write the frame on several lines", outlet[0])
	case e.takesText(st):
		return fmt.Errorf("a bare %c cannot follow a body or a value; quote it if it is part of that, as in: 'a %[1]c b'", outlet[0])
	case st.Deferred:
		return fmt.Errorf("a deferred step cannot end in %c", outlet[0])
	case e.FromLog || e.isTranscript:
		return errNotAlone(outlet, "is pasted from a log")
	}
	return errNotAlone(outlet, "entry has several")
}

// takesText reports whether a step ends in a body or a value, of which a |, a > or a -o could be meant as a part.
func (e entry) takesText(st syntax.Step) bool {
	if len(st.Words) == 0 {
		return st.Frame != nil && st.Frame.Command == frames.Send
	}
	command := e.table.Find(st.Words[0].String())
	return command != nil && (command.Declares("BODY") || command.FlagsFirst || command.Name == "set")
}

// withoutFormat takes -o FORMAT out of a step, so that what runs and is saved is a step of the language.
func (e entry) withoutFormat(st syntax.Step) (syntax.Step, render.Format, error) {
	if st.Frame != nil || st.Deferred || e.takesText(st) {
		return st, "", nil
	}
	text, format, found := syntax.CutFormat(st.Text)
	if !found {
		return st, "", nil
	}
	if !slices.Contains(formats, render.Format(format)) {
		return st, "", errors.New("-o takes text, json or raw; quote a -o that is text")
	}
	rest := syntax.Parser{}.Draft(text).Steps
	if len(rest) != 1 {
		return st, "", errors.New("-o goes after a step, as in: queues -o json")
	}
	st.Text, st.Words = rest[0].Text, rest[0].Words
	return st, render.Format(format), nil
}
