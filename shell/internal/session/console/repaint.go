package console

import (
	"slices"
	"strconv"
	"strings"

	"stompsh/shell/internal/session/console/editor"
)

// repaint returns the escape sequences that turn one picture into another of the same width. It writes only the rows that differ.
func repaint(was, now editor.Picture) string {
	isSame := slices.Equal(was.Rows, now.Rows)
	if isSame && was.Row == now.Row && was.Column == now.Column {
		return ""
	}
	var out strings.Builder
	row := was.Row
	goTo := func(to int) {
		// Unlike a move of the cursor, a line feed scrolls at the bottom of the window.
		out.WriteString(up(row-to) + "\r" + strings.Repeat("\n", max(0, to-row)))
		row = to
	}
	for i, r := range now.Rows {
		if i < len(was.Rows) && was.Rows[i] == r {
			continue
		}
		goTo(i)
		out.WriteString(r.Styled)
		if r.Width() < now.Columns { // After a full row, this would erase its last character.
			out.WriteString(eraseRight)
		}
	}
	if len(was.Rows) > len(now.Rows) {
		goTo(len(now.Rows))
		out.WriteString(eraseDown)
	}
	goTo(now.Row)
	out.WriteString(move(now.Column, "C"))
	if isSame || len(now.Rows) == 1 {
		return out.String()
	}
	return hideCursor + out.String() + showCursor
}

func up(rows int) string { return move(rows, "A") }

func move(cells int, direction string) string {
	if cells <= 0 {
		return ""
	}
	return "\x1b[" + strconv.Itoa(cells) + direction
}
