package render

import (
	"slices"
	"strings"

	"github.com/fatih/color"
	"github.com/mattn/go-runewidth"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
)

// This file fits a table to a window. It leaves columns out, or prints records, and never cuts a value.

// columnGap is the space between two columns.
const columnGap = 2

// spareColumns returns the titles of the columns that a listing can do without, the least useful first.
// Those that name a row, or hold a pattern, are never among them.
func spareColumns(rows []event.Event) []string {
	switch rows[0].(type) {
	case event.Subscription:
		return spareOfSubscriptions(rows)
	case event.Queue:
		return []string{"FEATURES", "POLICY", "OUT/S", "IN/S", "TYPE", "UNACKED", "CONSUMERS"}
	case event.Exchange:
		return []string{"FEATURES"}
	case event.Consumer:
		return []string{"CONNECTION", "PREFETCH", "UNACKED"}
	case event.Connection:
		return []string{"BROKER", "PROTOCOL", "FROM", "USER", "VHOST"}
	case event.Client:
		return []string{"PROTOCOL"}
	case event.Vhost:
		return []string{"DEFAULT TYPE", "UNACKED"}
	case event.Policy:
		return []string{"PRIORITY", "APPLIES TO"}
	case event.Group:
		return []string{"OLDEST", "NEWEST", "SAMPLE"}
	case event.Student:
		return []string{"HINTS", "LAST FAILURE"}
	}
	return nil
}

// spareOfSubscriptions spares a column of names only if it tells nothing that the user would look for.
func spareOfSubscriptions(rows []event.Event) []string {
	spare := []string{"CONN", "PREFETCH", "KIND", "BINDINGS", "QUEUE", "ACK", "READY"}
	keep := func(title string) { spare = slices.DeleteFunc(spare, func(t string) bool { return t == title }) }
	first, _ := rows[0].(event.Subscription)
	for _, row := range rows {
		r, _ := row.(event.Subscription)
		if r.Connection != first.Connection {
			keep("CONN")
		}
		if r.Sharing != "private" && !strings.HasSuffix(r.Destination, r.Queue) {
			keep("QUEUE")
		}
		// A shared queue's bindings are its owner's. A private one's are the subscription's patterns.
		for _, b := range r.Bindings {
			if r.Sharing == "private" && (len(b.Arguments) > 0 || !strings.HasSuffix(r.Destination, "/"+b.Key)) {
				keep("BINDINGS")
			}
		}
	}
	return spare
}

// queueStates returns a column that stands in for FEATURES, so that a queue that is down never looks well. It is nil if all are running.
func queueStates(rows []event.Event) []string {
	states := []string{"STATE"}
	needed := false
	for _, row := range rows {
		q, _ := row.(event.Queue)
		states = append(states, Safe(string(q.State)))
		needed = needed || q.State != broker.Running && q.State != ""
	}
	if !needed {
		return nil
	}
	return states
}

// table is a grid, whose first row holds the titles, and the way that it is laid out.
type table struct {
	grid   [][]string
	widths []int
	hidden map[string]bool
}

func newTable(grid [][]string) table {
	t := table{grid: grid, widths: make([]int, len(grid[0])), hidden: map[string]bool{}}
	for _, row := range grid {
		for i, text := range row {
			t.widths[i] = max(t.widths[i], runewidth.StringWidth(text))
		}
	}
	return t
}

func (t table) width() int {
	total := -columnGap
	for i, title := range t.grid[0] {
		if !t.hidden[title] {
			total += t.widths[i] + columnGap
		}
	}
	return total
}

// narrowTo hides as few of the spare columns as it can, and reports whether the table then fits.
func (t table) narrowTo(width int, spare []string) bool {
	for _, title := range spare {
		t.hidden[title] = true
	}
	if excess := t.width() - width; excess > 0 && !t.setLongNamesApart(t.widths[0]-excess) {
		return false
	}
	for _, title := range slices.Backward(spare) {
		t.hidden[title] = false
		t.hidden[title] = t.width() > width
	}
	return true
}

// setLongNamesApart narrows the first column, if only a few of its names are longer than room. Each of those gets
// a line of its own, so that one long name does not turn a thousand rows into records.
func (t table) setLongNamesApart(room int) bool {
	const fewest = 4 // No more than one row in so many may be set apart.
	long, longestOther := 0, 0
	for _, row := range t.grid {
		if width := runewidth.StringWidth(row[0]); width > room {
			long++
		} else {
			longestOther = max(longestOther, width)
		}
	}
	if t.hidden[t.grid[0][0]] || runewidth.StringWidth(t.grid[0][0]) > room || long*fewest >= len(t.grid) {
		return false
	}
	t.widths[0] = longestOther
	return true
}

func (t table) lines() (lines []string) {
	for _, row := range t.grid {
		var line strings.Builder
		for i, text := range row {
			if t.hidden[t.grid[0][i]] {
				continue
			}
			if i == 0 && runewidth.StringWidth(text) > t.widths[0] {
				lines = append(lines, strings.TrimLeft(text, " "))
				text = ""
			}
			line.WriteString(runewidth.FillRight(text, t.widths[i]+columnGap))
		}
		lines = append(lines, strings.TrimRight(line.String(), " "))
	}
	return lines
}

// footnote says which columns are hidden, or returns "".
func (t table) footnote() string {
	titles := slices.DeleteFunc(slices.Clone(t.grid[0]), func(title string) bool { return !t.hidden[title] })
	if len(titles) == 0 {
		return ""
	}
	return "hidden: " + strings.Join(titles, ", ") + " (-o json shows all)"
}

// fitted returns a listing's grid in lines no wider than width, unless one value alone is.
func (s style) fitted(rows []event.Event, grid [][]string, width int) []string {
	t := newTable(grid)
	if states := queueStates(rows); states != nil && t.width() > width {
		withStates := make([][]string, len(grid))
		for n, row := range grid {
			withStates[n] = append(slices.Clip(row), states[n])
		}
		t = newTable(withStates)
	}
	if !t.narrowTo(width, spareColumns(rows)) || len(t.footnote()) > width {
		return s.records(grid, width)
	}
	lines := t.lines()
	lines[0] = s.paint(color.Bold, lines[0])
	if footnote := t.footnote(); footnote != "" {
		lines = append(lines, s.paint(color.Faint, footnote))
	}
	return lines
}

// records prints each row as lines of a title and its value. A value that does not fit beside its title goes below it.
func (s style) records(grid [][]string, width int) (lines []string) {
	margin := 0
	for _, title := range grid[0] {
		margin = max(margin, len(strings.TrimSpace(title))+columnGap)
	}
	for n, row := range grid[1:] {
		if n > 0 {
			lines = append(lines, "")
		}
		for i, text := range row {
			title, text := strings.TrimSpace(grid[0][i]), strings.TrimLeft(text, " ")
			spare := width - runewidth.StringWidth(text)
			switch {
			case text == "":
			case spare >= margin:
				lines = append(lines, s.paint(color.Bold, title)+strings.Repeat(" ", margin-len(title))+text)
			default:
				lines = append(lines, s.paint(color.Bold, title), strings.Repeat(" ", max(0, min(spare, columnGap)))+text)
			}
		}
	}
	return lines
}
