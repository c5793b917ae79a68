package engine

import "stompsh/gateway/broker"

// The reasons for what a restart removes.
const (
	lostAsTransient     = "it is transient, and the broker restarted"
	lostAsNotPersistent = "it is not persistent, and the broker restarted"
)

// Restart does what stopping and starting a broker does. Every connection is lost.
func (e *Engine) Restart() {
	e.lock()
	defer e.unlock()
	e.closeConnections(anyConn, broker.Refuse(broker.ConnectionForced, "the broker is restarting"))
	e.routeDeadLetters()
	for _, v := range sortedValues(e.vhosts) {
		for _, q := range sortedValues(v.queues) {
			q.restart()
		}
		for _, x := range sortedValues(v.exchanges) {
			v.restartExchange(x)
		}
	}
}

func persistent(m *broker.Message) bool { return m.DeliveryMode == broker.Persistent }

// persists reports whether a message in this queue outlives a restart.
func (q *queue) persists(m *broker.Message) bool {
	return q.Durable && (q.kind != broker.Classic || persistent(m))
}

// stores reports whether a message in this queue is written to disk.
func (q *queue) stores(m *broker.Message) bool {
	return q.persists(m) || q.Durable && q.vhost.engine.options.KeepTransient
}

func (q *queue) restart() {
	if !q.Durable {
		q.autoDelete(lostAsTransient)
		return
	}
	if q.kind == broker.Classic {
		before := q.ready
		q.ready = readyList{limits: &q.Limits, levels: make([]priorityLevel, len(before.levels))}
		for before.length > 0 {
			if e := before.pop(); q.persists(e.message) {
				q.ready.push(e)
			} else {
				q.drop(q.untrack(e), lostAsNotPersistent)
			}
		}
	}
	if q.state == broker.Closed {
		q.state = broker.Running
	}
	q.restartHeld()
	q.duplicates.forgetAll()
	q.resetIdleTimer()
	q.dispatch()
}

func (v *vhost) restartExchange(x *exchange) {
	switch {
	case v.exchanges[x.Name] != x: // It was auto-deleted earlier in this restart.
	case x.Durable:
		x.duplicates.forgetAll()
		v.dropDelayed(x, lostAsNotPersistent, persistent)
	default:
		v.reportOn(x, broker.ExchangeDeleted, lostAsTransient, nil, nil)
		v.removeExchange(x)
	}
}
