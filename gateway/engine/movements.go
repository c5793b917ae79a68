package engine

import (
	"bytes"
	"slices"

	"stompsh/gateway/broker"
)

// Limits on what is sampled between two calls of Movements. Once they are reached, sampling costs next to nothing.
const (
	maxFollowed    = 8
	maxMovements   = 200
	maxSampledBody = 2 << 10
)

// sample holds the movements of some of a vhost's messages. The zero sample takes none.
type sample struct {
	// room is how many more messages may be followed.
	room      int
	movements []broker.Movement
	// partial is true if something was left out.
	partial bool
}

// Movements returns what has happened to a sample of the messages since the last call, and whether
// anything was left out.
// The first call starts the sampling.
func (w View) Movements() (movements []broker.Movement, partial bool) {
	_ = w.change(func(v *vhost) error { // In a vhost that does not exist, nothing moves.
		movements, partial = v.sample.movements, v.sample.partial
		v.sample = sample{room: maxFollowed}
		return nil
	})
	return movements, partial
}

func (env envelope) isSampled() bool { return env.meta != nil && env.meta.number != 0 }

// follows reports whether a message is in the sample. It takes it in if there is room.
func (v *vhost) follows(env *envelope) bool {
	s := &v.sample
	followed := env.isSampled()
	if len(s.movements) >= maxMovements || !followed && s.room == 0 {
		s.partial = true
		return false
	}
	if !followed {
		s.room--
		v.engine.followed++
		meta := env.copyOfMeta()
		meta.number = v.engine.followed
		env.meta = &meta
	}
	return true
}

// move records a movement of a message for which follows was true.
func (v *vhost) move(env envelope, m broker.Movement) {
	shown := *env.message
	shown.Body = bytes.Clone(shown.Body[:min(len(shown.Body), maxSampledBody)])
	if shown.Headers.Size() > 8*maxSampledBody {
		shown.Headers = broker.Table{{Name: "(headers)", Value: broker.String("too large to show")}}
	}
	m.Number = env.meta.number
	m.Message = &shown
	m.Size = len(env.message.Body)
	v.sample.movements = append(v.sample.movements, m)
}

// moveAt records what has happened to a message at a queue, or at one of its consumers.
func (q *queue) moveAt(env *envelope, kind broker.MovementKind, c *consumer, reason string) {
	if !q.vhost.follows(env) {
		return
	}
	m := broker.Movement{Kind: kind, Queue: q.Name, Reason: reason}
	if c != nil {
		m.Client = c.channel.conn.info.Name
		m.Consumer = c.Tag
	}
	q.vhost.move(*env, m)
}

func movementOf(verdict broker.Verdict) broker.MovementKind {
	switch verdict {
	case broker.Ack:
		return broker.MoveAcked
	case broker.Reject:
		return broker.MoveRejected
	default:
		return broker.MoveRequeued
	}
}

// maxShownRoute limits the queues and the bindings of a sampled route.
const maxShownRoute = 200

// journey describes the route that was recorded last, with at most limit of its queues and of its bindings.
func (last *lastRoute) journey(limit int) broker.Journey {
	queues := last.queues[:min(len(last.queues), limit)]
	bindings := last.bindings[:min(len(last.bindings), limit)]
	return broker.Journey{
		Message:  last.message,
		DiedIn:   last.deadLetteredFrom,
		Queues:   slices.Clone(queueNames(queues)),
		Bindings: mapSlice(bindings, func(b *binding) broker.Binding { return b.Binding }),
		Detours:  mapSlice(last.tookAlternate, func(x *exchange) string { return x.Name }),
	}
}
