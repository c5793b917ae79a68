// Package editor is the line editor's state: keys go in, and a picture of the text comes out.
//
// It touches no terminal, and knows nothing of the language but what its Assist tells it.
package editor

import (
	"fmt"
	"strings"

	prompt "github.com/c-bata/go-prompt"
	"github.com/fatih/color"
)

// MaxText limits the buffer.
const MaxText = 4 << 20

// Assist is what knows the language. Without Check the editor takes one line. The others may be nil too.
type Assist struct {
	// Look is called after each change of the text.
	Look func(text string) Look
	// Check is called at Enter.
	Check func(text string) Verdict
	// Complete is called at Tab, with all the text before the cursor.
	Complete func(before string) Completion
}

// Look is how a text is shown.
type Look struct {
	// Spans are in order, and do not overlap.
	Spans []Span
	// Cue says how to go on, and may be empty.
	Cue string
}

// Span gives a style to the bytes from Start to End.
type Span struct {
	Start, End int
	Style      color.Attribute
}

// Verdict says whether a text is ready to run. The zero Verdict says that it is.
type Verdict struct {
	Unfinished bool
	// Mistake is nil unless there is one that the user should correct in place.
	Mistake *Mistake
}

// Mistake is what is wrong, and at which byte.
type Mistake struct {
	Offset int
	Text   string
}

// Outcome is what a key asks of the editor's owner.
type Outcome int

// The outcomes.
const (
	GoOn Outcome = iota
	Entered
	Interrupted
	EndOfInput
	ClearScreen
	OpenEditor
)

// Editor edits one entry after another. It keeps what has been killed from one to the next.
type Editor struct {
	Assist
	// Colour is false if only reverse video and underlining may be used.
	Colour bool
	// Hidden keeps the text off the screen.
	Hidden bool

	kills []string
	entry
}

// entry is the state that ends with an entry.
type entry struct {
	buffer
	prompt  string
	history []string
	undos   []buffer
	// did is the kind of the key before, and does that of the present one.
	did, does deed
	// column is the one that Up and Down keep to, and yanked is the length of what the last yank put in.
	column, yanked int

	recall *recall
	search *search
	menu   *menu
	// mistake is shown until the text changes, and so is notice.
	mistake *Mistake
	notice  string
	preview string
	// look is that of the text looked.
	look   Look
	looked string
	// top is the first row on the screen, of a text that is taller than that.
	top int
}

// deed is a kind of key that behaves differently after one of its own kind.
type deed int

const (
	otherDeed deed = iota
	typing
	killing
	yanking
	climbing
	undoing
	prefixing
	absorbing
)

// Start begins an entry. The history is oldest first, and is not changed.
func (e *Editor) Start(promptText, text string, history []string) {
	e.entry = entry{buffer: atEndOf(text), prompt: promptText, history: history}
}

// Text returns the whole buffer.
func (e *Editor) Text() string { return e.text }

// Before returns the text before the cursor.
func (e *Editor) Before() string { return e.before() }

// Replace puts in another text, which undo takes back.
func (e *Editor) Replace(text string) {
	was := e.buffer
	e.did, e.does = otherDeed, otherDeed
	e.buffer = atEndOf(text)
	e.changedFrom(was)
}

// Notify shows a sentence below the text until that changes.
func (e *Editor) Notify(text string) { e.notice = text }

// SetPreview shows a line below the text, unless something else needs the place.
func (e *Editor) SetPreview(line string) { e.preview = line }

// Press acts on one key.
func (e *Editor) Press(p Press) Outcome {
	was := e.buffer
	e.did, e.does = e.does, otherDeed
	if e.did == absorbing && p.InBurst {
		e.absorb(p.Key)
		return GoOn
	}
	if p.Code == prompt.ControlJ && !strings.Contains(e.text, "\n") {
		p.Key = Named(prompt.Enter) // As in readline, and as programs that type expect.
	}
	outcome := GoOn
	isTaken := e.search != nil && e.pressInSearch(p.Key) || e.menu != nil && e.pressInMenu(p.Key)
	switch {
	case isTaken:
	case p.Key == Named(prompt.Enter):
		return e.enter(p)
	default:
		outcome = e.act(p.Key)
	}
	e.changedFrom(was)
	return outcome
}

// changedFrom does what follows any key.
func (e *Editor) changedFrom(was buffer) {
	if len(e.text) > MaxText {
		e.buffer = was
		e.notice = fmt.Sprintf("that is more than the prompt's limit of %d MiB; use send --file, or source", MaxText>>20)
		return
	}
	if e.text == was.text {
		return
	}
	e.mistake, e.notice = nil, ""
	if e.recall != nil && e.recall.shown != e.text {
		e.recall = nil
	}
	if e.does != undoing && (e.does != typing || e.did != typing || strings.HasSuffix(was.before(), " ")) {
		e.undos = append(e.undos[max(0, len(e.undos)-maxUndos):], was)
	}
}

// enter ends the entry if it is ready. Otherwise it shows the mistake, or goes on with a new last line.
func (e *Editor) enter(p Press) Outcome {
	if e.Check == nil {
		return Entered
	}
	switch verdict := e.Check(e.text); {
	case verdict.Mistake != nil:
		e.mistake = verdict.Mistake
		// From the end of the line, Backspace and Ctrl-U correct it. From its start they would reach into the line before.
		e.cursor = e.at(min(e.mistake.Offset, len(e.text))).lineEnd()
		if p.InBurst {
			e.absorb(p.Key)
		}
	case verdict.Unfinished:
		// A line break in the middle would end a frame's headers there. That takes Alt-Enter.
		was := e.buffer
		e.buffer = atEndOf(e.text + "\n")
		e.changedFrom(was)
	default:
		return Entered
	}
	return GoOn
}

// absorb adds the rest of a burst to a text that has a mistake. Those lines must neither run nor land at the cursor.
func (e *Editor) absorb(k Key) {
	e.does = absorbing
	switch {
	case len(e.text) > MaxText:
	case k.IsText():
		e.text += k.Text
	case k == Named(prompt.Enter):
		e.text += "\n"
	}
}
