package hints

import (
	"context"
	"fmt"
	"strings"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/text/wording"
)

// NearestMiss says in a line or two why a message reached no queue. look is the vhost that it was sent in.
func (a Advisor) NearestMiss(ctx context.Context, look inspect.Vhost, m *broker.Message) []string {
	if m.Exchange == "" {
		closest := wording.Closest(m.RoutingKey, look.NamesOf(ctx, broker.KindQueue))
		if closest == nil {
			return nil
		}
		return []string{"did you mean " + strings.Join(closest, " or ") + "?"}
	}
	vhost, err := look.LoadRoutes(ctx, m)
	if err != nil {
		return nil // The step's own failure matters more.
	}
	partial := vhost.Partial
	route, err := vhost.Explain(m, 1)
	if err != nil {
		return nil
	}
	// The message was dropped at the last exchange that it reached.
	hop := route.From
	for len(hop.Onward()) > 0 {
		hop = hop.Onward()[0]
	}
	var lines []string
	if len(hop.Missed) > 0 {
		miss := hop.Missed[0]
		line := fmt.Sprintf("nearest miss%s: %s; %s", amongOwn(partial), render.Arrow(miss.Binding), miss.Why)
		lines = append(lines, line)
	} else if !partial && len(hop.Matched) == 0 && !hop.Unknown {
		lines = append(lines, "exchange "+hop.Exchange+" has no binding")
	}
	return append(lines, a.wrongExchange(m)...)
}

// wrongExchange spots a subscriber to /topic/X.K who meant the exchange X.
func (a Advisor) wrongExchange(m *broker.Message) []string {
	for _, c := range a.Hub.Conns() {
		for _, s := range c.Subs.List() {
			b := s.Binding
			if b == nil || b.Source != "amq.topic" || m.Exchange == b.Source {
				continue
			}
			if key, named := strings.CutPrefix(b.Key, m.Exchange+"."); named {
				line := fmt.Sprintf("%s is bound to amq.topic by %s; for the exchange %s, subscribe to %s",
					s.ID, b.Key, m.Exchange, adapter.Destination(m.Exchange, key))
				return []string{line}
			}
		}
	}
	return nil
}
