package assist

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/secret"
	"stompsh/shell/internal/text/wording"
)

// This file words the preview.

// namesShown is how many queues or keys a preview names.
const namesShown = 4

// otherQueue suggests a queue that may have been meant.
func (p *preview) otherQueue(name string) string {
	list, _ := p.cache.peek(request{vhost: p.vhost, extent: queueNames})
	if list.seen == nil {
		return ""
	}
	return didYouMean(name, list.seen.Names(broker.KindQueue))
}

func didYouMean(name string, existing []string) string {
	if closest := wording.Closest(name, existing); closest != nil {
		return "; did you mean " + closest[0] + "?"
	}
	return ""
}

func (p *preview) noQueue(name string) string {
	return "there is no queue " + name + p.otherQueue(name)
}

// noExchange says that an exchange is missing from a list, if that is whole.
func noExchange(list *snapshot.Vhost, name string) string {
	if list.Hides(snapshot.Exchanges) != "" {
		return ""
	}
	return "there is no exchange " + name + didYouMean(name, list.Names(broker.KindExchange))
}

func (r reading) describe(ctx context.Context, p *preview) string {
	seen := p.withQueue(ctx, r.queue)
	switch {
	case seen == nil:
		return ""
	case seen.Queue(r.queue) != nil:
		return "← " + r.queue
	case r.declares:
		return "← " + r.queue + ", a new queue" + p.otherQueue(r.queue)
	}
	return p.noQueue(r.queue)
}

func (pub publishing) describe(ctx context.Context, p *preview) string {
	m := pub.message
	if m.Exchange == "" {
		return pub.describeByName(ctx, p)
	}
	// The list comes first, so that no request is made for each start of an exchange's name.
	list := p.current(ctx, exchanges, "")
	if list == nil {
		return ""
	}
	if list.Exchange(m.Exchange) == nil {
		return noExchange(list, m.Exchange)
	}
	routes := p.current(ctx, routesFrom, m.Exchange)
	if routes == nil {
		return ""
	}
	route, err := routes.Explain(m, 0)
	if err == nil && len(route.Queues) == 0 {
		route, err = routes.Explain(m, 1) // To find the nearest miss takes a look at every binding.
	}
	if err != nil {
		return err.Error()
	}
	for hop := range route.Hops() {
		if hop.ReadsHeaders && pub.moreHeaders {
			return "→ it depends on the headers, which " + hop.Exchange + " reads"
		}
		if hop.Exchange == "" && p.vhost.Target.Engine == nil {
			return "" // An alternate leads to the default exchange, whose queues are not in this snapshot.
		}
	}
	return describeRoute(route)
}

// describeByName is describe for the default exchange.
func (pub publishing) describeByName(ctx context.Context, p *preview) string {
	m := *pub.message
	name := m.RoutingKey
	if name == "" || strings.HasPrefix(name, broker.DirectReplyTo) {
		return ""
	}
	var seen *snapshot.Vhost
	if len(engine.KeysOf(&m)) > 1 {
		seen = p.current(ctx, queueNames, "")
	} else {
		seen = p.withQueue(ctx, name)
	}
	if seen == nil {
		return ""
	}
	route, err := seen.Explain(&m, 0)
	exists := slices.Contains(route.Queues, name)
	if !exists && pub.mayBeExchange {
		if list := p.current(ctx, exchanges, ""); list != nil && list.Exchange(name) != nil {
			m.Exchange, m.RoutingKey = name, ""
			pub.message = &m
			return pub.describe(ctx, p)
		}
	}
	switch {
	case err != nil:
		return err.Error()
	case !exists && pub.declares:
		return "→ " + wording.Fold(append(route.Queues, name), namesShown) + ", a new queue" + p.otherQueue(name)
	case len(route.Queues) == 0:
		return p.noQueue(name)
	}
	return describeRoute(route)
}

func describeRoute(route broker.Route) string {
	reached := "→ " + wording.Fold(slices.Sorted(slices.Values(route.Queues)), namesShown)
	switch {
	case len(route.Unknown) > 0:
		return reached + wording.If(len(route.Queues) > 0, ", and ") + "wherever " + route.Unknown[0] + " sends it, which cannot be known"
	case len(route.Queues) > 0:
		return reached
	}
	// The message would be dropped at the last exchange that it reaches.
	hop := route.From
	for len(hop.Onward()) > 0 {
		hop = hop.Onward()[0]
	}
	switch {
	case len(hop.Missed) > 0:
		return "→ no queue; " + describeMiss(hop.Missed[0], hop.ReadsHeaders)
	case len(hop.Matched) == 0:
		return "→ no queue; " + hop.Exchange + " has no binding"
	}
	return "→ no queue"
}

func describeMiss(miss broker.Edge, byHeaders bool) string {
	if !byHeaders {
		return fmt.Sprintf("nearest: %s by %s; %s", miss.Destination, syntax.Quote(miss.Key), miss.Why)
	}
	if slices.ContainsFunc(miss.Arguments, func(f broker.Field) bool { return secret.IsName(f.Name) }) {
		return "nearest: " + miss.Destination // The reason would repeat the header's value.
	}
	return fmt.Sprintf("nearest: %s; %s", miss.Destination, miss.Why)
}

func (b binding) describe(ctx context.Context, p *preview) string {
	list := p.current(ctx, exchanges, "")
	if list == nil {
		return ""
	}
	source := list.Exchange(b.Source)
	if source == nil {
		return noExchange(list, b.Source)
	}
	if b.needsEnd && b.To == broker.KindExchange && list.Exchange(b.Destination) == nil {
		return noExchange(list, b.Destination)
	}
	if b.needsEnd && b.To == broker.KindQueue {
		seen := p.withQueue(ctx, b.Destination)
		switch {
		case seen == nil:
			return ""
		case seen.Queue(b.Destination) != nil:
		case list.Exchange(b.Destination) != nil:
			return b.Destination + " is an exchange, so this needs --to-exchange"
		default:
			return p.noQueue(b.Destination)
		}
	}
	if source.Type == broker.Fanout {
		return "← every message of " + b.Source + ", whatever its key"
	}
	var seen []sighting
	if b.keyless || !p.withConn(p.at, func(conn *link.Conn) { seen = p.sightings(conn) }) {
		return ""
	}
	return describeCatch(list.Broker.Rules, source.Exchange, b.Binding, seen)
}

// describeCatch says which of the messages that were seen at an exchange a new binding would have matched.
func describeCatch(rules broker.Release, source broker.Exchange, b broker.Binding, seen []sighting) string {
	const queue = "new"
	b.To, b.Destination = broker.KindQueue, queue
	router := engine.NewRouter(engine.Layout{
		Release: rules, Exchanges: []broker.Exchange{source}, Queues: []string{queue}, Bindings: []broker.Binding{b},
	})
	// Where the key decides, each counts once. Where the headers do, each set of them does.
	tried := map[string]bool{}
	var caught []string
	var byHeaders bool
	for _, s := range seen {
		m := s.published()
		if m == nil || m.Exchange != source.Name {
			continue
		}
		route, err := router.Route(m)
		if err != nil || len(route.Unknown) > 0 {
			return ""
		}
		kind := m.RoutingKey
		if byHeaders = route.From.ReadsHeaders; byHeaders {
			kind = render.Arguments(m.Headers)
		}
		if !tried[kind] && len(route.Queues) > 0 {
			caught = append(caught, syntax.Quote(m.RoutingKey))
		}
		tried[kind] = true
	}
	switch {
	case len(tried) == 0:
		return fmt.Sprintf("← %s exchange %s; this shell has seen none of its messages yet", source.Type, source.Name)
	case byHeaders:
		return fmt.Sprintf("← %d of %s of headers seen", len(caught), wording.Count(len(tried), "set"))
	}
	return fmt.Sprintf("← %d of %s seen", len(caught), wording.Count(len(tried), "key")) +
		wording.If(len(caught) > 0, ": %s", wording.Fold(caught, namesShown))
}
