package render

import (
	"strings"

	"github.com/fatih/color"

	"stompsh/shell/internal/output/event"
)

func (s style) narration(e event.Narration) (lines []string) {
	if e.Title != "" {
		return []string{"", s.paint(color.Bold, "━━ "+Safe(e.Title)+" ━━")}
	}
	const bar = "┃"
	for _, line := range e.Lines {
		for _, part := range wrapLine(bar+" "+safeLines(line), bar+" ") {
			lines = append(lines, s.paint(color.FgBlue, bar)+strings.TrimPrefix(part, bar))
		}
	}
	for len(lines) > 0 && lines[0] == s.paint(color.FgBlue, bar) {
		lines = lines[1:]
	}
	return lines
}

func (s style) feedback(e event.Feedback) []string {
	colour, mark := color.FgRed, "✗ "
	if e.Right {
		colour, mark = color.FgGreen, "✓ "
	}
	var lines []string
	for _, line := range wrapIndented(mark + Safe(e.Text)) {
		lines = append(lines, s.paint(colour, line))
	}
	for _, detail := range e.Details {
		lines = append(lines, wrapIndented("  "+Safe(detail))...)
	}
	return lines
}
