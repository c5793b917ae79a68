package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fatih/color"
	"github.com/mattn/go-runewidth"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/wording"
)

// Window is the screen that a scene is drawn on.
type Window struct {
	Columns, Rows int
	// Top is the first of the graph's lines to show.
	Top    int
	Colour bool
}

// highlightedPath is the route of the latest message, indexed for lookup. The zero value highlights nothing.
type highlightedPath struct {
	bindings  map[string]bool // by Binding.ID
	exchanges map[string]bool
	// alternates holds the exchanges that passed the message to their alternate exchange.
	alternates map[string]bool
	// viaDefault holds the queues that the message reached through the default exchange.
	viaDefault map[string]bool
	// diedIn is the queue that dead-lettered the message, if one did.
	diedIn string
}

func pathOf(j *broker.Journey) (p highlightedPath) {
	if j == nil {
		return p
	}
	p = highlightedPath{
		bindings:   map[string]bool{},
		exchanges:  map[string]bool{j.Message.Exchange: true},
		alternates: map[string]bool{},
		viaDefault: map[string]bool{},
		diedIn:     j.DiedIn,
	}
	for _, b := range j.Bindings {
		p.bindings[b.ID()] = true
		p.exchanges[b.Source] = true
	}
	for _, name := range j.Detours {
		p.alternates[name] = true
	}
	for _, name := range j.Queues {
		p.viaDefault[name] = j.Message.Exchange == ""
	}
	return p
}

func (p highlightedPath) takes(b broker.Binding) bool {
	if b.Source == "" {
		return p.viaDefault[b.Destination]
	}
	return p.exchanges[b.Source] && p.bindings[b.ID()]
}

// Watch draws a scene as one line for each row of the window. It also returns w.Top, clamped to the graph.
func Watch(scene event.Scene, w Window) (screen []string, top int) {
	s := style{colour: w.Colour}
	fit := func(colour color.Attribute, text string) string {
		return s.paint(colour, runewidth.Truncate(Safe(text), w.Columns, "…"))
	}
	// Bars share a scale, which moves in steps so that they do not jitter.
	scale := barWidth
	for _, q := range scene.Queues {
		for scale < q.Ready.Or(0)+q.Unacked.Or(0) {
			scale *= 10
		}
	}
	queueState := func(q event.GraphQueue) []span { return depthBar(q, scale) }
	graph := s.drawTrees(buildTrees(scene.Graph, pathOf(scene.Latest), queueState), w.Columns)
	title := scene.Title
	if len(scene.Clients) > 0 {
		title += "; " + wording.Count(len(scene.Clients), "client") + ": " + wording.Fold(scene.Clients, 8)
	}
	head := []string{fit(color.Bold, title), ""}
	var foot []string
	for _, line := range wrapTo(Safe(warningOf(scene)), "", w.Columns) {
		foot = append(foot, fit(color.FgYellow, line))
	}
	foot = foot[:min(len(foot), max(1, w.Rows/3))]
	if warningOf(scene) == "" && scene.Latest != nil {
		foot = []string{fit(color.FgGreen, journeyLine(scene.Latest))}
	}
	room := max(1, w.Rows-len(head)-len(foot)-1)
	top = max(0, min(w.Top, len(graph)-room))
	shown := graph[top:min(len(graph), top+room)]
	keys := fmt.Sprintf("q leaves   █ ready  ▒ unacked  (full bar: %d)", scale) +
		wording.If(len(shown) < len(graph), "   ↑↓ lines %d-%d of %d", top+1, top+len(shown), len(graph))
	screen = slices.Concat(head, shown, make([]string, room-len(shown)), foot, []string{fit(color.Faint, keys)})
	return screen[:min(len(screen), w.Rows)], top
}

// warningOf says how old a scene is, and what it lacks. The age comes first, so that the smallest screen shows it.
func warningOf(scene event.Scene) string {
	if scene.Age == 0 {
		return scene.Remark
	}
	age := "these figures are " + scene.Age.Round(time.Second).String() + " old"
	if scene.Failure != "" {
		return age + "; trying again, since " + scene.Failure
	}
	return age + wording.If(scene.Remark != "", "; %s", scene.Remark)
}

const barWidth = 10

// depthBar draws a queue's ready and unacked messages as a bar, followed by its rates. A full bar stands for
// scale messages, and a count that is not zero always gets at least one cell.
func depthBar(q event.GraphQueue, scale int) []span {
	cells := func(n int) int { return (n*barWidth + scale - 1) / scale }
	unacked := min(cells(q.Unacked.Or(0)), barWidth-min(1, q.Ready.Or(0)))
	ready := min(cells(q.Ready.Or(0)), barWidth-unacked)
	rest := "·"
	if !q.Ready.Known() {
		rest = "?"
	}
	bar := strings.Repeat("█", ready) + strings.Repeat("▒", unacked) + strings.Repeat(rest, barWidth-ready-unacked)
	spans := []span{{bar + " " + q.Ready.String() + wording.If(q.Unacked.Exceeds(0), "+%s", q.Unacked.String()), color.FgYellow}}
	if r := q.Flow; r != nil && r.In+r.Out > 0 {
		spans = append(spans, span{text: fmt.Sprintf("in %s/s out %s/s", Rate(&r.In), Rate(&r.Out))})
	}
	return spans
}

func journeyLine(j *broker.Journey) string {
	m := j.Message
	from := name(m.Exchange) + " " + name(m.RoutingKey)
	if j.DiedIn != "" {
		from = "dead letter of " + j.DiedIn
	}
	return fmt.Sprintf("latest: %s → %s: %s", from, cmp.Or(wording.Fold(j.Queues, 3), "no queue"), Preview(m.Body, 60))
}
