package render

import (
	"strings"

	"github.com/fatih/color"
	"github.com/mattn/go-runewidth"
)

// piece is safe text that is not broken across lines. Its colour may be color.Reset, for none.
type piece struct {
	text   string
	colour color.Attribute
}

// forest draws trees within a width, wrapping each row between its pieces.
func (s style) forest(trees []branch, width int) (lines []string) {
	if len(trees) == 0 {
		return []string{"nothing to draw"}
	}
	var draw func(b branch, stem, twig, below string)
	draw = func(b branch, stem, twig, below string) {
		lines = append(lines, s.row(b, stem, twig, below, width)...)
		for i, child := range b.children {
			last, next := i == len(b.children)-1, "│  "
			if last {
				next = "   "
			}
			draw(child, below, child.twig(last), below+next)
		}
	}
	for _, tree := range trees {
		draw(tree, "", "", "")
	}
	return lines
}

// twig is heavy where a row is lit, so that it shows without colour too.
func (b branch) twig(last bool) string {
	twigs := [2]string{"├─ ", "└─ "}
	if b.lit {
		twigs = [2]string{"┣▶ ", "┗▶ "}
	} else if b.dotted {
		twigs = [2]string{"├┄ ", "└┄ "}
	}
	if last {
		return twigs[1]
	}
	return twigs[0]
}

func (s style) row(b branch, stem, twig, below string, width int) (lines []string) {
	paint := func(p piece) string {
		if b.lit {
			return s.paint(color.Bold, s.paint(color.FgGreen, p.text))
		}
		return s.paint(p.colour, p.text)
	}
	hanging := below + "   "
	if len(b.children) > 0 {
		hanging = below + "│  "
	}
	line, used := stem+paint(piece{text: twig}), runewidth.StringWidth(stem+twig)
	for i, p := range b.pieces {
		if i > 0 && used+runewidth.StringWidth(p.text) > width {
			lines, line, used = append(lines, strings.TrimRight(line, " ")), hanging, runewidth.StringWidth(hanging)
		}
		p.text = shorten(p.text, width-used)
		line, used = line+paint(p)+" ", used+runewidth.StringWidth(p.text)+1
	}
	return append(lines, strings.TrimRight(line, " "))
}

// shorten takes out the middle, since generated names differ at the end.
func shorten(text string, width int) string {
	excess := runewidth.StringWidth(text) - width
	if excess <= 0 || width < 1 {
		return text
	}
	head := runewidth.Truncate(text, (width-1)/2, "")
	return head + "…" + runewidth.TruncateLeft(text, runewidth.StringWidth(head)+excess+1, "")
}
