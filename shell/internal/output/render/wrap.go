package render

import (
	"strings"

	"github.com/mattn/go-runewidth"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/output/event"
)

// textWidth leaves the last column of a small terminal free.
const textWidth = 79

// Wrap fills lines that fit a small terminal, each starting with indent.
func Wrap(text, indent string) string {
	return strings.Join(wrapLine(indent+strings.Join(strings.Fields(text), " "), indent), "\n")
}

// wrapLine breaks a line between words to fit textWidth, and keeps its spacing. Each continuation line
// starts with hanging.
func wrapLine(line, hanging string) []string { return wrapTo(line, hanging, textWidth) }

// wrapTo is wrapLine for any number of columns.
func wrapTo(line, hanging string, columns int) (lines []string) {
	hangingWidth := runewidth.StringWidth(hanging)
	current := ""
	width := 0
	for word := range strings.SplitAfterSeq(line+" ", " ") {
		wordWidth := runewidth.StringWidth(colourCode().ReplaceAllString(word, ""))
		overflows := width+wordWidth > columns+1 // the word's trailing space need not fit
		if overflows && word != " " && width > hangingWidth {
			lines = append(lines, strings.TrimRight(current, " "))
			current = hanging
			width = hangingWidth
		}
		current += word
		width += wordWidth
	}
	return append(lines, strings.TrimRight(current, " "))
}

var colourCode = lazy.Regexp("\x1b\\[[0-9;]*m")

// wrapIndented wraps a line and indents its continuation lines. If the line is part of a tree, they continue
// the tree's vertical lines.
func wrapIndented(line string) []string {
	indent := line[:len(line)-len(strings.TrimLeft(line, " │├└─"))]
	return wrapLine(line, strings.NewReplacer("├", "│", "└", " ", "─", " ").Replace(indent)+"    ")
}

// wrapEvent wraps an event's lines for a narrow screen. It leaves alone text that a person may want to copy,
// and text that has its own layout.
func wrapEvent(e event.Event, lines []string) (broken []string) {
	if m, ok := e.(event.Message); ok && m.Full {
		return lines
	}
	switch e.(type) {
	case event.Note, event.Error, event.Effect, event.Explanation, event.Change,
		event.Subscribed, event.Unsubscribed, event.Disconnected, event.Trace, event.Message:
		for _, line := range lines {
			broken = append(broken, wrapIndented(line)...)
		}
		return broken
	}
	return lines
}
