package engine

import (
	"context"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/mgmt"
)

// minuteMeter counts the events of the last minute, by the whole second of the engine's clock.
type minuteMeter struct {
	// counts[s%60] is of the second seconds[s%60].
	counts  [60]int
	seconds [60]instant
	total   int
}

func (m *minuteMeter) count(now instant) {
	second := now / instant(time.Second)
	slot := int(second) % len(m.counts)
	if m.seconds[slot] != second {
		m.seconds[slot] = second
		m.counts[slot] = 0
	}
	m.counts[slot]++
	m.total++
}

func (m *minuteMeter) lastMinute(now instant) (sum int) {
	for slot, second := range m.seconds {
		if int(now/instant(time.Second)-second) < len(m.counts) {
			sum += m.counts[slot]
		}
	}
	return sum
}

// report gives the total as the management API does, now and a minute ago.
func (m *minuteMeter) report(now instant) mgmt.Rate {
	recent := m.lastMinute(now)
	return mgmt.Rate{
		Rate:    float64(recent) / time.Minute.Seconds(),
		Samples: []mgmt.Sample{{Count: m.total}, {Count: m.total - recent}},
	}
}

// countUnrouted notes a publish that reached no queue.
func (v *vhost) countUnrouted(x *exchange, now instant) {
	v.unrouted.count(now)
	x.unroutedUntil = now.add(time.Minute)
}

func (w View) Unrouted(context.Context) (broker.Unrouted, error) {
	return withVhost(w, func(v *vhost) (broker.Unrouted, error) {
		now := v.engine.clock.now
		unrouted := broker.Unrouted{Count: broker.Counted(v.unrouted.lastMinute(now))}
		for _, x := range sortedValues(v.exchanges) {
			if x.unroutedUntil > now {
				unrouted.Exchanges = append(unrouted.Exchanges, x.Name)
			}
		}
		return unrouted, nil
	})
}
