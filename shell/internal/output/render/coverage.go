package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fatih/color"

	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/wording"
)

var coverageNouns = map[event.CoverageKind]string{
	event.CoverageOfBinding:    "binding",
	event.CoverageOfQueue:      "queue",
	event.CoverageOfDeadLetter: "dead-letter route",
	event.CoverageOfAlternate:  "alternate exchange",
}

func (s style) coverage(e event.Coverage) (lines []string) {
	heading := "not covered:"
	if !e.Exact {
		heading = "not seen, though other clients' messages may have passed through:"
	}
	namesVhosts := slices.ContainsFunc(e.Parts, func(p event.CoveragePart) bool { return p.Vhost != e.Parts[0].Vhost })
	for _, p := range e.Parts {
		if p.IsCovered() {
			continue
		}
		if lines == nil {
			lines = append(lines, s.paint(color.FgYellow, heading))
		}
		lines = append(lines, "  "+Safe(coveragePart(p)+wording.If(namesVhosts, ", in vhost %s", p.Vhost)))
		if advice := wording.If(p.Step != "", "try: %s", p.Step) + p.Hint; advice != "" {
			lines = append(lines, "    "+s.paint(color.Faint, Safe(advice)))
		}
	}
	lines = append(lines, "coverage: "+coverageTotals(e))
	for _, gap := range e.Gaps {
		lines = append(lines, "  "+Safe(gap))
	}
	return lines
}

func coveragePart(p event.CoveragePart) string {
	noun := coverageNouns[p.Kind]
	switch {
	case p.Binding != nil:
		return noun + " " + Arrow(*p.Binding)
	case p.To != nil:
		return fmt.Sprintf("%s %s → %s", noun, p.Name, name(*p.To))
	}
	return noun + " " + p.Name
}

func coverageTotals(e event.Coverage) string {
	all, covered := map[event.CoverageKind]int{}, map[event.CoverageKind]int{}
	for _, p := range e.Parts {
		all[p.Kind]++
		if p.IsCovered() {
			covered[p.Kind]++
		}
	}
	var totals []string
	for _, kind := range event.CoverageKinds {
		if all[kind] > 0 {
			totals = append(totals, fmt.Sprintf("%d of %s", covered[kind], wording.Count(all[kind], coverageNouns[kind])))
		}
	}
	switch {
	case totals != nil:
		return wording.If(!e.Exact, "at least ") + strings.Join(totals, ", ")
	case e.Gaps != nil:
		return "unknown"
	}
	return "there is no shared queue, binding or alternate exchange to cover"
}
