package editor

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/fatih/color"
)

// Continuation stands before each line of an entry but the first.
const Continuation = "... "

// narrowest is the width for which a picture is drawn, however narrow the window. It holds a tab.
const narrowest = len(tab)

// Picture is the prompt, the text, and what stands below them. It is no taller than its window.
type Picture struct {
	Rows []Row
	// Row and Column are the cursor's.
	Row, Column int
	// Columns is the width of the window.
	Columns int
}

// RowsAboveCursor is Row once the terminal has reflowed the picture for another width.
func (p Picture) RowsAboveCursor(columns int) (count int) {
	if columns >= p.Columns {
		return p.Row
	}
	for i, row := range p.Rows[:p.Row+1] {
		rest := row.Plain
		if i == p.Row { // The cursor stays with the character that it is on.
			rest = rest[:buffer{rest, fitting(rest, p.Column)}.right()]
		} else {
			count++
		}
		for n := fitting(rest, columns); n > 0 && n < len(rest); n = fitting(rest, columns) {
			rest = rest[n:]
			count++
		}
	}
	return count
}

// stretch is the part of the text that one row shows.
type stretch struct {
	start, end int
	// lead stands before it: the continuation, or nothing.
	lead string
}

// layOut cuts a text into rows. A line that fills its last row gets one more, for the cursor to stand on.
// The prompt, which may be a long question, is cut between its words.
func layOut(text string, promptEnd, columns int) []stretch {
	rows := make([]stretch, 0, strings.Count(text, "\n")+1)
	start, lead := 0, ""
	for line := range strings.SplitSeq(text, "\n") {
		for {
			room := columns - len(lead)
			n := fitting(line, room)
			if space := strings.LastIndexByte(line[:n], ' '); start+n < promptEnd && space > 0 {
				n = space + 1
			}
			rows = append(rows, stretch{start, start + n, lead})
			if n == len(line) && widthOf(line) < room {
				break
			}
			start, line, lead = start+n, line[n:], ""
		}
		start, lead = start+len(line)+1, Continuation
	}
	return rows
}

// shown returns the prompt and the text as one, with the cursor's offset and their styles, of which the first is the prompt's.
func (e *Editor) shown() (buffer, []Span) {
	lead := e.prompt
	if e.search != nil {
		lead = e.search.prompt()
	}
	spans := []Span{{0, len(lead), color.FgCyan}}
	if e.Hidden {
		return atEndOf(lead), spans
	}
	if e.Look != nil && e.looked != e.text {
		e.look, e.looked = e.Look(e.text), e.text
	}
	own := e.look.Spans
	if e.mistake != nil {
		own = withMark(own, e.at(min(e.mistake.Offset, len(e.text))))
	}
	spans = slices.Grow(spans, len(own))
	for _, s := range own {
		spans = append(spans, Span{len(lead) + s.Start, len(lead) + s.End, s.Style})
	}
	return buffer{lead + e.text, len(lead) + e.cursor}, spans
}

// withMark underlines a line from a place on.
func withMark(spans []Span, place buffer) []Span {
	mark := Span{place.cursor, place.lineEnd(), color.Underline}
	apart := slices.DeleteFunc(slices.Clone(spans), func(s Span) bool { return s.End > mark.Start && s.Start < mark.End })
	return slices.Insert(apart, sort.Search(len(apart), func(i int) bool { return apart[i].Start >= mark.Start }), mark)
}

// Picture draws the entry for a window. Of a text that is taller, it draws the part around the cursor.
func (e *Editor) Picture(columns, height int) Picture {
	c := canvas{max(columns, narrowest), e.Colour}
	whole, spans := e.shown()
	rows := layOut(whole.text, spans[0].End, c.columns)
	current := sort.Search(len(rows), func(i int) bool { return rows[i].start > whole.cursor }) - 1

	// One row is left for the latest arrival.
	room := max(1, height-1)
	below := e.below(c, room/2)
	if len(rows)+len(below) > room && len(below) < room/2 {
		line, lines := strings.Count(e.before(), "\n")+1, strings.Count(e.text, "\n")+1
		below = slices.Insert(below, 0, c.faint(fmt.Sprintf("line %d of %d", line, lines)))
	}
	room -= len(below)
	e.top = max(0, min(e.top, current, len(rows)-room), current-room+1)

	p := Picture{Row: current - e.top, Columns: c.columns}
	p.Column = len(rows[current].lead) + widthOf(whole.text[rows[current].start:whole.cursor])
	for _, r := range rows[e.top:min(len(rows), e.top+room)] {
		p.Rows = append(p.Rows, c.lead(r.lead).and(c.draw(whole.text, r.start, r.end, spans)))
	}
	if rest := e.suggestion(); rest != "" {
		line, _, hasMore := strings.Cut(rest, "\n")
		if hasMore {
			line += " …"
		}
		p.Rows[p.Row] = p.Rows[p.Row].and(canvas{c.columns - p.Column, c.colour}.faint(line))
	}
	p.Rows = append(p.Rows, below...)
	return p
}

func (c canvas) lead(text string) Row { return c.draw(text, 0, len(text), all(color.FgCyan)) }

// below returns the rows under the text.
func (e *Editor) below(c canvas, height int) (rows []Row) {
	switch {
	case height == 0:
		return nil
	case e.menu != nil:
		return e.menu.rows(c, height)
	case e.notice != "":
		return c.paragraph(e.notice, color.FgRed, height)
	case e.mistake != nil:
		line := strings.Count(e.text[:min(e.mistake.Offset, len(e.text))], "\n") + 1
		return c.paragraph(fmt.Sprintf("line %d: %s", line, e.mistake.Text), color.FgRed, height)
	}
	for _, line := range []string{e.preview, e.look.Cue} {
		if line != "" && len(rows) < height {
			rows = append(rows, c.faint(line))
		}
	}
	return rows
}

// Echo returns the entry's lines as they stay on the screen once it has ended. The terminal wraps them.
func (e *Editor) Echo() (lines []string) {
	e.search, e.mistake = nil, nil
	c := canvas{colour: e.Colour}
	whole, spans := e.shown()
	start, lead := 0, ""
	for line := range strings.SplitSeq(whole.text, "\n") {
		lines = append(lines, c.lead(lead).and(c.draw(whole.text, start, start+len(line), spans)).Styled)
		start, lead = start+len(line)+1, Continuation
	}
	return lines
}
