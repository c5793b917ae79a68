package engine

import (
	"slices"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/mgmt"
)

// meter counts events by the whole second of the engine's clock.
type meter struct {
	second            instant
	current, previous uint32
	total             uint64
}

// meters count what happens to the messages of a queue, or of a vhost.
type meters struct{ arrivals, deliveries, redeliveries, acks, autoAcks meter }

func (m *meters) report(now instant) mgmt.Counters {
	rateOf := func(one *meter) mgmt.Rate { return mgmt.Rate{Rate: one.rate(now)} }
	return mgmt.Counters{
		Published:   m.arrivals.total,
		Delivered:   m.deliveries.total,
		Redelivered: m.redeliveries.total,
		Acked:       m.acks.total,
		MessageStats: mgmt.MessageStats{
			Publish:      rateOf(&m.arrivals),
			Deliver:      rateOf(&m.deliveries),
			Redeliver:    rateOf(&m.redeliveries),
			Ack:          rateOf(&m.acks),
			DeliverNoAck: rateOf(&m.autoAcks),
		},
	}
}

func (q *queue) flow(now instant) *broker.Flow {
	flow := &broker.Flow{
		In:          q.arrivals.rate(now),
		Out:         q.deliveries.rate(now),
		Redelivered: q.redeliveries.rate(now),
		Acked:       q.acks.rate(now) + q.autoAcks.rate(now),
		Held:        q.unacked,
		Unfinished:  int(max(q.arrivals.total, q.deliveries.total)) - int(q.acks.total+q.autoAcks.total),
		Over:        time.Second,
	}
	// What was delivered in the last second may have been acknowledged in this one.
	flow.Acked = max(flow.Acked, min(flow.Out, flow.Acked+float64(q.acks.current)))
	return flow
}

func (m *meter) roll(now instant) {
	second := now / instant(time.Second)
	switch second - m.second {
	case 0: // It is still the same second.
	case 1:
		*m = meter{second: second, previous: m.current, total: m.total}
	default:
		*m = meter{second: second, total: m.total}
	}
}

func (m *meter) count(now instant) {
	m.roll(now)
	m.current++
	m.total++
}

// rate is the count of the last second that has ended.
func (m *meter) rate(now instant) float64 {
	m.roll(now)
	return float64(m.previous)
}

// lastRoute is a vhost's latest route. It is overwritten for every message, so it reuses its slices.
type lastRoute struct {
	message          *broker.Message
	deadLetteredFrom string
	bindings         []*binding
	tookAlternate    []*exchange
	queues           []*queue
}

// recordRoute keeps the route that the router has just found.
func (v *vhost) recordRoute(m *broker.Message, deadLetteredFrom string, reached []*queue) {
	last := &v.lastRoute
	last.message = m
	last.deadLetteredFrom = deadLetteredFrom
	last.queues = append(last.queues[:0], reached...)
	// Swapping slices with the router saves copying them.
	r := &v.engine.router
	r.number++
	last.bindings, r.matches = r.matches, last.bindings
	last.tookAlternate, r.tookAlternate = r.tookAlternate, last.tookAlternate
	if v.engine.witness != nil {
		v.tellRoute()
	}
}

// journey describes the route that was recorded last.
func (last *lastRoute) journey() broker.Journey {
	return broker.Journey{
		Message:  last.message,
		DiedIn:   last.deadLetteredFrom,
		Queues:   slices.Clone(queueNames(last.queues)),
		Bindings: mapSlice(last.bindings, func(b *binding) broker.Binding { return b.Binding }),
		Detours:  mapSlice(last.tookAlternate, func(x *exchange) string { return x.Name }),
	}
}

// Latest returns the route of the vhost's latest message, or nil if there has been none.
func (w View) Latest() *broker.Journey {
	latest, _ := withVhost(w, func(v *vhost) (*broker.Journey, error) {
		if v.lastRoute.message == nil {
			return nil, nil
		}
		return new(v.lastRoute.journey()), nil
	})
	return latest // A vhost that is gone has none.
}
