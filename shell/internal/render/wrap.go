package render

import (
	"regexp"
	"strings"

	"github.com/mattn/go-runewidth"

	"stompsh/shell/internal/event"
)

// textWidth leaves the last column of a small terminal free.
const textWidth = 79

// Wrap fills lines that fit a small terminal, each starting with indent.
func Wrap(text, indent string) string {
	return strings.Join(fitted(indent+strings.Join(strings.Fields(text), " "), indent), "\n")
}

// fitted breaks a line only where it must, keeps its spacing, and starts each further line with hanging.
func fitted(line, hanging string) (lines []string) {
	current, width := "", 0
	for word := range strings.SplitAfterSeq(line+" ", " ") {
		own := runewidth.StringWidth(colourCode.ReplaceAllString(word, ""))
		if word != " " && width > runewidth.StringWidth(hanging) && width+own > textWidth+1 {
			lines, current, width = append(lines, strings.TrimRight(current, " ")), hanging, runewidth.StringWidth(hanging)
		}
		current, width = current+word, width+own
	}
	return append(lines, strings.TrimRight(current, " "))
}

var colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m")

// fittedUnder indents what follows a break beneath the line's start, and carries the stems of a tree down.
func fittedUnder(line string) []string {
	stem := line[:len(line)-len(strings.TrimLeft(line, " │├└─"))]
	return fitted(line, strings.NewReplacer("├", "│", "└", " ", "─", " ").Replace(stem)+"    ")
}

// narrowed leaves alone what a person may copy, and what has been laid out already.
func narrowed(e event.Event, lines []string) (broken []string) {
	if m, ok := e.(event.Message); ok && m.Full {
		return lines
	}
	switch e.(type) {
	case event.Note, event.Error, event.Explanation, event.Change, event.Subscribed, event.Unsubscribed, event.Disconnected, event.Trace, event.Message:
		for _, line := range lines {
			broken = append(broken, fittedUnder(line)...)
		}
		return broken
	}
	return lines
}
