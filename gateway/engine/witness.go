package engine

import (
	"slices"

	"stompsh/gateway/broker"
)

// Witness is told of all the topology that an engine ever has, and of every message's way through it. Its methods are
// called with the engine locked, so they must neither block nor call the engine.
type Witness interface {
	// Exchange and Queue are called again whenever a policy may have changed what applies. alternate may be nil.
	Exchange(vhost string, x broker.Exchange, alternate *string)
	Queue(vhost string, q broker.Queue, limits broker.Limits)
	Binding(vhost string, b broker.Binding)
	// Routed is called for each publish and each dead letter. The detours leave out alternates that do not exist.
	Routed(vhost string, j broker.Journey)
	// Entered is called when a queue takes a message, which it may not do for all that are routed to it.
	Entered(vhost, queue string)
}

// SetWitness tells w of the topology that is there already, and then of all that follows. nil removes the witness.
func (e *Engine) SetWitness(w Witness) {
	e.lock()
	defer e.unlock()
	e.witness = w
	for _, v := range e.vhosts {
		for _, q := range v.queues {
			q.tellSettings()
		}
		for _, x := range v.exchanges {
			v.tellExchange(x)
			for _, b := range x.outgoing {
				v.tellBinding(b)
			}
		}
	}
}

func (v *vhost) tellExchange(x *exchange) {
	if w := v.engine.witness; w != nil {
		var alternate *string
		if x.hasAlternate {
			alternate = new(x.alternate)
		}
		w.Exchange(v.name, x.Exchange, alternate)
	}
}

func (v *vhost) tellBinding(b *binding) {
	if w := v.engine.witness; w != nil {
		w.Binding(v.name, b.Binding)
	}
}

func (q *queue) tellSettings() {
	if w := q.vhost.engine.witness; w != nil {
		w.Queue(q.vhost.name, q.Queue, q.Limits)
	}
}

func (q *queue) tellEntry() {
	if w := q.vhost.engine.witness; w != nil {
		w.Entered(q.vhost.name, q.Name)
	}
}

// tellRoute tells the witness, of which there must be one, of the route that was recorded last.
func (v *vhost) tellRoute() {
	j := v.lastRoute.journey()
	j.Detours = slices.DeleteFunc(j.Detours, func(name string) bool { return v.exchanges[v.exchanges[name].alternate] == nil })
	v.engine.witness.Routed(v.name, j)
}
