package console

import (
	"errors"
	"io"
	"slices"

	prompt "github.com/c-bata/go-prompt"
)

// keyNoOp is a key that go-prompt itself ignores. The editor sends it to have its own key binding and exit
// checker run, which is how it changes go-prompt's buffer or makes Input return.
const keyNoOp key = "\x1b[E"

// editor drives go-prompt one key at a time. Everything but keyReader.Read runs on ReadLine's goroutine.
type editor struct {
	terminal  *Terminal
	prompt    *prompt.Prompt
	canvas    *canvas
	keyReader *keyReader

	prefix string
	// document is the line as of the last key.
	document prompt.Document
	menu     []prompt.Suggest
	search   *search
	// pendingEdit is applied to the buffer at the next keyNoOp.
	pendingEdit func(*prompt.Buffer)
	// exitInput makes go-prompt's Input return at the next keyNoOp.
	exitInput bool
	// endReason is why the line ended. It stays nil when Input returns only to be restarted after a resize.
	endReason error
	line      string
}

var errEntered = errors.New("the line is complete")

func newEditor(t *Terminal) (*editor, error) {
	if err := checkTerminal(); err != nil {
		return nil, err
	}
	e := &editor{terminal: t, keyReader: &keyReader{keys: make(chan keyDelivery, 1)}}
	e.canvas = &canvas{colour: t.options.Colour, rendered: e.rendered}
	e.prompt = prompt.New(nil, e.completer,
		prompt.OptionParser(e.keyReader),
		prompt.OptionWriter(e.canvas),
		prompt.OptionLivePrefix(e.livePrefix),
		prompt.OptionPrefixTextColor(rolePrompt),
		prompt.OptionPreviewSuggestionTextColor(prompt.DefaultColor),
		prompt.OptionSuggestionTextColor(prompt.DefaultColor),
		prompt.OptionDescriptionTextColor(roleMenu),
		prompt.OptionSelectedSuggestionTextColor(roleSelected),
		prompt.OptionSelectedDescriptionTextColor(roleSelected),
		prompt.OptionAddKeyBind(prompt.KeyBind{Key: prompt.Ignore, Fn: e.applyPendingEdit}),
		prompt.OptionSetExitCheckerOnInput(func(string, bool) bool { return e.exitInput }),
	)
	return e, nil
}

func (e *editor) paintPrompt(text string) string { return e.canvas.paint(rolePrompt, text) }

func (e *editor) livePrefix() (string, bool) {
	if e.search != nil {
		return e.search.prompt(), true
	}
	return e.prefix, true
}

// edit reads one line. It calls go-prompt's Input rather than Run, whose signal handler exits the process.
func (e *editor) edit(prefix string) (string, error) {
	e.prefix = prefix
	e.endReason = nil
	_ = prompt.OptionHistory(slices.Clone(e.terminal.history.entries))(e.prompt) // options cannot fail
	for e.endReason == nil {
		columns, rows := e.terminal.screen.size()
		e.exitInput = false
		e.canvas.width = max(columns, 4)
		e.keyReader.columns = e.canvas.width
		_ = prompt.OptionMaxSuggestion(uint16(max(1, min(8, rows-2))))(e.prompt)
		e.prompt.Input()
	}
	if errors.Is(e.endReason, errEntered) {
		return e.line, nil
	}
	return e.line, e.endReason
}

// rendered paints the prompt and then blocks until there is a key for go-prompt. Blocking here keeps
// go-prompt's polling loop from running while the user is idle.
func (e *editor) rendered(p picture, selected bool) {
	e.terminal.screen.paint(p)
	for {
		if k := e.interpret(e.nextKey(), selected); k != "" {
			e.keyReader.deliver(k, e.exitInput)
			return
		}
	}
}

// Keys that no terminal sends.
const (
	keyResized key = "\x1bresized"
	keyClosed  key = "\x1bclosed"
)

func (e *editor) nextKey() key {
	for {
		k, closed := e.terminal.keys.pop()
		if closed {
			return keyClosed
		}
		if k != "" {
			return k
		}
		select {
		case <-e.terminal.keys.arrived:
		case <-e.terminal.resized:
			return keyResized
		}
	}
}

// interpret returns the key to give go-prompt, or "" for none.
func (e *editor) interpret(k key, selected bool) key {
	if e.search != nil {
		if handled := e.searchKey(k); handled != "" {
			return handled
		}
	}
	if e.menu != nil && (k == keyTab || k == keyBackTab || k == keyDown || k == keyUp && selected) {
		// The menu is not recomputed here, because go-prompt panics if it shrinks while an item is selected.
		return menuKey(k)
	}
	e.menu = nil
	switch {
	case k == keyEnter && selected:
		return keyNoOp
	case k == keyEnter:
		return e.endLine(errEntered)
	case k == keyCtrlC:
		return e.endLine(ErrInterrupted)
	case k == keyClosed, k == keyCtrlD && e.document.Text == "":
		return e.endLine(io.EOF)
	case k == keyResized:
		e.exitInput = true
		return keyNoOp
	case k == keyCtrlL:
		e.terminal.screen.clear()
		return keyNoOp
	case k == keyCtrlR:
		e.search = &search{original: e.document.Text, at: len(e.terminal.history.entries)}
		return keyNoOp
	case k == keyTab:
		return e.complete()
	case !k.isText() && (k == keyNoOp || prompt.GetKey([]byte(k)) == prompt.NotDefined):
		return "" // go-prompt would insert it
	}
	return k
}

// menuKey makes the down arrow move through the menu as Tab does.
func menuKey(k key) key {
	if k == keyDown {
		return keyTab
	}
	return k
}

// endLine takes the line out of the buffer and makes Input return. Enter goes through here too, because
// go-prompt would otherwise add the line to a history of its own.
func (e *editor) endLine(reason error) key {
	e.exitInput = true
	e.endReason = reason
	e.pendingEdit = func(b *prompt.Buffer) {
		e.line = b.Text()
		e.document = prompt.Document{}
		setText(b, "")
	}
	return keyNoOp
}

func setText(b *prompt.Buffer, text string) {
	*b = *prompt.NewBuffer()
	b.InsertText(text, false, true)
}

func (e *editor) applyPendingEdit(b *prompt.Buffer) {
	if change := e.pendingEdit; change != nil {
		e.pendingEdit = nil
		change(b)
	}
}

// completer is called after every key. The menu is filled only by Tab.
func (e *editor) completer(d prompt.Document) []prompt.Suggest {
	e.document = d
	return e.menu
}
