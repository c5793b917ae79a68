package render

import (
	"fmt"
	"strings"

	"stompsh/shell/internal/text/wording"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
)

type shape int

const (
	exchangeShape shape = iota
	queueShape
	privateQueueShape
	consumerShape
)

// diagram is a graph as nodes and edges, for Mermaid and Graphviz. Nodes are identified by index, so that a
// queue's or exchange's name can never be read as the tool's syntax.
type diagram struct {
	nodes []diagramNode
	edges []diagramEdge
}

type diagramNode struct {
	shape shape
	lines []string
}

type diagramEdge struct {
	from, to int
	label    string
	dotted   bool
}

func diagramOf(g event.Graph) *diagram {
	d := &diagram{}
	known := map[broker.Kind]map[string]int{broker.KindExchange: {}, broker.KindQueue: {}}
	add := func(s shape, lines ...string) int {
		d.nodes = append(d.nodes, diagramNode{s, lines})
		return len(d.nodes) - 1
	}
	// find returns a node's index. It adds the node if need be, because a link may lead outside the graph.
	find := func(kind broker.Kind, called string) int {
		if index, ok := known[kind][called]; ok {
			return index
		}
		if kind == broker.KindQueue {
			known[kind][called] = add(queueShape, name(called))
		} else {
			known[kind][called] = add(exchangeShape, exchangeLabel(called, ""))
		}
		return known[kind][called]
	}
	types := map[string]broker.ExchangeType{}
	for _, x := range g.Exchanges {
		types[x.Name] = x.ExchangeType
		known[broker.KindExchange][x.Name] = add(exchangeShape, exchangeLabel(x.Name, x.ExchangeType))
	}
	for _, q := range g.Queues {
		traits := graphTraits(q)
		s := queueShape
		if q.Private {
			s = privateQueueShape
		}
		known[broker.KindQueue][q.Name] = add(s, Safe(q.Name), messageCounts(q)[0].text+wording.If(traits != "", ", %s", traits))
	}
	for _, b := range g.Bindings {
		d.edges = append(d.edges, diagramEdge{
			from:  find(broker.KindExchange, b.Source),
			to:    find(b.To, b.Destination),
			label: bindingLabel(types[b.Source], b),
		})
	}
	for _, x := range g.Exchanges {
		if x.Alternate != nil {
			d.edges = append(d.edges, diagramEdge{
				from:   find(broker.KindExchange, x.Name),
				to:     find(broker.KindExchange, *x.Alternate),
				label:  "alternate",
				dotted: true,
			})
		}
	}
	producers := map[string]int{}
	for _, p := range g.Producers {
		if _, drawn := producers[p.Client]; !drawn {
			producers[p.Client] = add(consumerShape, producerLabel(p))
		}
		if p.Exchange == "" {
			d.edges = append(d.edges, diagramEdge{from: producers[p.Client], to: find(broker.KindQueue, p.Key)})
		} else {
			d.edges = append(d.edges, diagramEdge{from: producers[p.Client], to: find(broker.KindExchange, p.Exchange), label: name(p.Key)})
		}
	}
	for _, q := range g.Queues {
		from := find(broker.KindQueue, q.Name)
		for _, c := range q.Consumers {
			d.edges = append(d.edges, diagramEdge{from: from, to: add(consumerShape, Safe(c))})
		}
		if letters := q.DeadLetters; letters != nil {
			kind, called := broker.KindExchange, letters.Exchange
			if queue, direct := letters.Queue(); direct {
				kind, called = broker.KindQueue, queue+wording.If(letters.NoQueue, " (not found)")
			}
			label := deadLetterLabel(letters)
			if letters.Route != nil && len(letters.Route.Queues) == 0 {
				label += ", " + deadLetterEnd(letters.Route)
			}
			d.edges = append(d.edges, diagramEdge{from: from, to: find(kind, called), label: label, dotted: true})
		}
	}
	return d
}

// Mermaid returns a graph as a Mermaid flowchart.
func Mermaid(g event.Graph) string {
	d := diagramOf(g)
	out := &strings.Builder{}
	out.WriteString("flowchart LR\n")
	shapes := map[shape]string{
		exchangeShape:     "{{%s}}",
		queueShape:        "[%s]",
		privateQueueShape: "[%s]:::private",
		consumerShape:     "([%s])",
	}
	for i, n := range d.nodes {
		fmt.Fprintf(out, "  n%d"+shapes[n.shape]+"\n", i, mermaidText(n.lines...))
	}
	for _, e := range d.edges {
		arrow := "-->"
		if e.dotted {
			arrow = "-.->"
		}
		fmt.Fprintf(out, "  n%d %s%s n%d\n", e.from, arrow, wording.If(e.label != "", "|%s|", mermaidText(e.label)), e.to)
	}
	return out.String() + "  classDef private stroke-dasharray: 5 3\n"
}

// mermaidText writes ASCII punctuation as entities, since a label is read as Markdown and as HTML.
func mermaidText(lines ...string) string {
	var out strings.Builder
	for i, line := range lines {
		out.WriteString(wording.If(i > 0, "<br>"))
		for at, r := range line {
			// Some punctuation is harmless, except where it could start a Markdown list.
			mayStartList := at == 0 || strings.HasPrefix(line[at:], ". ") || strings.HasPrefix(line[at:], ") ")
			harmless := strings.ContainsRune("-.,()'=/ ", r) && !mayStartList
			alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
			if harmless || alphanumeric || r > '~' {
				out.WriteRune(r)
			} else {
				// Two dollars in a row start a formula, even as entities, so a zero-width space separates them.
				fmt.Fprintf(&out, "#%d;%s", r, wording.If(strings.HasPrefix(line[at:], "$$"), "#8203;"))
			}
		}
	}
	return `"` + out.String() + `"`
}

// dotEscapes covers &, because Graphviz reads entities in plain labels too.
var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)

// DOT returns a graph in Graphviz's language.
func DOT(g event.Graph) string {
	d := diagramOf(g)
	out := &strings.Builder{}
	out.WriteString("digraph stompsh {\n  rankdir=LR\n  node [fontname=Helvetica]\n  edge [fontname=Helvetica]\n")
	shapes := map[shape]string{
		exchangeShape:     "hexagon",
		queueShape:        "box",
		privateQueueShape: "box style=dashed",
		consumerShape:     "ellipse",
	}
	for i, n := range d.nodes {
		label := dotEscapes.Replace(strings.Join(n.lines, "\n"))
		fmt.Fprintf(out, "  n%d [shape=%s label=\"%s\"]\n", i, shapes[n.shape], label)
	}
	for _, e := range d.edges {
		label := dotEscapes.Replace(e.label)
		fmt.Fprintf(out, "  n%d -> n%d [label=\"%s\"%s]\n", e.from, e.to, label, wording.If(e.dotted, " style=dashed"))
	}
	return out.String() + "}\n"
}
