package console

import (
	"strings"

	prompt "github.com/c-bata/go-prompt"
	"github.com/mattn/go-runewidth"
)

// minMenuWidth is the room that go-prompt needs beside the prompt to draw a menu without panicking.
const minMenuWidth = 12

// complete handles Tab. It extends the word to the suggestions' common prefix, or opens the menu if that
// would add nothing.
func (e *editor) complete() key {
	before := fromSymbols.Replace(e.document.TextBeforeCursor())
	completion := e.terminal.options.Complete(before)
	word, found := before[completion.Start:], completion.Suggestions
	if len(found) == 0 {
		return keyNoOp
	}
	shared := found[0].Text
	for _, s := range found[1:] {
		for !strings.HasPrefix(s.Text, shared) {
			shared = strings.ToValidUTF8(shared[:len(shared)-1], "")
		}
	}
	if len(found) == 1 && !found[0].Unfinished {
		shared += " "
	}
	if len(shared) > len(word) {
		e.pendingEdit = func(b *prompt.Buffer) {
			b.DeleteBeforeCursor(len([]rune(word)))
			b.InsertText(shared, false, true)
		}
	} else if e.canvas.width-runewidth.StringWidth(e.prefix) >= minMenuWidth {
		for _, s := range found {
			e.menu = append(e.menu, prompt.Suggest{Text: s.Text, Description: s.Description})
		}
	}
	return keyNoOp
}
