package coverage

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/event"
)

// adviser says how a part could be covered. It offers a step only if the router confirms it.
type adviser struct {
	*vhost
	router engine.Router
	// incoming holds the bindings that lead to each queue and exchange.
	incoming map[broker.Resource][]broker.Binding
}

func newAdviser(v *vhost) adviser {
	a := adviser{vhost: v, incoming: map[broker.Resource][]broker.Binding{}}
	layout := engine.Layout{
		Release:    broker.Release{Version: broker.DefaultVersion},
		Exchanges:  slices.Collect(maps.Values(v.exchanges)),
		Alternates: map[string]string{},
	}
	for _, p := range v.sorted() {
		switch p.kind {
		case event.CoverageOfQueue:
			layout.Queues = append(layout.Queues, p.name)
		case event.CoverageOfAlternate:
			layout.Alternates[p.name] = *p.to
		case event.CoverageOfBinding:
			layout.Bindings = append(layout.Bindings, *p.binding)
			end := broker.Resource{Kind: p.binding.To, Name: p.binding.Destination}
			a.incoming[end] = append(a.incoming[end], *p.binding)
		}
	}
	a.router = engine.NewRouter(layout)
	return a
}

// advise returns a step that would cover the part, or else a hint, or neither.
func (a adviser) advise(p *part) (step, hint string) {
	if p.to != nil {
		if _, exists := a.exchanges[*p.to]; !exists {
			return "", fmt.Sprintf("no exchange %s was seen, and without it these messages are dropped", *p.to)
		}
	}
	switch p.kind {
	case event.CoverageOfBinding:
		id := p.binding.ID()
		return a.stepAmong(a.waysInto(a.messageFor(*p.binding)), p.name, func(r broker.Route) bool {
			return slices.ContainsFunc(r.Bindings(), func(b broker.Binding) bool { return b.ID() == id })
		})
	case event.CoverageOfQueue:
		var tries []*broker.Message
		for _, b := range a.firstBindingsTo(broker.KindQueue, p.name) {
			tries = append(tries, a.messageFor(b))
		}
		tries = append(tries, &broker.Message{RoutingKey: p.name})
		return a.stepAmong(tries, "", func(r broker.Route) bool { return slices.Contains(r.Queues, p.name) })
	case event.CoverageOfAlternate:
		tries := a.waysInto(&broker.Message{Exchange: p.name, RoutingKey: "unmatched"})
		tries = append(tries, &broker.Message{Exchange: p.name, RoutingKey: "no.binding.matches.this"})
		step, _ = a.stepAmong(tries, p.name, func(r broker.Route) bool {
			return slices.ContainsFunc(slices.Collect(r.Hops()), func(h *broker.Hop) bool {
				return h.Exchange == p.name && h.Alternate != nil && h.Alternate.Why == ""
			})
		})
		if step == "" {
			hint = fmt.Sprintf("it takes a message that no binding of %s matches", p.name)
		}
		return step, hint
	}
	return "", a.howToDie(p)
}

// maxBindingsTried limits the bindings of one queue or exchange that a step is sought through.
const maxBindingsTried = 8

func (a adviser) firstBindingsTo(kind broker.Kind, name string) []broker.Binding {
	all := a.incoming[broker.Resource{Kind: kind, Name: name}]
	return all[:min(len(all), maxBindingsTried)]
}

// waysInto returns a message, and the same for the exchanges that lead to its own, which may be internal.
func (a adviser) waysInto(m *broker.Message) []*broker.Message {
	ways := []*broker.Message{m}
	for _, b := range a.firstBindingsTo(broker.KindExchange, m.Exchange) {
		sameKey := *m
		sameKey.Exchange = b.Source
		ways = append(ways, &sameKey, a.messageFor(b))
	}
	return ways
}

// stepAmong returns the step that sends the first message whose route will do. The hint is about the exchange named.
func (a adviser) stepAmong(tries []*broker.Message, exchange string, willDo func(broker.Route) bool) (step, hint string) {
	for _, m := range tries {
		if route, err := a.router.Explain(m, 0); err == nil && willDo(route) {
			return stepFor(m), ""
		}
	}
	if a.exchanges[exchange].Internal {
		return "", fmt.Sprintf("%s is internal, so the message must come from another exchange, or as a dead letter", exchange)
	}
	return "", ""
}

func (a adviser) howToDie(route *part) string {
	limits := a.limits[route.name]
	switch {
	case route.lost:
		return fmt.Sprintf("a message died in %s, but %s took it to no queue", route.name, syntax.Quote(*route.to))
	case limits.MessageTTL != broker.Forever:
		return fmt.Sprintf("nack --no-requeue a message of %s, or leave one there for %s", route.name, limits.MessageTTL)
	}
	return "nack --no-requeue a message of " + route.name
}

// messageFor returns a message that is likely to match a binding.
func (a adviser) messageFor(b broker.Binding) *broker.Message {
	words := strings.Split(b.Key, ".")
	for i, word := range words {
		if (word == "*" || word == "#") && a.exchanges[b.Source].Type == broker.Topic {
			words[i] = "x"
		}
	}
	m := &broker.Message{Exchange: b.Source, RoutingKey: strings.Join(words, ".")}
	for _, field := range b.Arguments {
		if _, anyValue := field.Value.(broker.Void); anyValue {
			field.Value = broker.String("x")
		}
		if field.Name != "x-match" {
			m.Headers = append(m.Headers, field)
		}
	}
	return m
}

func stepFor(m *broker.Message) string {
	destination := adapter.Destination(m.Exchange, m.RoutingKey)
	if m.Exchange == "" {
		// /queue would declare it, and so be refused by a queue that has arguments.
		destination = "/amq" + destination
	}
	step := "send " + quote(destination) + " test"
	for _, field := range m.Headers {
		if text, isText := field.Value.(broker.String); isText {
			step += " -H " + quote(field.Name+":"+string(text))
		} else {
			step += " -H " + quote(field.Name) + ":=" + broker.Text(field.Value)
		}
	}
	return step
}

// quote is syntax.Quote, except that ${run} stays a variable.
func quote(text string) string {
	pieces := strings.Split(text, runVariable)
	for i, piece := range pieces {
		startsWord := i == 0
		if piece != "" && (startsWord || syntax.Quote("x"+piece) != "x"+piece) {
			pieces[i] = syntax.Quote(piece)
		}
	}
	return strings.Join(pieces, runVariable)
}
