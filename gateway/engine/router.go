package engine

import (
	"cmp"

	"stompsh/gateway/broker"
)

// Router tells where messages would go in one vhost, and publishes nothing. It runs the code that delivers them.
type Router struct{ view View }

// Router returns the router of the view's own vhost.
func (w View) Router() Router { return Router{w} }

// Layout is what decides the routes of a vhost on another broker, or in a file.
type Layout struct {
	Release   broker.Release
	Vhost     string
	Exchanges []broker.Exchange
	// Alternates maps an exchange to its alternate, whether an argument or a policy names that.
	Alternates map[string]string
	Queues     []string
	// Bindings whose ends are missing are passed over.
	Bindings []broker.Binding
}

// NewRouter loads a layout into a scratch engine, whose queues are only names.
func NewRouter(layout Layout) Router {
	vhost := cmp.Or(layout.Vhost, "/") // A file of one vhost does not name it.
	e := New(Options{StopClock: true, Vhosts: []string{vhost}})
	e.flavor = flavorOf(layout.Release)
	v := e.vhosts[vhost]
	for _, spec := range layout.Exchanges {
		x := v.addExchange(spec)
		// Another broker's hash or dice would not pick the queue that the engine's do.
		x.unsupported = x.unsupported || picksOne(spec.Type)
		x.alternate, x.hasAlternate = layout.Alternates[spec.Name]
	}
	for _, name := range layout.Queues {
		v.addQueue(broker.Queue{Name: name}, broker.Classic)
	}
	for _, b := range layout.Bindings {
		_ = v.addBinding(b, nil, nil)
	}
	return Router{e.View(vhost)}
}

// Explain follows a client's publish, and refuses it as the broker would if its exchange is missing or internal.
// For each exchange it lists the unmatched bindings that came nearest, up to misses of them.
func (r Router) Explain(m *broker.Message, misses int) (broker.Route, error) {
	return withVhost(r.view, func(v *vhost) (broker.Route, error) {
		x, err := v.publishTarget(m.Exchange)
		if err != nil {
			return broker.Route{}, err
		}
		return v.explain(x, m, misses)
	})
}

// Route follows a message that the broker itself passes on, such as a dead letter. That may enter an internal
// exchange, and from a missing one it reaches nothing.
func (r Router) Route(m *broker.Message) (broker.Route, error) {
	return withVhost(r.view, func(v *vhost) (broker.Route, error) {
		x := v.exchanges[m.Exchange]
		if x == nil {
			return broker.Route{}, nil
		}
		return v.explain(x, m, 0)
	})
}

// KeysOf returns the routing key of a message, and those in its CC and BCC headers.
func KeysOf(m *broker.Message) []string {
	keys := routingKeys(envelope{message: m})
	if m.Original != nil {
		return keys
	}
	return appendStrings(keys, m.Headers.Get("BCC"))
}
