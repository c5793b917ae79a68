package engine

import (
	"maps"
	"slices"
	"time"

	"stompsh/gateway/broker"
)

// delayed is a message that a delayed-message exchange holds.
type delayed struct {
	letter
	timer
}

// delayOf returns how long the exchange holds the message back. It takes x-delay as text too,
// since that is all that STOMP can send.
func (x *exchange) delayOf(m *broker.Message) time.Duration {
	if x.Type != delayedMessage {
		return 0
	}
	value := m.Headers.Get("x-delay")
	if text, ok := value.(broker.String); ok {
		value, _ = broker.ParseJSON([]byte(text)) // nil, and so no delay, unless it is JSON
	}
	return millisecondsOf(value) % forever
}

func (v *vhost) hold(x *exchange, l letter, until instant) {
	d, serial := &delayed{letter: l}, v.engine.nextSerial()
	d.fire = func() {
		v.unhold(x, serial)
		queues := v.route(x, routingKeys(l), l.message.Headers)
		if v.remember(l.message, "", queues); len(queues) == 0 {
			v.reportOn(x, broker.Dropped, "its delay ended, and it reached no queue", l.message, nil)
		} else {
			v.reportOn(x, broker.Released, "its delay ended", l.message, names(queues))
		}
		for _, q := range queues {
			q.enqueue(l)
		}
	}
	if x.held == nil {
		x.held = map[uint64]*delayed{}
	}
	x.held[serial] = d
	if v.engine.memory += weight(l.message); x.Durable && persistent(l.message) {
		v.engine.saveLetter(delayedRecord, serial, v.serial, l, until, 0)
	}
	v.engine.clock.set(&d.timer, until)
}

func (v *vhost) unhold(x *exchange, serial uint64) {
	d := x.held[serial]
	delete(x.held, serial)
	v.engine.clock.clear(&d.timer)
	v.engine.memory -= weight(d.message)
	v.engine.write(delayedRecord, serial, v.serial, nil)
}

// dropHeld drops the held messages that keep does not want.
func (v *vhost) dropHeld(x *exchange, reason string, keep func(*broker.Message) bool) {
	for _, serial := range slices.Sorted(maps.Keys(x.held)) {
		if d := x.held[serial]; !keep(d.message) {
			v.unhold(x, serial)
			v.reportOn(x, broker.Dropped, reason, d.message, nil)
		}
	}
}

func (v *vhost) reportOn(x *exchange, kind broker.EventKind, reason string, m *broker.Message, to []string) {
	v.report(broker.Event{Kind: kind, Subject: broker.KindExchange, Name: x.Name, Reason: reason, Message: m, To: to})
}
