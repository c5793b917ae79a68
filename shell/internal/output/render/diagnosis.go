package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fatih/color"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/wording"
)

// attentionShown is how many queues fit on the one screen of status.
const attentionShown = 8

// Unrouted says how many messages have lately reached no queue, and where they were published.
func Unrouted(u broker.Unrouted) string {
	var exchanges []string
	for _, x := range u.Exchanges {
		exchanges = append(exchanges, cmp.Or(x, "the default exchange"))
	}
	return wording.Known(u.Count, "message") + " in the last minute reached no queue" + wording.If(exchanges != nil, ", from %s", wording.Fold(exchanges, 3))
}

// Rate returns a rate as a person would say it, or "?".
func Rate(rate *float64) string {
	if rate == nil {
		return "?"
	}
	return strings.TrimSuffix(strconv.FormatFloat(*rate, 'f', 1, 64), ".0")
}

func (s style) status(e event.Status) []string {
	lines := []string{s.paint(color.Bold, Safe(e.Product+" "+e.Version+wording.If(e.Cluster != "", ", cluster %s", e.Cluster)+", vhost "+e.Vhost))}
	for _, a := range e.Alarms {
		lines = append(lines, s.paint(color.FgRed, Safe(a.Resource+" alarm on "+a.Node+": every publisher is blocked")))
	}
	if e.Alarms != nil && len(e.Alarms) == 0 {
		lines = append(lines, "no alarms"+wording.If(!e.NodesSeen, " on the nodes that answer"))
	}
	if len(e.NodesDown) > 0 {
		lines = append(lines, s.paint(color.FgRed, "nodes down: "+Safe(wording.Fold(e.NodesDown, 4))))
	}
	if len(e.Blocked) > 0 {
		lines = append(lines, s.paint(color.FgRed, wording.Count(len(e.Blocked), "blocked connection")+": "+Safe(wording.Fold(e.Blocked, 3))))
	}
	if e.Unrouted.Count.Exceeds(0) {
		lines = append(lines, wrapLine(s.paint(color.FgRed, "unrouted: ")+Safe(Unrouted(e.Unrouted)), "    ")...)
	}
	lines = append(lines,
		fmt.Sprintf("%s, %s, %s", wording.Known(e.Connections, "connection"), wording.Count(e.Queues, "queue"), wording.Known(e.Consumers, "consumer")),
		fmt.Sprintf("%s ready, %s unacked; in %s/s, out %s/s", e.Ready, e.Unacked, Rate(e.In), Rate(e.Out))+
			wording.If(e.MaxAge > 0, "; some counts are up to %d s old", e.MaxAge), "")
	if e.AllWell {
		lines = append(lines, "no queue needs attention")
	}
	shown := e.Attention
	if !e.ShowAll {
		shown = shown[:min(len(shown), attentionShown)]
	}
	for _, d := range shown {
		lines = append(lines, wrapLine(s.headline(d), "    ")...)
	}
	if more := len(e.Attention) - len(shown); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more; status --all lists them", more))
	}
	if len(e.Attention) > 0 {
		lines = append(lines, s.paint(color.Faint, "why QUEUE gives the evidence"))
	}
	return append(lines, s.unseen(e.Unseen)...)
}

func (s style) headline(d event.Diagnosis) string {
	state := " is " + d.State
	if d.State == "unknown" {
		state = " cannot be judged"
	}
	return s.paint(color.Bold, Safe(d.Queue)) + state + ": " + Safe(d.Text)
}

func (s style) unseen(all []string) (lines []string) {
	for _, text := range all {
		lines = append(lines, wrapLine(s.paint(color.FgYellow, "not seen: ")+Safe(text), "    ")...)
	}
	return lines
}

func (s style) diagnosis(d event.Diagnosis) []string {
	var grid [][]string
	for _, e := range d.Evidence {
		grid = append(grid, []string{"  " + e.About, Safe(e.Text)})
	}
	return slices.Concat([]string{s.headline(d)}, Columns(grid), s.unseen(d.Unseen))
}

func linted(e event.Linted) string {
	return fmt.Sprintf("%s: %s, %s%s", e.Subject, wording.Count(e.Errors, "error"), wording.Count(e.Warnings, "warning"),
		wording.If(e.Ignored > 0, ", %v ignored", e.Ignored))
}

func (s style) difference(d event.Difference) string {
	mark, colour := "~ ", color.FgYellow
	switch d.Change {
	case "added":
		mark, colour = "+ ", color.FgGreen
	case "removed":
		mark, colour = "- ", color.FgRed
	}
	line := clauses(mark+string(d.Kind)+" "+d.Name+inVhost(d.Vhost), d.Details...)
	return s.paint(colour, Safe(line)) + wording.If(d.NeedsDelete, "%s", s.paint(color.Bold, " (the "+string(d.Kind)+" must be deleted first)"))
}

func inVhost(vhost string) string { return wording.If(vhost != "", " in vhost %s", vhost) }

func routeChange(r event.RouteChange) string {
	verb := " no longer reaches "
	if r.Reaches {
		verb = " now reaches "
	}
	key := name(r.Key) + wording.If(len(r.Headers) > 0, " with %s", Arguments(r.Headers))
	return "routing: " + key + verb + r.Queue + ", from exchange " + r.Exchange + inVhost(r.Vhost)
}
