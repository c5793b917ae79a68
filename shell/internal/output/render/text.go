package render

import (
	"fmt"
	"strings"

	"github.com/fatih/color"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/wording"
)

// style decides whether text is coloured, and how wide a table may be.
type style struct {
	colour bool
	// columns is nil where there is no limit.
	columns func() int
	// fitsMessages cuts a message's line to the window.
	fitsMessages bool
	// uncut puts all of a message's text on its line.
	uncut bool
}

// width returns the window's width, or 0 where there is no limit.
func (s style) width() int {
	if s.columns == nil {
		return 0
	}
	return s.columns()
}

func (s style) paint(attribute color.Attribute, text string) string {
	if !s.colour || attribute == color.Reset || text == "" {
		return text
	}
	c := color.New(attribute)
	c.EnableColor() // the package's own guess looks only at standard output
	return c.Sprint(text)
}

// lines returns an event as text. Everything that a user or a broker wrote goes through Safe.
func (s style) lines(e event.Event) []string {
	switch e := e.(type) {
	case event.Step:
		return s.step(e)
	case event.Error:
		return s.failure(e)
	case event.Note:
		return detailed(s.paint(color.FgYellow, "note: ")+Safe(e.Text), e.Details)
	case event.Effect:
		return s.effect(e)
	case event.Passed:
		return []string{s.paint(color.FgGreen, "ok: ") + Safe(e.Text)}
	case event.Response:
		return response(e)
	case event.Ran:
		return ran(e)
	case event.Started:
		return []string{"started " + Safe(e.Program)}
	case event.Echo:
		return []string{safeLines(e.Text)}
	case event.HistoryEntry:
		return []string{safeLines(e.Text)}
	case event.Help:
		return []string{safeLines(strings.TrimRight(e.Text, "\n"))}
	case event.Document:
		return []string{safeLines(strings.TrimRight(e.Text, "\n"))}
	case event.Verdict:
		return s.verdict(e)
	case event.Listed:
		return []string{testName(e.File, e.Test)}
	case event.Coverage:
		return s.coverage(e)
	case event.Summary:
		return summary(e)
	case event.Explanation:
		return s.explanation(e)
	case event.Clearance:
		return clearance(e)
	case event.Reach:
		return s.reach(e)
	case event.Graph:
		return s.graph(e)
	case event.Prediction:
		return s.prediction(e)
	case event.Narration:
		return s.narration(e)
	case event.Feedback:
		return s.feedback(e)
	case event.Cue:
		return []string{s.paint(color.Faint, Wrap("("+Safe(e.Text)+")", ""))}
	case event.Trace:
		return []string{s.paint(color.Faint, trace(e))}
	case event.Frame:
		return []string{s.frame(e)}
	case event.Finding:
		return []string{s.finding(e)}
	case event.Status:
		return s.status(e)
	case event.Diagnosis:
		return s.diagnosis(e)
	case event.Difference:
		return []string{s.difference(e)}
	case event.Watched:
		return s.watched(e)
	case event.Message:
		return s.message(e)
	case event.Part:
		return s.part(e)
	case event.Comparison:
		return s.comparison(e)
	case event.Listing:
		return append(s.listing(e), s.classGrid(e.Rows)...)
	case event.QueueDetail:
		return s.queueDetail(e)
	}
	return []string{Safe(sentence(e))}
}

func (s style) step(e event.Step) (lines []string) {
	prompt := Safe(e.Prompt)
	for line := range strings.SplitSeq(safeLines(e.Text), "\n") {
		lines = append(lines, strings.TrimRight(s.paint(color.FgCyan, prompt)+line, " "))
		prompt = "... "
	}
	return lines
}

func (s style) failure(e event.Error) []string {
	label := s.paint(color.FgRed, "error: ")
	if e.Expected {
		label = s.paint(color.FgYellow, "refused: ")
	}
	if e.File != "" && !e.Expected {
		label = fmt.Sprintf("%s:%d: %s", Safe(e.File), e.Line, label)
	}
	return detailed(label+Safe(e.Text), e.Details)
}

func testName(file, test string) string { return Safe(file + wording.If(test != "", ": %s", test)) }

func (s style) verdict(e event.Verdict) []string {
	var label string
	tail := wording.If(e.Outcome != "checked", " (%.2fs)", e.Seconds)
	switch {
	case e.Outcome == "not run":
		label, tail = s.paint(color.FgYellow, "--  "), " (not run)"
	case e.Status != 0 && e.Outcome == "different":
		label = s.paint(color.FgRed, "DIFF")
	case e.Status != 0:
		label = s.paint(color.FgRed, "FAIL")
	case e.Outcome == "skipped":
		label, tail = s.paint(color.FgYellow, "skip"), ": "+Safe(e.Skipped)
	case e.Outcome == "same":
		label = s.paint(color.FgGreen, "same")
	case e.Outcome == "passed", e.Outcome == "checked":
		label = s.paint(color.FgGreen, "ok  ")
	}
	lines := []string{label + "  " + testName(e.File, e.Test) + tail}
	if e.Failure != nil {
		for _, line := range s.failure(*e.Failure) {
			lines = append(lines, "      "+line)
		}
	}
	for _, warning := range e.Warnings {
		lines = append(lines, "      "+s.paint(color.FgYellow, "warning: ")+Safe(warning))
	}
	for _, note := range e.Notes {
		lines = append(lines, "      "+s.lines(event.Note{Text: note})[0])
	}
	return lines
}

// summary puts the counts last, because programs read the last line.
func summary(e event.Summary) (lines []string) {
	if e.Broker != "" {
		lines = append(lines, "ran on "+Safe(e.Broker)+wording.If(e.Warnings > 0, ", with %s", wording.Count(e.Warnings, "warning")))
	}
	unit := "script"
	if e.HasTests {
		unit = "test"
	}
	if e.Skipped > 0 {
		lines = append(lines, wording.Count(e.Skipped, unit)+" skipped")
	}
	if e.NotRun > 0 {
		lines = append(lines, wording.Count(e.NotRun, unit)+" not run")
	}
	return append(lines, fmt.Sprintf("%d passed, %d failed", e.Passed, e.Failed))
}

func detailed(head string, details []string) []string {
	lines := []string{head}
	for _, detail := range details {
		lines = append(lines, "  "+Safe(detail))
	}
	return lines
}

func trace(e event.Trace) string {
	mark, separator := "    ", "="
	switch e.Layer {
	case event.FrameOut:
		mark, separator = "  → ", ":"
	case event.FrameIn:
		mark, separator = "  ← ", ":"
	case event.Engine:
		mark = "  * "
	case event.PerformativeOut:
		mark = "    → "
	case event.PerformativeIn:
		mark = "    ← "
	case event.AMQP:
	}
	if isMethod := strings.Contains(e.Name, "."); isMethod {
		separator = "="
	}
	words := []string{mark + wording.If(e.Outside, "%s ", e.Connection) + e.Name}
	for _, f := range e.Fields {
		words = append(words, f.Name+separator+name(broker.Text(f.Value)))
	}
	if len(e.Body) > 0 {
		words = append(words, "--", Preview(e.Body, 60))
	}
	return Safe(strings.Join(words, " "))
}

func clearance(e event.Clearance) []string {
	if e.Allowed {
		return []string{Safe(e.User) + " may publish it"}
	}
	return []string{Safe(e.User + " may not publish it: " + e.Permission), "  " + Safe(e.Refusal)}
}

func (s style) effect(e event.Effect) []string {
	var details []string
	for _, harm := range e.Harms {
		line := "it " + harm.Text
		if !harm.Allowed && !e.ReadOnly {
			line += "; that needs " + harm.Flag
		}
		details = append(details, line)
	}
	if e.ReadOnly {
		details = append(details, "it would be refused, since the broker is read-only")
	}
	return detailed(s.paint(color.FgYellow, "dry run: ")+"this would "+Safe(e.Does), details)
}
