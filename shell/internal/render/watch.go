package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fatih/color"
	"github.com/mattn/go-runewidth"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/event"
)

// Window is the screen that a scene is drawn on.
type Window struct {
	Columns, Rows int
	// Top is the first of the graph's lines to show.
	Top    int
	Colour bool
}

// litPath is a broker.Journey, indexed. The zero value lights nothing.
type litPath struct {
	bindings, exchanges, detours, directly map[string]bool
	diedIn                                 string
}

func pathOf(j *broker.Journey) (p litPath) {
	if j == nil {
		return p
	}
	p = litPath{map[string]bool{}, map[string]bool{j.Message.Exchange: true}, map[string]bool{}, map[string]bool{}, j.DiedIn}
	for _, b := range j.Bindings {
		p.bindings[b.ID()], p.exchanges[b.Source] = true, true
	}
	for _, name := range j.Detours {
		p.detours[name] = true
	}
	for _, name := range j.Queues {
		p.directly[name] = j.Message.Exchange == ""
	}
	return p
}

func (p litPath) takes(b broker.Binding) bool {
	if b.Source == "" {
		return p.directly[b.Destination]
	}
	return p.exchanges[b.Source] && p.bindings[b.ID()]
}

// Watch returns a line for each of the window's rows, and its Top brought within range.
func Watch(scene event.Scene, w Window) (screen []string, top int) {
	s := style{w.Colour}
	fit := func(colour color.Attribute, text string) string {
		return s.paint(colour, runewidth.Truncate(Safe(text), w.Columns, "…"))
	}
	// Bars share a scale, which moves in steps so that they do not jitter.
	scale := barWidth
	for _, q := range scene.Queues {
		for scale < q.Ready.N+q.Unacked.N {
			scale *= 10
		}
	}
	graph := s.forest(unfold(scene.Graph, pathOf(scene.Latest), func(q event.GraphQueue) []piece { return gauges(q, scale, scene.Rates) }), w.Columns)
	head := []string{fit(color.Bold, scene.Title+when(len(scene.Clients) > 0, "; "+Count(len(scene.Clients), "client")+": "+Fold(scene.Clients, 8))), ""}
	const footLines = 2
	room := max(1, w.Rows-len(head)-footLines)
	top = max(0, min(w.Top, len(graph)-room))
	shown := graph[top:min(len(graph), top+room)]
	keys := fmt.Sprintf("q leaves   █ ready  ▒ unacked  (full bar: %d)", scale) +
		when(len(shown) < len(graph), fmt.Sprintf("   ↑↓ lines %d-%d of %d", top+1, top+len(shown), len(graph)))
	status := fit(color.FgYellow, scene.Remark)
	if scene.Remark == "" && scene.Latest != nil {
		status = fit(color.FgGreen, journey(scene.Latest))
	}
	screen = slices.Concat(head, shown, make([]string, room-len(shown)), []string{status, fit(color.Faint, keys)})
	return screen[:min(len(screen), w.Rows)], top
}

const barWidth = 10

func gauges(q event.GraphQueue, scale int, rates map[string]broker.Rate) []piece {
	cells := func(n int) int { return (n*barWidth + scale - 1) / scale }
	unacked := min(cells(q.Unacked.N), barWidth-min(1, q.Ready.N))
	ready := min(cells(q.Ready.N), barWidth-unacked)
	bar := strings.Repeat("█", ready) + strings.Repeat("▒", unacked) + strings.Repeat("·", barWidth-ready-unacked)
	pieces := []piece{{bar + " " + q.Ready.String() + when(q.Unacked.N > 0, "+"+q.Unacked.String()), color.FgYellow}}
	if r := rates[q.Name]; r != (broker.Rate{}) {
		number := func(rate float64) string { return strings.TrimSuffix(strconv.FormatFloat(rate, 'f', 1, 64), ".0") }
		pieces = append(pieces, piece{text: fmt.Sprintf("in %s/s out %s/s", number(r.In), number(r.Out))})
	}
	return pieces
}

func journey(j *broker.Journey) string {
	m, from := j.Message, name(j.Message.Exchange)+" "+name(j.Message.RoutingKey)
	if j.DiedIn != "" {
		from = "dead letter of " + j.DiedIn
	}
	return fmt.Sprintf("latest: %s → %s: %s", from, cmp.Or(Fold(j.Queues, 3), "no queue"), Preview(m.Body, 60))
}
