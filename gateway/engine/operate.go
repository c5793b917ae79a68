package engine

import (
	"context"
	"slices"

	"stompsh/gateway/broker"
)

// This file makes View a broker.Operator.

func (w View) Health(context.Context) (broker.Health, error) {
	e := w.engine
	e.lock()
	defer e.unlock()
	health := broker.Health{
		Product: "stompsh",
		Version: "as " + e.flavor.product + " " + e.flavor.version,
		Alarms:  []broker.Alarm{},
		Nodes:   []broker.Node{{Name: NodeName, Running: true}},
	}
	if e.memoryFull() || e.memoryFreed != nil {
		health.Alarms = []broker.Alarm{{Node: "the engine", Resource: "memory"}}
	}
	return health, nil
}

// Release returns the broker that the engine imitates.
func (e *Engine) Release() broker.Release {
	return broker.Release{LavinMQ: e.options.LavinMQ, Version: e.flavor.version}
}

func (w View) Vhosts(context.Context) ([]broker.VhostInfo, error) {
	w.engine.lock()
	defer w.engine.unlock()
	return mapSlice(sortedValues(w.engine.vhosts), (*vhost).info), nil
}

func (v *vhost) info() broker.VhostInfo {
	var ready, unacked int
	for _, q := range v.queues {
		depth, _ := q.depth()
		ready += depth
		unacked += q.unacked
	}
	return broker.VhostInfo{
		Vhost:   broker.Vhost{Name: v.name, DefaultQueueType: v.defaultType},
		Ready:   broker.Counted(ready),
		Unacked: broker.Counted(unacked),
	}
}

// Links returns none, since the engine has neither shovels nor federation.
func (View) Links(context.Context) ([]broker.Link, error) { return nil, nil }

func (w View) CloseConnection(_ context.Context, peer string) error {
	return w.CloseConnectionFor(peer, ClosedByOperator)
}

// ClosedByOperator is the reason that RabbitMQ gives a client, if the operator has given none.
const ClosedByOperator = "Closed via management plugin"

// CloseConnectionFor is CloseConnection with the reason that the client is given.
func (w View) CloseConnectionFor(peer, reason string) error {
	return w.change(func(v *vhost) error {
		isMeant := func(c *Conn) bool { return c.vhost == v && c.info.Peer == peer && peer != "" }
		if !slices.ContainsFunc(v.connections(), isMeant) {
			return broker.Refuse(broker.NotFound, "no connection '%s'", peer)
		}
		v.engine.closeConnections(isMeant, broker.Refuse(broker.ConnectionForced, "%s", reason))
		return nil
	})
}
