package console

import (
	"errors"
	"io"
	"slices"

	prompt "github.com/c-bata/go-prompt"
)

// poke is a key that go-prompt ignores, but that lets the editor change its buffer, or leave it.
const poke key = "\x1b[E"

// editor drives go-prompt a key at a time. All of it but feed runs on the goroutine of ReadLine.
type editor struct {
	terminal *Terminal
	prompt   *prompt.Prompt
	canvas   *canvas
	feed     *feed

	prefix string
	// document is the line as of the last key.
	document prompt.Document
	menu     []prompt.Suggest
	search   *search
	// change is applied to the buffer by the next poke.
	change func(*prompt.Buffer)
	// leaving makes the next poke end Input, with ending as the reason; nil means a resize.
	leaving bool
	ending  error
	line    string
}

var errEntered = errors.New("the line is complete")

func newEditor(t *Terminal) (*editor, error) {
	if err := checkTerminal(); err != nil {
		return nil, err
	}
	e := &editor{terminal: t, feed: &feed{keys: make(chan handed, 1)}}
	e.canvas = &canvas{colour: t.options.Colour, rendered: e.rendered}
	e.prompt = prompt.New(nil, e.completer,
		prompt.OptionParser(e.feed), prompt.OptionWriter(e.canvas),
		prompt.OptionLivePrefix(e.livePrefix),
		prompt.OptionPrefixTextColor(rolePrompt), prompt.OptionPreviewSuggestionTextColor(prompt.DefaultColor),
		prompt.OptionSuggestionTextColor(prompt.DefaultColor), prompt.OptionDescriptionTextColor(roleMenu),
		prompt.OptionSelectedSuggestionTextColor(roleSelected), prompt.OptionSelectedDescriptionTextColor(roleSelected),
		prompt.OptionAddKeyBind(prompt.KeyBind{Key: prompt.Ignore, Fn: e.poked}),
		prompt.OptionSetExitCheckerOnInput(func(string, bool) bool { return e.leaving }),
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

// edit never uses go-prompt's Run, whose signal handler exits the process.
func (e *editor) edit(prefix string) (string, error) {
	e.prefix, e.ending = prefix, nil
	_ = prompt.OptionHistory(slices.Clone(e.terminal.history.entries))(e.prompt) // options cannot fail
	for e.ending == nil {
		columns, rows := e.terminal.screen.size()
		e.canvas.width, e.leaving = max(columns, 4), false
		e.feed.columns = e.canvas.width
		_ = prompt.OptionMaxSuggestion(uint16(max(1, min(8, rows-2))))(e.prompt)
		e.prompt.Input()
	}
	if errors.Is(e.ending, errEntered) {
		return e.line, nil
	}
	return e.line, e.ending
}

// rendered paints, and then waits for a key, so that go-prompt's polling loop is never left running.
func (e *editor) rendered(p picture, selected bool) {
	e.terminal.screen.paint(p)
	for {
		if k := e.interpret(e.nextKey(), selected); k != "" {
			e.feed.hand(k, e.leaving)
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
		if k, closed := e.terminal.keys.pop(); closed {
			return keyClosed
		} else if k != "" {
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
		return navigation(k) // the list stays frozen: go-prompt panics if it shrinks under a selection
	}
	e.menu = nil
	switch {
	case k == keyEnter && selected:
		return poke
	case k == keyEnter:
		return e.leave(errEntered)
	case k == keyCtrlC:
		return e.leave(ErrInterrupted)
	case k == keyClosed, k == keyCtrlD && e.document.Text == "":
		return e.leave(io.EOF)
	case k == keyResized:
		e.leaving = true
		return poke
	case k == keyCtrlL:
		e.terminal.screen.clear()
		return poke
	case k == keyCtrlR:
		e.search = &search{original: e.document.Text, at: len(e.terminal.history.entries)}
		return poke
	case k == keyTab:
		return e.complete()
	case !k.isText() && (k == poke || prompt.GetKey([]byte(k)) == prompt.NotDefined):
		return "" // go-prompt would insert it
	}
	return k
}

func navigation(k key) key {
	if k == keyDown {
		return keyTab
	}
	return k
}

// leave ends the line. Enter is not left to go-prompt, which would add it to a history of its own.
func (e *editor) leave(why error) key {
	e.leaving, e.ending = true, why
	e.change = func(b *prompt.Buffer) {
		e.line, e.document = b.Text(), prompt.Document{}
		replace(b, "")
	}
	return poke
}

func replace(b *prompt.Buffer, text string) {
	*b = *prompt.NewBuffer()
	b.InsertText(text, false, true)
}

func (e *editor) poked(b *prompt.Buffer) {
	if change := e.change; change != nil {
		e.change = nil
		change(b)
	}
}

// completer is called after every key. The menu is filled only by Tab.
func (e *editor) completer(d prompt.Document) []prompt.Suggest {
	e.document = d
	return e.menu
}
