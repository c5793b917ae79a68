package editor

import (
	"fmt"
	"slices"
	"strings"

	prompt "github.com/c-bata/go-prompt"
	"github.com/fatih/color"
)

// Suggestion is a word that Tab may complete to.
type Suggestion struct {
	Text, Description string
	// Unfinished is true if more of the word follows, as after a header's name, so that no space is added.
	Unfinished bool
}

// Completion is what Tab offers at the cursor.
type Completion struct {
	// Start is the offset in the text at which each suggestion starts. It replaces all from there to the cursor.
	Start       int
	Suggestions []Suggestion
}

// menu is the list that Tab opens. The one that is selected stands in the buffer.
type menu struct {
	*prompt.CompletionManager
	Completion
	// typed is the word as it was before any was selected.
	typed string
	// isNarrowed is true if more has been typed since Tab asked for the suggestions.
	isNarrowed bool
}

const maxMenuRows = 8

// complete extends the word to the suggestions' common prefix, and opens the menu if there are several.
func (e *Editor) complete() {
	if e.Complete == nil {
		return
	}
	c := e.Complete(e.before())
	if len(c.Suggestions) == 0 {
		return
	}
	if len(c.Suggestions) == 1 {
		e.accept(c.Start, c.Suggestions[0])
		return
	}
	shared := c.Suggestions[0].Text
	for _, s := range c.Suggestions[1:] {
		for !strings.HasPrefix(s.Text, shared) {
			shared = strings.ToValidUTF8(shared[:len(shared)-1], "")
		}
	}
	if len(shared) > e.cursor-c.Start {
		e.buffer = e.replaced(c.Start, e.cursor, shared)
	}
	e.openMenu(c, "")
}

func (e *Editor) accept(start int, s Suggestion) {
	if !s.Unfinished && !strings.HasPrefix(e.after(), " ") {
		s.Text += " "
	}
	e.buffer = e.replaced(start, e.cursor, s.Text)
}

// openMenu lists the suggestions that start with a prefix, if there are any.
func (e *Editor) openMenu(c Completion, prefix string) {
	var all []prompt.Suggest
	for _, s := range c.Suggestions {
		all = append(all, prompt.Suggest{Text: s.Text, Description: s.Description})
	}
	listed := prompt.FilterHasPrefix(all, prefix, false)
	if len(listed) == 0 {
		e.menu = nil
		return
	}
	manager := prompt.NewCompletionManager(func(prompt.Document) []prompt.Suggest { return listed }, maxMenuRows)
	manager.Reset()
	e.menu = &menu{CompletionManager: manager, Completion: c, typed: e.text[c.Start:e.cursor], isNarrowed: prefix != ""}
}

// pressInMenu reports false of a key that closes the menu, and then has its usual meaning.
func (e *Editor) pressInMenu(k Key) bool {
	m := e.menu
	selected, isSelected := m.GetSelectedSuggestion()
	switch {
	case k == Named(prompt.Tab) && m.isNarrowed && !isSelected:
		e.menu = nil // The list may have been cut short, so Tab asks again.
		return false
	case k == Named(prompt.Tab), k == Named(prompt.Down):
		m.Next()
	case k == Named(prompt.BackTab), k == Named(prompt.Up) && isSelected:
		m.Previous()
	case k == Named(prompt.Escape), k == Named(prompt.ControlG):
		m.Reset()
		e.menu = nil
	case k == Named(prompt.Enter) && isSelected:
		e.menu = nil
		e.accept(m.Start, m.Suggestions[slices.IndexFunc(m.Suggestions, func(s Suggestion) bool { return s.Text == selected.Text })])
		return true
	case k.IsText() && !isSelected:
		e.insert(k.Text)
		e.openMenu(m.Completion, m.typed+k.Text)
		return true
	default:
		e.menu = nil
		return false
	}
	word := m.typed
	if now, is := m.GetSelectedSuggestion(); is {
		word = now.Text
	}
	e.buffer = e.replaced(m.Start, e.cursor, word)
	return true
}

// rows draws the part of the menu that holds the selection. Words without descriptions stand side by side.
func (m *menu) rows(c canvas, height int) (rows []Row) {
	const gap = 2
	listed := m.GetSuggestions()
	widest, across := 0, c.columns
	for _, s := range listed {
		widest = max(widest, widthOf(s.Text))
		if s.Description != "" {
			across = 1
		}
	}
	across = max(1, min(across, c.columns/(widest+gap)))
	selected, isSelected := m.GetSelectedSuggestion()
	height = min(height, maxMenuRows)
	isPaged := len(listed) > height*across && height > 1
	if isPaged {
		height--
	}
	perPage := height * across
	first := max(0, slices.Index(listed, selected)) / perPage * perPage
	page := listed[first:min(len(listed), first+perPage)]
	for some := range slices.Chunk(page, across) {
		var line string
		var spans []Span
		for _, s := range some {
			if isSelected && s == selected {
				spans = append(spans, Span{len(line), len(line) + len(s.Text), color.ReverseVideo})
			}
			line += s.Text + strings.Repeat(" ", widest+gap-widthOf(s.Text))
			spans = append(spans, Span{len(line), len(line) + len(s.Description), color.Faint})
			line += s.Description
		}
		rows = append(rows, c.cut(strings.TrimRight(line, " "), spans...))
	}
	if isPaged {
		rows = append(rows, c.faint(fmt.Sprintf("%d to %d of %d; Tab goes on", first+1, first+len(page), len(listed))))
	}
	return rows
}
