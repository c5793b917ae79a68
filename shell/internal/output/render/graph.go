package render

import (
	"fmt"
	"strings"

	"github.com/fatih/color"
	"github.com/mattn/go-runewidth"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/wording"
)

const (
	graphWidth = 80
	// maxNesting is how deep a tree goes. An exchange beyond it starts a tree of its own.
	maxNesting = 5
	// maxAligned is the widest key or name that others are padded to.
	maxAligned = 22
)

// graphDrawing turns a graph into trees. The graph may have cycles, so each exchange and each dead-letter
// link is expanded only once.
type graphDrawing struct {
	exchanges        map[string]event.GraphExchange
	queues           map[string]event.GraphQueue
	bindings         map[string][]broker.Binding // by source
	expanded         map[string]bool             // by exchange
	deadLettersDrawn map[string]bool             // by queue
	// passedThrough holds the exchanges that were drawn inside a dead-letter link, on the way to its queues.
	passedThrough map[string]bool
	// deferred lists the exchanges that are waiting for a tree of their own.
	deferred   []string
	path       highlightedPath
	queueState func(event.GraphQueue) []span
}

func (s style) graph(g event.Graph) []string {
	return s.drawTrees(append(producerTrees(g), buildTrees(g, highlightedPath{}, messageCounts)...), graphWidth)
}

// Exchanges become the roots of trees in this order, unless an earlier tree has already expanded them.
const (
	rankEntry    = iota // nothing leads to it
	rankBound           // another exchange is bound to it, so it is a root only in a cycle
	rankDefault         // the default exchange
	rankFallback        // an alternate or dead-letter exchange
)

func rootRanks(g event.Graph) map[string]int {
	rank := map[string]int{}
	for _, b := range g.Bindings {
		if b.To == broker.KindExchange {
			rank[b.Destination] = rankBound
		}
	}
	for _, x := range g.Exchanges {
		if x.Alternate != nil {
			rank[*x.Alternate] = rankFallback
		}
	}
	for _, q := range g.Queues {
		if q.DeadLetters != nil {
			rank[q.DeadLetters.Exchange] = rankFallback
		}
	}
	rank[""] = rankDefault
	return rank
}

// buildTrees lays a graph out as trees. queueState returns what is shown after each queue's name.
func buildTrees(g event.Graph, path highlightedPath, queueState func(event.GraphQueue) []span) (trees []branch) {
	d := &graphDrawing{
		exchanges:        map[string]event.GraphExchange{},
		queues:           map[string]event.GraphQueue{},
		bindings:         map[string][]broker.Binding{},
		expanded:         map[string]bool{},
		deadLettersDrawn: map[string]bool{},
		passedThrough:    map[string]bool{},
		path:             path,
		queueState:       queueState,
	}
	for _, b := range g.Bindings {
		d.bindings[b.Source] = append(d.bindings[b.Source], b)
	}
	for _, x := range g.Exchanges {
		d.exchanges[x.Name] = x
	}
	for _, q := range g.Queues {
		d.queues[q.Name] = q
	}
	ranks := rootRanks(g)
	for rank := rankEntry; rank <= rankFallback; rank++ {
		for _, x := range g.Exchanges {
			// Filtering a graph can leave a dead-letter exchange without bindings. If a link has
			// already shown that exchange, a tree of its own would add nothing.
			redundant := d.passedThrough[x.Name] && len(d.bindings[x.Name]) == 0 && x.Alternate == nil
			if ranks[x.Name] == rank && !redundant {
				trees = append(trees, d.trees(x.Name)...)
			}
		}
	}
	return trees
}

// widenColumn returns a column's width once it holds text. Text that is wider than maxAligned is ignored.
func widenColumn(width int, text string) int {
	if own := runewidth.StringWidth(text); own <= maxAligned {
		return max(width, own)
	}
	return width
}

// trees returns the tree under an exchange, followed by a tree for each exchange that was nested too deeply.
func (d *graphDrawing) trees(root string) (trees []branch) {
	d.deferred = []string{root}
	for len(d.deferred) > 0 {
		name := d.deferred[0]
		d.deferred = d.deferred[1:]
		if d.expanded[name] {
			continue
		}
		label := span{exchangeLabel(name, d.exchanges[name].ExchangeType), color.Bold}
		trees = append(trees, branch{
			spans:       []span{label},
			highlighted: d.path.exchanges[name],
			children:    d.outgoing(name, 1),
		})
	}
	return trees
}

func (d *graphDrawing) outgoing(name string, depth int) (rows []branch) {
	x := d.exchanges[name]
	var keyWidth, nameWidth int
	d.expanded[name] = true
	for _, b := range d.bindings[name] {
		keyWidth = widenColumn(keyWidth, bindingLabel(x.ExchangeType, b))
		if b.To == broker.KindQueue {
			nameWidth = widenColumn(nameWidth, Safe(b.Destination))
		}
	}
	for _, b := range d.bindings[name] {
		row := branch{highlighted: d.path.takes(b)}
		if name != "" { // the default exchange's key is the queue's name
			row.spans = []span{{text: runewidth.FillRight(bindingLabel(x.ExchangeType, b), keyWidth)}}
		}
		if b.To == broker.KindExchange {
			d.toExchange(&row, b.Destination, depth)
		} else {
			d.toQueue(&row, b.Destination, nameWidth, depth)
		}
		rows = append(rows, row)
	}
	if x.Alternate != nil {
		row := branch{spans: []span{{"alternate", color.FgYellow}}, dotted: true, highlighted: d.path.alternates[name]}
		d.toExchange(&row, *x.Alternate, depth)
		rows = append(rows, row)
	}
	if rows == nil {
		rows = []branch{{spans: []span{{"no bindings", color.Faint}}}}
	}
	return rows
}

func (d *graphDrawing) toExchange(row *branch, name string, depth int) {
	x, exists := d.exchanges[name]
	row.spans = append(row.spans, span{"→ " + exchangeLabel(name, x.ExchangeType), color.Bold})
	switch {
	case !exists || name == "":
	// The label is all there is to show.
	case d.expanded[name]:
		row.spans = append(row.spans, span{"↑ see above", color.Faint})
	case depth >= maxNesting:
		row.spans = append(row.spans, span{"↓ see below", color.Faint})
		d.deferred = append(d.deferred, name)
	default:
		row.children = d.outgoing(name, depth+1)
	}
}

func (d *graphDrawing) toQueue(row *branch, name string, width, depth int) {
	q := d.queues[name]
	box := wording.If(row.spans != nil, "→ ") + runewidth.FillRight("["+Safe(name)+"]", width+len("[]"))
	row.spans = append(row.spans, span{box, color.FgCyan})
	row.spans = append(row.spans, d.queueState(q)...)
	if traits := graphTraits(q); traits != "" {
		row.spans = append(row.spans, span{"(" + traits + ")", color.FgMagenta})
	}
	if len(q.Consumers) > 0 {
		row.spans = append(row.spans, span{text: "→ " + Safe(wording.Fold(q.Consumers, 4))})
	}
	if q.DeadLetters != nil && !d.deadLettersDrawn[name] {
		d.deadLettersDrawn[name] = true
		row.children = []branch{d.deadLetterLink(name, q.DeadLetters, depth)}
	}
}

func (d *graphDrawing) deadLetterLink(queue string, target *event.DeadLetters, depth int) branch {
	link := branch{
		spans:       []span{{deadLetterLabel(target), color.FgYellow}},
		dotted:      true,
		highlighted: d.path.diedIn == queue,
	}
	to, direct := target.Queue()
	switch {
	case direct:
		box := "→ [" + Safe(to) + "]" + wording.If(target.NoQueue, " (not found)")
		link.spans = append(link.spans, span{box, color.FgCyan})
	case target.Route != nil:
		d.passedThrough[target.Exchange] = true
		exchange := exchangeLabel(target.Exchange, d.exchanges[target.Exchange].ExchangeType)
		link.spans = append(link.spans, span{"→ " + exchange, color.Bold})
		link.spans = append(link.spans, span{deadLetterEnd(target.Route), color.FgCyan})
	default:
		d.toExchange(&link, target.Exchange, depth+1)
	}
	return link
}

func deadLetterEnd(route *event.DeadLetterRoute) string {
	if len(route.Queues) == 0 {
		return "reaches no queue" + wording.If(route.Partial, " that this shell has bound")
	}
	return "→ [" + Safe(wording.Fold(route.Queues, 4)) + "]"
}

func deadLetterLabel(d *event.DeadLetters) string {
	if _, direct := d.Queue(); direct || d.Key == nil {
		return "dead letters"
	}
	return "dead letters as " + name(*d.Key)
}

func messageCounts(q event.GraphQueue) []span {
	return []span{{text: fmt.Sprint(q.Ready, " ready", wording.If(q.Unacked.Exceeds(0), ", %v unacked", q.Unacked))}}
}

// graphTraits lists how a queue differs from a shared, classic, running one.
func graphTraits(q event.GraphQueue) string {
	var traits []string
	if q.Private {
		traits = append(traits, "private")
	}
	if q.QueueType != "" && q.QueueType != broker.Classic {
		traits = append(traits, string(q.QueueType))
	}
	if q.State != "" && q.State != broker.Running && q.State != "idle" {
		traits = append(traits, string(q.State))
	}
	return Safe(strings.Join(traits, ", "))
}
