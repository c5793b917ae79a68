package monitor

import (
	"slices"

	"stompsh/gateway"
	"stompsh/gateway/broker"
)

// topology is what one client has been seen to declare and bind.
type topology struct {
	exchanges map[string]broker.ExchangeType
	queues    map[string]bool
	// bindings are by their destination's name.
	bindings map[string][]broker.Binding
}

func (c *client) declareExchange(name string, kind broker.ExchangeType) {
	t := &c.topology
	if t.exchanges == nil {
		t.exchanges = map[string]broker.ExchangeType{}
	}
	if _, known := t.exchanges[name]; !known {
		c.remember(name, string(kind))
	}
	t.exchanges[name] = kind
}

func (c *client) useQueue(name string) {
	t := &c.topology
	if t.queues == nil {
		t.queues = map[string]bool{}
	}
	if !t.queues[name] {
		t.queues[name] = true
		c.remember(name)
	}
}

func (c *client) dropQueue(name string) {
	t := &c.topology
	for _, b := range t.bindings[name] {
		c.forget(b.Source, b.Key)
	}
	if t.queues[name] {
		c.forget(name)
	}
	delete(t.bindings, name)
	delete(t.queues, name)
}

// bind leaves out the arguments, which may be large. So a binding to a headers exchange is taken to match everything.
func (c *client) bind(b broker.Binding) {
	c.checkBinding43(b)
	c.unbind(b)
	t := &c.topology
	if t.bindings == nil {
		t.bindings = map[string][]broker.Binding{}
	}
	t.bindings[b.Destination] = append(t.bindings[b.Destination], b)
	c.remember(b.Source, b.Key)
}

func (c *client) unbind(b broker.Binding) {
	known := c.topology.bindings[b.Destination]
	same := func(other broker.Binding) bool { return other.Source == b.Source && other.Key == b.Key }
	at := slices.IndexFunc(known, same)
	if at < 0 {
		return
	}
	c.forget(b.Source, b.Key)
	if len(known) == 1 {
		delete(c.topology.bindings, b.Destination)
		return
	}
	c.topology.bindings[b.Destination] = slices.Delete(known, at, at+1)
}

// routes reports whether the message is likely to reach a queue of this topology.
func (t *topology) routes(m *broker.Message) bool {
	if m.Exchange == "" {
		return t.queues[m.RoutingKey]
	}
	kind := t.exchanges[m.Exchange]
	for _, bindings := range t.bindings {
		for _, b := range bindings {
			if b.Source != m.Exchange || b.To != broker.KindQueue {
				continue
			}
			if b.Key == m.RoutingKey || kind == broker.Fanout || kind != broker.Direct && gateway.MatchTopic(b.Key, m.RoutingKey) {
				return true
			}
		}
	}
	return false
}
