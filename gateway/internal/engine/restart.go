package engine

import "stompsh/gateway/broker"

const restarted = "it is transient, and the broker restarted"

// Restart does what stopping and starting a broker does. Every connection is lost.
func (e *Engine) Restart() {
	e.lock()
	defer e.unlock()
	e.evict(nil, broker.Refuse(broker.ConnectionForced, "the broker is restarting"))
	e.routeDeaths()
	for _, v := range inOrder(e.vhosts) {
		for _, q := range inOrder(v.queues) {
			q.restart()
		}
		for _, x := range inOrder(v.exchanges) {
			v.restartExchange(x)
		}
	}
}

func persistent(m *broker.Message) bool { return m.DeliveryMode == broker.Persistent }

// keeps reports whether a message in this queue outlives a restart.
func (q *queue) keeps(m *broker.Message) bool {
	return q.Durable && (q.kind != broker.Classic || persistent(m))
}

func (q *queue) restart() {
	if !q.Durable {
		q.autoDelete(restarted)
		return
	}
	if q.kind == broker.Classic {
		before := q.ready
		q.ready = backlog{lanes: make([]lane, len(before.lanes))}
		for before.length > 0 {
			if e := before.pop(); q.keeps(e.message) {
				q.ready.push(e)
			} else {
				q.drop(q.release(e), "it is not persistent, and the broker restarted")
			}
		}
	}
	if q.state == broker.Closed {
		q.state = broker.Running
	}
	q.duplicates = q.vhost.engine.flavor.newDeduplicator(q.Arguments)
	q.use()
	q.service()
}

func (v *vhost) restartExchange(x *exchange) {
	switch {
	case v.exchanges[x.Name] != x: // it was auto-deleted along the way
	case x.Durable:
		x.duplicates = v.engine.flavor.newDeduplicator(x.Arguments)
		v.dropHeld(x, "it is not persistent, and the broker restarted", persistent)
	default:
		v.reportOn(x, broker.ExchangeDeleted, restarted, nil, nil)
		v.removeExchange(x)
	}
}
