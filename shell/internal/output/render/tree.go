package render

import (
	"math"
	"strings"

	"github.com/fatih/color"
	"github.com/mattn/go-runewidth"
)

// span is a run of escaped text that is never broken across lines. The zero colour, color.Reset, means none.
type span struct {
	text   string
	colour color.Attribute
}

// branch is a row of a tree, and the rows under it.
type branch struct {
	// A row is made of spans, or else it is text that has been painted already and is never wrapped.
	spans               []span
	text                string
	dotted, highlighted bool
	children            []branch
}

// maxIndent caps indentation, in bytes. Without it, the output for a chain of exchanges would grow with the
// square of the chain's length.
const maxIndent = 200

// drawTree draws one tree, however wide it is.
func (s style) drawTree(root branch) []string { return s.drawTrees([]branch{root}, math.MaxInt) }

// drawTrees draws trees within a width. A row that is too long is wrapped between its spans.
func (s style) drawTrees(trees []branch, width int) (lines []string) {
	if len(trees) == 0 {
		return []string{"nothing to draw"}
	}
	// A row starts with indent and connector. The lines under it start with childIndent.
	var draw func(b branch, indent, connector, childIndent string)
	draw = func(b branch, indent, connector, childIndent string) {
		lines = append(lines, s.row(b, indent, connector, childIndent, width)...)
		for i, child := range b.children {
			last := i == len(b.children)-1
			guide := "│  "
			if len(childIndent) >= maxIndent {
				guide = ""
			} else if last {
				guide = "   "
			}
			draw(child, childIndent, child.connector(last), childIndent+guide)
		}
	}
	for _, tree := range trees {
		draw(tree, "", "", "")
	}
	return lines
}

// connector returns the line that joins a row to its parent. A highlighted row gets a heavy line, so that
// it stands out without colour too.
func (b branch) connector(last bool) string {
	middle, end := "├─ ", "└─ "
	if b.highlighted {
		middle, end = "┣▶ ", "┗▶ "
	} else if b.dotted {
		middle, end = "├┄ ", "└┄ "
	}
	if last {
		return end
	}
	return middle
}

func (s style) row(b branch, indent, connector, childIndent string, width int) (lines []string) {
	if b.spans == nil {
		return []string{indent + connector + b.text}
	}
	paint := func(p span) string {
		if b.highlighted {
			return s.paint(color.Bold, s.paint(color.FgGreen, p.text))
		}
		return s.paint(p.colour, p.text)
	}
	hanging := childIndent + "   "
	if len(b.children) > 0 {
		hanging = childIndent + "│  "
	}
	line := indent + paint(span{text: connector})
	used := runewidth.StringWidth(indent + connector)
	for i, p := range b.spans {
		if i > 0 && used+runewidth.StringWidth(p.text) > width {
			lines = append(lines, strings.TrimRight(line, " "))
			line = hanging
			used = runewidth.StringWidth(hanging)
		}
		// A name that is longer than a whole line goes on in the next. Only in a tree too deep for that is it cut.
		for runewidth.StringWidth(p.text) > width-used {
			if width-runewidth.StringWidth(hanging) < narrowestPiece {
				p.text = runewidth.Truncate(p.text, max(1, width-used), "…")
				break
			}
			piece := runewidth.Truncate(p.text, width-used, "")
			lines = append(lines, line+paint(span{piece, p.colour}))
			p.text = p.text[len(piece):]
			line = hanging
			used = runewidth.StringWidth(hanging)
		}
		line += paint(p) + " "
		used += runewidth.StringWidth(p.text) + 1
	}
	return append(lines, strings.TrimRight(line, " "))
}

// narrowestPiece is the least room in which a name is broken over lines.
const narrowestPiece = 4
