package engine

import (
	"maps"
	"slices"
	"time"

	"stompsh/gateway/broker"
)

// delayedEnvelope is a message that a delayed-message exchange holds.
type delayedEnvelope struct {
	envelope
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
		value, _ = broker.ParseJSON([]byte(text)) // Text that is not JSON gives nil, and so no delay.
	}
	delay := millisecondsOf(value)
	if delay == forever {
		return 0 // The header is missing or invalid.
	}
	return delay
}

// addDelayed holds a message in the exchange until the given time, and then routes it.
func (v *vhost) addDelayed(x *exchange, env envelope, until instant) {
	d := &delayedEnvelope{envelope: env}
	serial := v.engine.nextSerial()
	d.fire = func() {
		v.removeDelayed(x, serial)
		queues := v.route(x, routingKeys(env), env.message)
		v.recordRoute(env.message, "", queues)
		if v.follows(&env) {
			v.moveAlongRoute(env, broker.Movement{Kind: broker.MoveReleased})
		}
		if len(queues) == 0 {
			v.reportOn(x, broker.Dropped, "its delay ended, and it reached no queue", env.message, nil)
		} else {
			v.reportOn(x, broker.Released, "its delay ended", env.message, queueNames(queues))
		}
		for _, q := range queues {
			q.enqueue(env)
		}
	}
	if x.delayedMessages == nil {
		x.delayedMessages = map[uint64]*delayedEnvelope{}
	}
	x.delayedMessages[serial] = d
	v.engine.memory += env.size()
	if x.Durable && (persistent(env.message) || v.engine.options.KeepTransient) {
		v.engine.saveMessage(delayedRecord, serial, v.serial, env, progress{at: until})
	}
	v.engine.clock.set(&d.timer, until)
}

func (v *vhost) removeDelayed(x *exchange, serial uint64) {
	d := x.delayedMessages[serial]
	delete(x.delayedMessages, serial)
	v.engine.clock.clear(&d.timer)
	v.engine.memory -= d.size()
	v.engine.write(delayedRecord, serial, v.serial, nil)
}

// dropDelayed drops the exchange's delayed messages, except those for which keep returns true.
func (v *vhost) dropDelayed(x *exchange, reason string, keep func(*broker.Message) bool) {
	for _, serial := range slices.Sorted(maps.Keys(x.delayedMessages)) {
		if d := x.delayedMessages[serial]; !keep(d.message) {
			v.removeDelayed(x, serial)
			v.reportOn(x, broker.Dropped, reason, d.message, nil)
			if v.follows(&d.envelope) {
				v.move(d.envelope, broker.Movement{Kind: broker.MoveDropped, Reason: reason})
			}
		}
	}
}

func (v *vhost) reportOn(x *exchange, kind broker.EventKind, reason string, m *broker.Message, to []string) {
	v.report(broker.Event{Kind: kind, Subject: broker.KindExchange, Name: x.Name, Reason: reason, Message: m, To: to})
}
