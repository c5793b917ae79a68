package editor

import (
	"strings"
	"unicode"
	"unicode/utf8"

	prompt "github.com/c-bata/go-prompt"
)

// This file says what each key does. The keys and their names are readline's.

// Limits on what the editor remembers.
const (
	maxUndos = 200
	maxKills = 20
)

func (e *Editor) act(k Key) Outcome {
	switch {
	case e.did == prefixing && k == Named(prompt.ControlE), k == alt(Typed("e")):
		return e.unlessOneLine(OpenEditor)
	case e.did == prefixing && k == Named(prompt.ControlU), k == Named(prompt.ControlUnderscore):
		e.undo()
	case k == Named(prompt.ControlX):
		e.does = prefixing
	case k == Named(prompt.ControlC):
		e.keepKilled(e.text)
		return Interrupted
	case k == Named(prompt.ControlD) && e.text == "":
		return EndOfInput
	case k == Named(prompt.ControlL):
		return ClearScreen
	case k.IsText():
		e.does = typing
		e.insert(k.Text)
	case k.Code == prompt.BracketedPaste:
		e.paste(k.Text)
	default:
		e.move(k)
		e.edit(k)
	}
	return GoOn
}

func (e *Editor) unlessOneLine(outcome Outcome) Outcome {
	if e.Check == nil {
		return GoOn
	}
	return outcome
}

func (e *Editor) move(k Key) {
	switch k {
	case Named(prompt.Left), Named(prompt.ControlB):
		e.cursor = e.left()
	case Named(prompt.Right), Named(prompt.ControlF):
		e.forward(buffer.right, buffer.end)
	case Named(prompt.ControlLeft), alt(Named(prompt.Left)), alt(Typed("b")):
		e.cursor = e.wordLeft()
	case Named(prompt.ControlRight), alt(Named(prompt.Right)), alt(Typed("f")):
		e.forward(buffer.wordRight, buffer.wordRight)
	case Named(prompt.Home), Named(prompt.ControlA):
		e.cursor = e.lineStart()
	case Named(prompt.End), Named(prompt.ControlE):
		e.forward(buffer.lineEnd, buffer.end)
	case alt(Typed("<")):
		e.cursor = e.start()
	case alt(Typed(">")):
		e.cursor = e.end()
	case Named(prompt.Up), Named(prompt.ControlP):
		e.up()
	case Named(prompt.Down), Named(prompt.ControlN):
		e.down()
	case Named(prompt.PageUp):
		e.recallOlder()
	case Named(prompt.PageDown):
		e.recallNewer()
	case Named(prompt.ControlR):
		e.startSearch()
	}
}

func (e *Editor) edit(k Key) {
	switch k {
	case Named(prompt.Backspace), Named(prompt.ControlH):
		e.buffer = e.replaced(e.left(), e.cursor, "")
	case Named(prompt.Delete), Named(prompt.ControlD):
		e.buffer = e.replaced(e.cursor, e.right(), "")
	case Named(prompt.ControlK):
		e.kill(e.cursor, max(e.lineEnd(), e.right()))
	case Named(prompt.ControlU):
		e.kill(e.lineStart(), e.cursor)
	case Named(prompt.ControlW):
		e.kill(e.argumentLeft(), e.cursor)
	case alt(Named(prompt.Backspace)), alt(Named(prompt.ControlH)):
		e.kill(e.wordLeft(), e.cursor)
	case alt(Typed("d")), Named(prompt.ControlDelete):
		e.kill(e.cursor, e.wordRight())
	case Named(prompt.ControlY):
		e.yank()
	case alt(Typed("y")):
		e.yankEarlier()
	case Named(prompt.ControlT):
		e.transpose()
	case alt(Typed("u")):
		e.changeWord(strings.ToUpper)
	case alt(Typed("l")):
		e.changeWord(strings.ToLower)
	case alt(Typed("c")):
		e.changeWord(capitalised)
	case alt(Typed(".")):
		e.insertLastArgument()
	case alt(Named(prompt.Enter)), Named(prompt.ControlJ):
		e.paste("\n")
	case Named(prompt.Tab):
		e.complete()
	}
}

func (e *Editor) insert(text string) { e.buffer = e.replaced(e.cursor, e.cursor, text) }

func (e *Editor) paste(text string) {
	if e.Check == nil {
		text, _, _ = strings.Cut(text, "\n")
	}
	e.insert(text)
}

// forward moves the cursor. At the end of the text it takes some of the suggestion instead.
func (e *Editor) forward(inText, inSuggestion func(buffer) int) {
	if rest := e.suggestion(); rest != "" {
		e.insert(rest[:inSuggestion(buffer{text: rest})])
	} else {
		e.cursor = inText(e.buffer)
	}
}

func (e *Editor) up() {
	if start := e.lineStart(); start > 0 {
		e.climbTo(e.at(start - 1))
	} else {
		e.recallOlder()
	}
}

func (e *Editor) down() {
	if end := e.lineEnd(); end < len(e.text) {
		e.climbTo(e.at(end + 1))
	} else {
		e.recallNewer()
	}
}

// climbTo puts the cursor on another line, at the same place in that as when the climb began.
func (e *Editor) climbTo(line buffer) {
	if e.did != climbing {
		e.column = widthOf(e.text[e.lineStart():e.cursor])
	}
	e.does = climbing
	e.cursor = line.lineStart() + fitting(e.text[line.lineStart():line.lineEnd()], e.column)
}

// kill removes text, and keeps it for yank. Kills in a row are kept as one.
func (e *Editor) kill(from, to int) {
	killed := e.text[from:to]
	switch {
	case e.did != killing:
		e.keepKilled(killed)
	case from < e.cursor:
		e.kills[len(e.kills)-1] = killed + e.kills[len(e.kills)-1]
	default:
		e.kills[len(e.kills)-1] += killed
	}
	if killed != "" || e.did == killing {
		e.does = killing
	}
	e.buffer = e.replaced(from, to, "")
}

func (e *Editor) keepKilled(text string) {
	if text != "" {
		e.kills = append(e.kills[max(0, len(e.kills)-maxKills):], text)
	}
}

func (e *Editor) yank() {
	if len(e.kills) == 0 {
		return
	}
	latest := e.kills[len(e.kills)-1]
	if len(e.text)+len(latest) <= MaxText {
		e.does = yanking
		e.yanked = len(latest)
	}
	e.insert(latest)
}

// yankEarlier replaces what has just been yanked by what was killed before that.
func (e *Editor) yankEarlier() {
	if e.did != yanking {
		return
	}
	last := len(e.kills) - 1
	e.kills = append([]string{e.kills[last]}, e.kills[:last]...)
	e.buffer = e.replaced(e.cursor-e.yanked, e.cursor, "")
	e.yank()
}

// transpose swaps the characters around the cursor or, at the end of a line, the last two.
func (e *Editor) transpose() {
	middle := e.buffer
	if e.cursor == e.lineEnd() {
		middle = e.at(e.left())
	}
	if from, to := middle.left(), middle.right(); from >= e.lineStart() && from < middle.cursor {
		e.buffer = e.replaced(from, to, e.text[middle.cursor:to]+e.text[from:middle.cursor])
	}
}

func (e *Editor) changeWord(change func(string) string) {
	end := e.wordRight()
	e.buffer = e.replaced(e.cursor, end, change(e.text[e.cursor:end]))
}

// capitalised changes the first letter of a word, which may come after some separators.
func capitalised(text string) string {
	word := strings.TrimLeftFunc(text, isBetweenWords)
	first, size := utf8.DecodeRuneInString(word)
	if size == 0 {
		return text
	}
	return strings.TrimSuffix(text, word) + string(unicode.ToTitle(first)) + strings.ToLower(word[size:])
}

func (e *Editor) undo() {
	e.does = undoing
	if last := len(e.undos) - 1; last >= 0 {
		e.buffer = e.undos[last]
		e.undos = e.undos[:last]
	}
}
