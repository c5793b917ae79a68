package render

import (
	"bufio"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/fatih/color"
	"github.com/mattn/go-runewidth"

	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/wording"
)

// emitGroup prints an event that holds others, and reports whether e is one.
func (p *Printer) emitGroup(e event.Event) bool {
	switch e := e.(type) {
	case event.Recalled:
		p.emitRecalled(e)
	case event.Paged:
		p.emitPaged(e)
	default:
		return false
	}
	return true
}

// emitRecalled leaves nothing out of what a program reads.
func (p *Printer) emitRecalled(e event.Recalled) {
	earlier := 0
	if p.terminal && p.format != JSON && p.format != Raw && e.Screenful > 0 {
		earlier = max(0, len(e.Messages)-e.Screenful)
	}
	for _, m := range e.Messages[earlier:] {
		p.Emit(m)
	}
	if earlier > 0 {
		p.Emit(event.Note{Text: wording.Count(earlier, "earlier message") + " not shown; add --all"})
	}
}

func (p *Printer) emitPaged(e event.Paged) {
	var text strings.Builder
	screen := p.results
	if p.terminal {
		_ = screen.Flush() // The next Flush reports a failure.
		p.results = bufio.NewWriter(&text)
	}
	for _, each := range e.Events {
		p.Emit(each)
	}
	if p.terminal {
		_ = p.results.Flush() // A builder takes everything.
		p.results = screen
		e.Page(text.String())
	}
}

// part prints a string as its text, as jq -r does, and any other value as JSON.
func (s style) part(e event.Part) []string {
	if strings.HasPrefix(string(e.Value), `"`) {
		return []string{safeLines(string(partText(json.RawMessage(e.Value))))}
	}
	return s.wholeBody([]byte(e.Value))
}

func (s style) comparison(e event.Comparison) []string {
	first, second := fmt.Sprint("#", e.First), "the copy"
	if e.Second > 0 {
		second = fmt.Sprint("#", e.Second)
	}
	if len(e.Fields) == 0 {
		return []string{fmt.Sprintf("%s and %s have the same headers and body%s", first, second,
			wording.If(!e.SameBytes, ", though its bytes differ"))}
	}
	lines := []string{s.paint(color.Bold, first+" → "+second)}
	fields := e.Fields
	if e.Brief {
		fields = fields[:min(len(fields), briefFields)]
	}
	for _, f := range fields {
		field := Safe(f.Field) + wording.If(f.Aspect != "", " (%s)", f.Aspect) + ": "
		was, now := Safe(string(f.First)), Safe(string(f.Second))
		if e.Brief {
			was, now = runewidth.Truncate(was, briefValue, "…"), runewidth.Truncate(now, briefValue, "…")
		}
		switch {
		case was == "":
			lines = append(lines, s.paint(color.FgGreen, "+ "+field+now))
		case now == "":
			lines = append(lines, s.paint(color.FgRed, "- "+field+was))
		default:
			lines = append(lines, s.paint(color.FgYellow, "~ "+field+was+" → "+now))
		}
	}
	if more := len(e.Fields) - len(fields); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return lines
}

// A brief comparison has at most this many fields, and this many columns for a value.
const briefFields, briefValue = 8, 40
