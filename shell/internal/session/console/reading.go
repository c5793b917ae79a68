package console

import (
	"context"
	"io"
	"slices"

	prompt "github.com/c-bata/go-prompt"

	"stompsh/shell/internal/session/console/editor"
)

// This file gives keys to an editor, and paints it, for as long as someone waits for a text.

// reading is one such wait.
type reading struct {
	editor *editor.Editor
	// ended receives the outcome that needs the waiter, after which inBurst tells how the last key came.
	ended   chan editor.Outcome
	inBurst bool
}

// ReadEntry implements Console.
func (t *Terminal) ReadEntry(ctx context.Context, promptText, start string) (Entry, error) {
	t.entries.Start(promptText, start, t.history.entries)
	return t.read(ctx, t.entries)
}

// ReadLine implements Console.
func (t *Terminal) ReadLine(ctx context.Context, promptText string) (string, error) {
	return t.ask(ctx, promptText, &editor.Editor{Colour: t.options.Colour})
}

// ReadSecret implements Console.
func (t *Terminal) ReadSecret(ctx context.Context, promptText string) (string, error) {
	return t.ask(ctx, promptText, &editor.Editor{Hidden: true})
}

func (t *Terminal) ask(ctx context.Context, promptText string, e *editor.Editor) (string, error) {
	e.Start(promptText, "", nil)
	answer, err := t.read(ctx, e)
	return answer.Text, err
}

func (t *Terminal) read(ctx context.Context, e *editor.Editor) (Entry, error) {
	defer t.restoreOnPanic()
	for {
		r := &reading{editor: e, ended: make(chan editor.Outcome, 1)}
		t.change(func() { t.reading = r })
		select {
		case <-ctx.Done():
			t.change(func() { t.reading = nil })
			t.screen.commit(e.Echo())
			return Entry{}, context.Cause(ctx)
		case outcome := <-r.ended:
			switch outcome {
			case editor.OpenEditor:
				t.editElsewhere(ctx, e)
			case editor.Interrupted:
				return Entry{}, ErrInterrupted
			case editor.EndOfInput:
				return Entry{}, io.EOF
			default:
				return Entry{Text: e.Text(), Typed: !r.inBurst}, nil
			}
		}
	}
}

func (t *Terminal) editElsewhere(ctx context.Context, e *editor.Editor) {
	edited, err := t.Edit(ctx, e.Text()+"\n", ".stomp")
	if err != nil {
		e.Notify(err.Error())
		return
	}
	e.Replace(asTyped(edited))
}

// change runs some work under the lock. It then gives the editor the keys that wait, and paints it.
func (t *Terminal) change(work func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	work()
	t.giveKeys()
	if t.reading == nil {
		t.previews.cancel()
		select {
		case t.touched <- struct{}{}:
		default:
		}
		return
	}
	t.screen.paint(t.reading.editor.Picture)
	if t.reading.editor == t.entries {
		t.previews.ask(t.entries.Before())
	}
}

func (t *Terminal) giveKeys() {
	for t.reading != nil && len(t.typedAhead) > 0 {
		press := t.typedAhead[0]
		t.typedAhead = t.typedAhead[1:]
		t.reading.inBurst = press.InBurst
		t.obey(t.reading.editor.Press(press))
	}
	if t.reading != nil && t.inputEnded {
		t.obey(editor.EndOfInput)
	}
}

func (t *Terminal) obey(outcome editor.Outcome) {
	r := t.reading
	switch outcome {
	case editor.GoOn:
		return
	case editor.ClearScreen:
		t.screen.clear()
		return
	case editor.OpenEditor:
		// The entry goes on afterwards.
	case editor.Interrupted:
		echo := r.editor.Echo()
		echo[len(echo)-1] += "^C"
		t.screen.commit(echo)
	default:
		t.screen.commit(r.editor.Echo())
	}
	t.reading = nil
	r.ended <- outcome
}

// nextKey returns a key that no editor has taken, with text a character at a time. The end of the input counts as Ctrl-D.
func (t *Terminal) nextKey() (_ editor.Key, exists bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.typedAhead) == 0 {
		return editor.Named(prompt.ControlD), t.inputEnded
	}
	first := t.typedAhead[0].Key
	t.typedAhead = t.typedAhead[1:]
	if text := []rune(first.Text); first.IsText() && len(text) > 1 {
		t.typedAhead = slices.Insert(t.typedAhead, 0, editor.Press{Key: editor.Typed(string(text[1:]))})
		first.Text = string(text[0])
	}
	return first, true
}
