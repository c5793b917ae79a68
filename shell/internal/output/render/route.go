package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fatih/color"
	"github.com/mattn/go-runewidth"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/wording"
)

type routeDrawing struct {
	style
	event.Explanation
}

func (s style) explanation(e event.Explanation) []string {
	d := routeDrawing{s, e}
	root := branch{text: s.paint(color.Bold, exchangeLabel(e.From.Exchange, e.From.Type)), children: d.edges(e.From)}
	lines := s.drawTree(root)
	switch {
	case len(e.Unknown) > 0:
		lines = append(lines, "where it goes from "+Safe(strings.Join(e.Unknown, ", "))+" is unknown")
	case len(e.Queues) == 0:
		lines = append(lines, "it would reach no queue")
	}
	return lines
}

// exchangeLabel returns an exchange's name and type. An empty kind means that the exchange does not exist.
func exchangeLabel(name string, kind broker.ExchangeType) string {
	if name == "" {
		return "the default exchange"
	}
	if kind == "" {
		return Safe(name) + " (not found)"
	}
	return Safe(name + " (" + string(kind) + ")")
}

// bindingLabel is what the exchange matches a binding by.
func bindingLabel(kind broker.ExchangeType, b broker.Binding) string {
	switch {
	case kind == broker.Fanout:
		return "(any key)"
	case kind == broker.Headers && len(b.Arguments) == 0:
		return "(any headers)"
	case kind == broker.Headers:
		return Safe(Arguments(b.Arguments))
	}
	return name(b.Key)
}

func (d routeDrawing) edges(h *broker.Hop) (rows []branch) {
	if h.Unknown {
		return []branch{{text: "? this type of exchange cannot be modelled"}}
	}
	matched := h.Matched[:min(len(h.Matched), d.Shown)]
	width := 0
	for _, e := range slices.Concat(matched, h.Missed) {
		width = max(width, min(maxPadding, runewidth.StringWidth(bindingLabel(h.Type, e.Binding))))
	}
	label := func(e broker.Edge) string { return runewidth.FillRight(bindingLabel(h.Type, e.Binding), width) + "   " }
	yes, no := d.paint(color.FgGreen, "✓ "), d.paint(color.FgRed, "✗ ")
	for _, e := range matched {
		rows = append(rows, d.taken(yes+label(e), e))
	}
	if more := len(h.Matched) - len(matched); more > 0 {
		rows = append(rows, branch{text: fmt.Sprintf("%sand %d more; --all shows them", yes, more)})
	}
	for _, e := range h.Missed {
		rows = append(rows, branch{text: no + label(e) + Safe(e.Why) + d.paint(color.Faint, missedQueue(e))})
	}
	if h.MoreMissed > 0 {
		rows = append(rows, branch{text: fmt.Sprintf("%sand %d more, further off; --all shows them", no, h.MoreMissed)})
	}
	switch a := h.Alternate; {
	case a != nil && a.Why != "":
		rows = append(rows, branch{text: no + Safe("alternate "+a.Destination+": "+a.Why)})
	case a != nil:
		rows = append(rows, d.taken(yes+"alternate ", *a))
	case len(rows) == 0:
		rows = append(rows, branch{text: no + "it has no binding"})
	}
	return rows
}

// missedQueue names the destination of a binding that did not match, to tell apart bindings with the same
// key. It leaves out a server-generated name, which would not help.
func missedQueue(e broker.Edge) string {
	return wording.If(e.Source != "" && !strings.HasPrefix(e.Destination, "amq.gen-"), " (%s)", Safe(e.Destination))
}

// taken returns the row for a binding that the message follows.
func (d routeDrawing) taken(label string, e broker.Edge) branch {
	switch {
	case e.Next != nil:
		return branch{text: label + "→ exchange " + exchangeLabel(e.Next.Exchange, e.Next.Type), children: d.edges(e.Next)}
	case e.To == broker.KindExchange:
		return branch{text: label + "→ exchange " + Safe(e.Destination) + ", reached already"}
	}
	row := branch{text: label + "→ " + Safe(e.Destination)}
	if at := slices.IndexFunc(d.Arrivals, func(a event.Arrival) bool { return a.Queue == e.Destination }); at >= 0 {
		a := d.Arrivals[at]
		row.text += wording.If(len(a.Consumers) > 0, " → %s", Safe(wording.Fold(a.Consumers, 5)))
		for _, obstacle := range a.Obstacles[:min(len(a.Obstacles), d.Shown)] {
			row.children = append(row.children, branch{text: d.paint(color.FgYellow, "! ") + Safe(obstacle)})
		}
	}
	return row
}
