package assist

import (
	"context"
	"slices"
	"strings"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/message/compose"
	"stompsh/shell/internal/session/link"
)

// This file completes what a broker holds: queues, exchanges, routing keys, and the destinations that they make up.

// names returns those of the queues or of the exchanges, in order.
func (c *completion) names(ctx context.Context, kind broker.Kind) (names []string) {
	r := request{vhost: c.vhost, extent: queueNames}
	if kind == broker.KindExchange {
		r.extent = exchanges
	}
	list, outdated := c.cache.latest(ctx, r)
	if list.ended.IsZero() && isVisible(c.vhost.Target) {
		return nil // The first list is on its way. A part of it would complete to the wrong name.
	}
	if list.seen != nil {
		names = list.seen.Names(kind)
	}
	if list.seen == nil || outdated {
		c.ask(func(conn *link.Conn) { names = append(names, conn.Inspect().Ledger.Names(kind)...) })
	}
	slices.Sort(names)
	return names
}

// keys returns those that an exchange's messages have had, newest first, and then those of its bindings.
func (c *completion) keys(ctx context.Context, exchange string) (keys []string) {
	if exchange == "" {
		return c.names(ctx, broker.KindQueue)
	}
	for _, s := range c.seen() {
		if m := s.published(); m != nil && m.Exchange == exchange {
			keys = append(keys, m.RoutingKey)
		}
	}
	var bindings []broker.Binding
	if routes, _ := c.cache.latest(ctx, request{c.vhost, routesFrom, exchange}); routes.seen != nil {
		bindings = routes.seen.BindingsFrom(exchange)
	} else {
		c.ask(func(conn *link.Conn) { bindings = conn.Inspect().Ledger.Bindings() })
	}
	var bound []string
	for _, b := range bindings {
		if b.Source == exchange {
			bound = append(bound, b.Key)
		}
	}
	slices.Sort(bound)
	return append(keys, bound...)
}

func (c *completion) destinations(ctx context.Context) {
	exchange, _, pastExchange := strings.Cut(strings.TrimPrefix(c.typed, "/exchange/"), "/")
	switch {
	case strings.HasPrefix(c.typed, "/topic/"):
		c.offerEscaped("/topic/", c.keys(ctx, "amq.topic"))
	case strings.HasPrefix(c.typed, "/exchange/") && pastExchange:
		prefix := "/exchange/" + exchange + "/"
		if name, _, err := adapter.AddressOf(prefix); err == nil {
			c.offerEscaped(prefix, c.keys(ctx, name))
		}
	case strings.HasPrefix(c.typed, "/exchange/"):
		for _, name := range c.names(ctx, broker.KindExchange) {
			if name != "" {
				c.addName("/exchange/", c.escape(name)+"/", true)
			}
		}
		return
	case strings.HasPrefix(c.typed, "/queue/"), strings.HasPrefix(c.typed, "/amq/queue/"):
		form, _, _ := strings.Cut(c.typed, "/queue/")
		c.offerEscaped(form+"/queue/", c.names(ctx, broker.KindQueue))
	default:
		c.startsOfDestinations(ctx)
	}
	if !isVisible(c.vhost.Target) && c.typed != "" && !slices.ContainsFunc(compose.DestinationForms, c.isBeingTyped) {
		c.seenDestinations()
	}
}

// isBeingTyped reports whether the cursor is still within a prefix.
func (c *completion) isBeingTyped(prefix string) bool {
	return len(c.typed) < len(prefix) && strings.HasPrefix(prefix, c.typed)
}

func (c *completion) startsOfDestinations(ctx context.Context) {
	for _, form := range compose.DestinationForms {
		c.offerStart(form, "", "")
	}
	if strings.HasPrefix(c.typed, "/") {
		return
	}
	for _, name := range c.names(ctx, broker.KindQueue) {
		if !strings.Contains(name, "/") { // Such a name would read as another form, or as none.
			c.addName("", name, false)
		}
	}
}

// seenDestinations offers them as they were written, which suits any server's own forms.
func (c *completion) seenDestinations() {
	for _, s := range c.seen() {
		c.offer(s.destination(), "")
	}
}

func (c *completion) offerEscaped(prefix string, names []string) {
	for _, name := range names {
		if name != "" {
			c.addName(prefix, c.escape(name), false)
		}
	}
}

// escape writes a name or a key as a destination must have it.
func (c *completion) escape(name string) string {
	if !c.vhost.Target.Can(target.AMQP) {
		return adapter.EscapeSlashes(name)
	}
	// The gateway reads any character as itself, so only a slash or a percent sign calls for its escapes.
	if !strings.ContainsAny(name, "/%") {
		return name
	}
	return strings.TrimPrefix(adapter.Destination("", name), "/queue/")
}
