package render

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/fatih/color"
	"github.com/mattn/go-runewidth"

	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/wording"
)

const (
	gridLegend = "✓ finished  ○ begun  » skipped a task  * saw an answer  · not begun"
	// markWidth has room for a sign, a star and a space.
	markWidth = 3
	// longestBar is the bar of an answer that everyone has given.
	longestBar = 20
)

var lessonSigns = map[event.LessonState]string{event.NotBegun: "·", event.Begun: "○", event.Skipped: "»", event.Finished: "✓"}

var lessonColours = map[event.LessonState]color.Attribute{event.NotBegun: color.Faint, event.Skipped: color.FgYellow, event.Finished: color.FgGreen}

// classGrid has a row for each student and a column for each lesson. It is empty for any other listing.
// Lessons that do not fit the window go in a further grid.
func (s style) classGrid(rows []event.Event) (lines []string) {
	var students []event.Student
	margin := len("STUDENT")
	for _, row := range rows {
		if student, ok := row.(event.Student); ok && len(student.Lessons) > 0 {
			students = append(students, student)
			margin = max(margin, runewidth.StringWidth(Safe(student.Name)))
		}
	}
	if students == nil {
		return nil
	}
	margin += columnGap
	lessons := students[0].Lessons
	across := len(lessons)
	if width := s.width(); width > 0 {
		across = max(1, (width-1-margin-len(event.Enrolled))/markWidth)
	}
	for first := 0; first < len(lessons); first += across {
		last := min(first+across, len(lessons))
		heading := runewidth.FillRight("STUDENT", margin)
		for _, l := range lessons[first:last] {
			heading += runewidth.FillRight(l.Heading, markWidth)
		}
		lines = append(lines, "", s.paint(color.Bold, heading+"NOW"))
		for _, student := range students {
			lines = append(lines, runewidth.FillRight(Safe(student.Name), margin)+s.marks(student.Lessons[first:last])+string(student.Presence))
		}
	}
	lines = append(lines, s.paint(color.Faint, gridLegend))
	for _, l := range lessons {
		if l.Heading >= "a" {
			lines = append(lines, s.paint(color.Faint, l.Heading+" is "+Safe(l.Title)))
		}
	}
	return append(lines, "")
}

func (s style) marks(lessons []event.LessonMark) string {
	var text strings.Builder
	for _, l := range lessons {
		star := " "
		if l.SawAnswer && l.State != event.Skipped {
			star = "*"
		}
		text.WriteString(s.paint(lessonColours[l.State], lessonSigns[l.State]+star) + " ")
	}
	return text.String()
}

func (s style) prediction(p event.Prediction) []string {
	text := []string{"For the whole class: " + p.Question}
	if p.Stage == event.Asked {
		for _, binding := range p.Bindings {
			text = append(text, "  "+binding)
		}
	}
	for i := range text {
		text[i] = Safe(text[i])
	}
	lines := s.narration(event.Narration{Lines: text})
	lines = append(lines, fmt.Sprintf("%d of %d answered%s", p.Answered, p.Students,
		wording.If(p.Own != "" && p.Stage != event.Played, "; you said %s", Safe(p.Own))))
	var grid [][]string
	for _, share := range p.Spread {
		length := math.Ceil(longestBar * float64(share.Students) / float64(max(p.Answered, 1)))
		bar := strings.Repeat("█", int(min(max(length, 0), longestBar)))
		grid = append(grid, []string{wording.If(share.Answer == p.Right, "✓"), Safe(share.Answer), fmt.Sprint(share.Students, " ", bar)})
	}
	if grid != nil {
		lines = slices.Concat(lines, Columns(grid))
	}
	if p.Right != "" {
		lines = append(lines, "the answer is "+Safe(p.Right)+wording.If(p.Changed, ", but the bindings have changed since the question was put"))
	}
	return lines
}
