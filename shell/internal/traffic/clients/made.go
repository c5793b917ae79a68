package clients

import (
	"cmp"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/snapshot"
)

// This file keeps a ledger of what each client has been seen to declare and bind. It leaves out arguments,
// which may be large. So a binding to a headers exchange is taken to match everything.

func (c *client) declareExchange(name string, kind broker.ExchangeType) {
	if c.made.ExchangeType(name) == "" && kind != "" {
		c.remember(name, string(kind))
	}
	c.made.DeclareExchange(broker.Exchange{Name: name, Type: kind})
	c.own = nil
}

func (c *client) useQueue(name string) {
	if _, known := c.made.Queue(name); !known {
		c.made.UseQueue(name)
		c.remember(name)
	}
}

func (c *client) dropQueue(name string) {
	for _, b := range c.made.BindingsTo(broker.KindQueue, name) {
		c.unbind(b)
	}
	if _, known := c.made.Queue(name); known {
		c.forget(name)
	}
	c.made.Forget(broker.KindQueue, name)
}

func (c *client) bind(b broker.Binding) {
	c.checkBinding43(b)
	if !c.made.HasBinding(b) {
		c.made.Bind(b)
		c.remember(b.Source, b.Key)
		c.own = nil
	}
}

func (c *client) unbind(b broker.Binding) {
	if c.made.HasBinding(b) {
		c.made.Unbind(b)
		c.forget(b.Source, b.Key)
		c.own = nil
	}
}

// catches reports whether a message is likely to reach a queue by what this client has made.
func (c *client) catches(m *broker.Message) bool {
	if m.Exchange == "" {
		_, known := c.made.Queue(m.RoutingKey)
		return known
	}
	if !c.made.Touches(m.Exchange) {
		return false
	}
	if c.own == nil {
		c.own = snapshot.Unseen(c.vhost, "it holds what one client has made")
		c.made.AddTo(c.own)
		assumeTopics(c.own)
	}
	route, _ := c.own.Route(m) // A message that the broker refuses reaches nothing.
	return len(route.Queues)+len(route.Possible) > 0
}

// assumeTopics takes each exchange that a client has used without declaring it for a topic exchange, which matches
// all that a direct one would.
func assumeTopics(v *snapshot.Vhost) {
	var undeclared []string
	for _, b := range v.Bindings {
		if v.Exchange(b.Source) == nil {
			undeclared = append(undeclared, b.Source)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(undeclared))) {
		v.Exchanges = append(v.Exchanges, broker.ExchangeInfo{Exchange: broker.Exchange{Name: name, Type: broker.Topic}})
	}
	v.Index()
}

// followTopology takes a method, or a management request. lastQueue is the one that an empty name stands for.
func (c *client) followTopology(lastQueue string, f *wiretap.Frame) {
	binding := func(to broker.Kind) broker.Binding {
		destination := cmp.Or(f.Text("destination"), lastQueue)
		return broker.Binding{Source: f.Text("source"), Destination: destination, To: to, Key: f.Text("routing-key")}
	}
	switch f.Name {
	case "exchange.declare":
		if !f.Flag("passive") {
			c.declareExchange(f.Text("exchange"), broker.ExchangeType(f.Text("type")))
		}
	case "queue.delete":
		c.dropQueue(cmp.Or(f.Text("queue"), lastQueue))
	case "queue.bind":
		c.bind(binding(broker.KindQueue))
	case "exchange.bind":
		c.bind(binding(broker.KindExchange))
	case "queue.unbind":
		c.unbind(binding(broker.KindQueue))
	case "exchange.unbind":
		c.unbind(binding(broker.KindExchange))
	}
}
