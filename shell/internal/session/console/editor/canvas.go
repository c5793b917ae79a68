package editor

import (
	"math"
	"sort"
	"strconv"
	"strings"

	"github.com/fatih/color"
)

// Row is one row of the screen, which it does not overflow.
type Row struct {
	// Styled has escape sequences, and Plain is the same without them.
	Styled, Plain string
}

// Width returns the cells that the row takes.
func (r Row) Width() int { return widthOf(r.Plain) }

func (r Row) and(more Row) Row { return Row{r.Styled + more.Styled, r.Plain + more.Plain} }

// canvas turns text into rows.
type canvas struct {
	columns int
	colour  bool
}

// draw returns the part of a text between two offsets, which holds no line break, in the styles of the text's spans.
func (c canvas) draw(text string, from, to int, spans []Span) Row {
	var styled, plain strings.Builder
	add := func(until int, style color.Attribute) {
		until = min(until, to)
		if until <= from {
			return
		}
		shown := visible(text[from:until])
		from = until
		plain.WriteString(shown)
		if isShown := style == color.ReverseVideo || style == color.Underline || c.colour && style != color.Reset; isShown {
			shown = "\x1b[" + strconv.Itoa(int(style)) + "m" + shown + "\x1b[0m"
		}
		styled.WriteString(shown)
	}
	first := sort.Search(len(spans), func(i int) bool { return spans[i].End > from })
	for _, s := range spans[first:] {
		if s.Start >= to {
			break
		}
		add(s.Start, color.Reset)
		add(s.End, s.Style)
	}
	add(to, color.Reset)
	return Row{styled.String(), plain.String()}
}

// visible returns a line as it is drawn.
func visible(line string) string {
	if isPlain(line) {
		return line
	}
	var shown strings.Builder
	for c := range characters(line) {
		shown.WriteString(c.shown)
	}
	return shown.String()
}

// cut returns as much of a line as fits in one row.
func (c canvas) cut(line string, spans ...Span) Row {
	if fitting(line, c.columns) == len(line) {
		return c.draw(line, 0, len(line), spans)
	}
	return c.draw(line, 0, fitting(line, c.columns-1), spans).and(c.draw("…", 0, len("…"), all(color.Faint)))
}

func all(style color.Attribute) []Span { return []Span{{0, math.MaxInt, style}} }

func (c canvas) faint(line string) Row { return c.cut(line, all(color.Faint)...) }

// paragraph breaks a sentence between words, into no more than some rows.
func (c canvas) paragraph(text string, style color.Attribute, height int) (rows []Row) {
	for text != "" && len(rows) < height {
		end := fitting(text, c.columns)
		if end == len(text) || len(rows) == height-1 {
			return append(rows, c.cut(text, all(style)...))
		}
		if space := strings.LastIndexByte(text[:end+1], ' '); space > 0 {
			end = space
		}
		rows = append(rows, c.draw(text, 0, end, all(style)))
		text = strings.TrimLeft(text[end:], " ")
	}
	return rows
}
