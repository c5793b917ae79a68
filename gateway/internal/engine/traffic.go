package engine

import (
	"context"
	"slices"
	"time"

	"stompsh/gateway/broker"
)

// meter counts events by the whole second of the engine's clock.
type meter struct {
	second            instant
	current, previous uint32
}

func (m *meter) roll(now instant) {
	switch second := now / instant(time.Second); second - m.second {
	case 0:
	case 1:
		*m = meter{second: second, previous: m.current}
	default:
		*m = meter{second: second}
	}
}

func (m *meter) count(now instant) {
	m.roll(now)
	m.current++
}

// rate is the count of the last second that has ended.
func (m *meter) rate(now instant) float64 {
	m.roll(now)
	return float64(m.previous)
}

// journey is a vhost's latest route. It is overwritten for every message, so it reuses its slices.
type journey struct {
	message  *broker.Message
	diedIn   string
	bindings []*binding
	detours  []*exchange
	queues   []*queue
}

// remember keeps the route that the router has just found.
func (v *vhost) remember(m *broker.Message, diedIn string, reached []*queue) {
	j, r := &v.latest, &v.engine.router
	j.message, j.diedIn, j.queues = m, diedIn, append(j.queues[:0], reached...)
	j.bindings, r.matches = r.matches, j.bindings
	j.detours, r.detours = r.detours, j.detours
}

func (w View) Traffic(context.Context) (broker.Traffic, error) {
	return within(w, func(v *vhost) (broker.Traffic, error) {
		t, now := broker.Traffic{Rates: map[string]broker.Rate{}}, v.engine.clock.now
		for name, q := range v.queues {
			t.Rates[name] = broker.Rate{In: q.arrivals.rate(now), Out: q.deliveries.rate(now)}
		}
		if j := &v.latest; j.message != nil {
			t.Latest = &broker.Journey{
				Message: j.message, DiedIn: j.diedIn, Queues: slices.Clone(names(j.queues)),
				Bindings: each(j.bindings, func(b *binding) broker.Binding { return b.Binding }),
				Detours:  each(j.detours, func(x *exchange) string { return x.Name }),
			}
		}
		return t, nil
	})
}
