package snapshot

import (
	"fmt"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
)

// RouteWith has the vhost ask the engine's own router. That spares copying the bindings, and knows which queue a hash picks.
func (v *Vhost) RouteWith(engine engine.Router) { v.engine = &engine }

func (v *Vhost) routes() *engine.Router {
	if v.engine != nil {
		return v.engine
	}
	if v.router == nil {
		v.router = new(engine.NewRouter(v.layout()))
	}
	return v.router
}

func (v *Vhost) layout() engine.Layout {
	layout := engine.Layout{
		Release:    v.Broker.Rules,
		Vhost:      v.Name,
		Alternates: v.alternates,
		Queues:     v.Names(broker.KindQueue),
		Bindings:   v.Bindings,
	}
	for _, x := range v.Exchanges {
		layout.Exchanges = append(layout.Exchanges, x.Exchange)
	}
	if v.Lacks(Queues) == "" {
		return layout
	}
	// A binding on a broker shows that its queue exists.
	for end := range v.byEnd {
		if end.Kind == broker.KindQueue && v.queues[end.Name] == nil {
			layout.Queues = append(layout.Queues, end.Name)
		}
	}
	slices.Sort(layout.Queues)
	return layout
}

// Explain follows a client's publish, and refuses it as the broker would if its exchange is missing or internal.
// For each exchange it lists the unmatched bindings that came nearest, up to misses of them.
func (v *Vhost) Explain(m *broker.Message, misses int) (broker.Route, error) {
	route, err := v.routes().Explain(m, misses)
	if err != nil {
		return route, err
	}
	return route, v.checkAlternates(route)
}

// Route follows a message that the broker itself passes on, such as a dead letter. That may enter an internal
// exchange, and from a missing one it reaches nothing.
func (v *Vhost) Route(m *broker.Message) (broker.Route, error) {
	route, err := v.routes().Route(m)
	if err != nil {
		return route, err
	}
	return route, v.checkAlternates(route)
}

// checkAlternates fails if a message ends at an exchange that may have an alternate which is not known.
func (v *Vhost) checkAlternates(route broker.Route) error {
	for hop := range route.Hops() {
		if len(hop.Matched) == 0 && v.doubtful[hop.Exchange] {
			return fmt.Errorf("the route cannot be known, because it is not certain which policy applies to %s", hop.Exchange)
		}
	}
	return nil
}

// Reachable returns some exchanges, and all those that they can pass a message to.
func (v *Vhost) Reachable(from ...string) (reached []string) {
	seen := map[string]bool{}
	for pending := slices.Clone(from); len(pending) > 0; pending = pending[1:] {
		name := pending[0]
		if seen[name] {
			continue
		}
		seen[name] = true
		reached = append(reached, name)
		if alternate, has := v.alternates[name]; has {
			pending = append(pending, alternate)
		}
		for _, b := range v.bySource[name] {
			if b.To == broker.KindExchange {
				pending = append(pending, b.Destination)
			}
		}
	}
	return reached
}
