package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/fatih/color"
	"github.com/mattn/go-runewidth"

	"stompsh/shell/internal/output/event"
)

// cell is one value of a row, under its column's title.
type cell struct{ title, text string }

func (s style) listing(l event.Listing) []string {
	if len(l.Rows) == 0 && l.Partial {
		return []string{"none that can be seen"}
	}
	if len(l.Rows) == 0 && l.Filtered {
		return []string{"no " + l.Of + " match"}
	}
	if len(l.Rows) == 0 {
		return []string{"no " + l.Of}
	}
	grid := make([][]string, len(l.Rows)+1)
	for i, row := range l.Rows {
		for _, c := range cells(row) {
			grid[i+1] = append(grid[i+1], Safe(c.text))
			if i == 0 {
				grid[0] = append(grid[0], c.title)
			}
		}
	}
	grid = withoutIdleColumns(grid)
	if width := s.width(); width > 0 {
		return s.fitted(l.Rows, grid, width-1) // Some terminals start a new line as soon as the last column is written.
	}
	lines := Columns(grid)
	lines[0] = s.paint(color.Bold, lines[0])
	return lines
}

// occasionalColumns are shown only if some row has a value in them.
var occasionalColumns = []string{"IN/S", "OUT/S", "POLICY", "STATE"}

func withoutIdleColumns(grid [][]string) [][]string {
	for i, title := range slices.Backward(grid[0]) {
		hasValue := func(row []string) bool { return !slices.Contains([]string{"", "0", "?"}, row[i]) }
		if !slices.Contains(occasionalColumns, title) || slices.ContainsFunc(grid[1:], hasValue) {
			continue
		}
		for n := range grid {
			grid[n] = slices.Delete(grid[n], i, i+1)
		}
	}
	return grid
}

// SortRows orders a listing's rows by a column, whose title may be cut short: numbers from the largest, and text from A.
func SortRows(rows []event.Event, column string) error {
	if len(rows) == 0 {
		return nil
	}
	var titles []string
	for _, c := range cells(rows[0]) {
		titles = append(titles, strings.ToLower(strings.TrimSpace(c.title)))
	}
	at := slices.IndexFunc(titles, func(title string) bool { return strings.HasPrefix(title, strings.ToLower(column)) })
	if column == "name" && at < 0 {
		at = 0
	}
	if at < 0 {
		return fmt.Errorf("there is no column %q; there are: %s", column, strings.Join(titles, ", "))
	}
	type keyed struct {
		row    event.Event
		text   string
		number float64
	}
	all := make([]keyed, len(rows))
	for i, row := range rows {
		all[i] = keyed{row: row, text: strings.TrimLeft(cells(row)[at].text, "* "), number: math.Inf(-1)}
		// ParseFloat also reads names such as inf and nan.
		number, err := strconv.ParseFloat(all[i].text, 64)
		if err == nil && !math.IsInf(number, 0) && !math.IsNaN(number) {
			all[i].number = number
		}
	}
	slices.SortStableFunc(all, func(a, b keyed) int {
		return cmp.Or(cmp.Compare(b.number, a.number), cmp.Compare(a.text, b.text))
	})
	for i := range all {
		rows[i] = all[i].row
	}
	return nil
}

// maxPadding stops one long value from widening every row.
const maxPadding = 64

// Columns aligns rows of equal length by their width on screen.
func Columns(grid [][]string) []string {
	var widths []int
	for _, row := range grid {
		for i, text := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], min(maxPadding, runewidth.StringWidth(text)))
		}
	}
	lines := make([]string, len(grid))
	for n, row := range grid {
		var line strings.Builder
		for i, text := range row {
			line.WriteString(runewidth.FillRight(text, widths[i]) + "  ")
		}
		lines[n] = strings.TrimRight(line.String(), " ")
	}
	return lines
}
