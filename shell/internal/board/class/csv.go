package class

import (
	"bytes"
	"encoding/csv"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/text/secret"
)

// CSV returns the class as a table for a spreadsheet, with a row for each student and a column for each lesson.
func (r *Roster) CSV(secrets *secret.Masker) []byte {
	students := secret.Without(secrets, r.Students())
	heading := []string{"name", "presence", "lesson", "task", "stuck_seconds", "hints", "last_failure"}
	if len(students) > 0 {
		for _, m := range students[0].Lessons {
			heading = append(heading, m.Heading+" "+m.Title)
		}
	}
	rows := [][]string{heading}
	for _, s := range students {
		row := []string{s.Name, string(s.Presence), s.Lesson, s.Task, strconv.Itoa(s.Stuck), strconv.Itoa(s.Hints), s.Failure}
		for _, m := range s.Lessons {
			row = append(row, markInWords(m))
		}
		rows = append(rows, row)
	}
	for _, row := range rows {
		for i := range row {
			row[i] = asText(row[i])
		}
	}
	text := bytes.NewBufferString("\ufeff") // Without a byte order mark, Excel does not take a CSV file for UTF-8.
	writer := csv.NewWriter(text)
	writer.UseCRLF = true
	_ = writer.WriteAll(rows) // A buffer takes everything.
	return text.Bytes()
}

func markInWords(m event.LessonMark) string {
	switch {
	case m.State == event.NotBegun:
		return ""
	case m.SawAnswer && m.State != event.Skipped:
		return string(m.State) + ", saw an answer"
	}
	return string(m.State)
}

// asText keeps a spreadsheet from taking a cell for a formula, by an apostrophe before the sign that would start one.
// A sign after a semicolon gets one too, since in many countries a spreadsheet splits cells there.
// Line ends and control characters are escaped as they are on a terminal.
func asText(cell string) string {
	var text strings.Builder
	startsCell := true
	for _, r := range render.Safe(cell) {
		if startsCell && strings.ContainsAny(norm.NFKC.String(string(r)), "=+-@") {
			text.WriteByte('\'')
		}
		text.WriteRune(r)
		startsCell = r == ';' || startsCell && (r == '"' || unicode.IsSpace(r) || unicode.Is(unicode.Cf, r))
	}
	return text.String()
}
