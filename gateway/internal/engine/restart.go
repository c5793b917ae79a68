package engine

import "stompsh/gateway/broker"

const restarted = "it is transient, and the broker restarted"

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

func (q *queue) restart() {
	if !q.Durable {
		q.autoDelete(restarted)
		return
	}
	if q.kind == broker.Classic {
		before := q.ready
		q.ready = readyList{levels: make([]priorityLevel, len(before.levels))}
		for before.length > 0 {
			if e := before.pop(); q.persists(e.message) {
				q.ready.push(e)
			} else {
				q.drop(q.untrack(e), "it is not persistent, and the broker restarted")
			}
		}
	}
	if q.state == broker.Closed {
		q.state = broker.Running
	}
	q.duplicates.forgetAll()
	q.resetIdleTimer()
	q.dispatch()
}

func (v *vhost) restartExchange(x *exchange) {
	switch {
	case v.exchanges[x.Name] != x: // It was auto-deleted earlier in this restart.
	case x.Durable:
		x.duplicates.forgetAll()
		v.dropDelayed(x, "it is not persistent, and the broker restarted", persistent)
	default:
		v.reportOn(x, broker.ExchangeDeleted, restarted, nil, nil)
		v.removeExchange(x)
	}
}
