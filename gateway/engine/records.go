package engine

import (
	"encoding/json"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine/store"
	"stompsh/gateway/formats/amqpwire"
)

// The records of format 4. Earlier formats only lack some records and optional fields.
// A key is one of these bytes and two 64-bit serials, so that reading in
// order of key finds each record after those that it depends on. The data is in AMQP's field
// encodings. The comments give the key's two numbers and then the data's fields.
const (
	userRecord     = 'A' // user, 0: JSON of the user and their permissions, as in a definitions file
	globalRecord   = 'B' // parameter, 0: name, JSON of the value. There is none until a global parameter is set.
	vhostRecord    = 'a' // vhost, 0: name, default queue type, policies; optionally description, tags; optionally limits, parameters
	exchangeRecord = 'b' // exchange, vhost: name, type, flags, arguments
	queueRecord    = 'c' // queue, vhost: name, type, flags, arguments
	bindingRecord  = 'd' // binding, vhost: source, destination, kind, key, arguments
	messageRecord  = 'e' // queue, position: progress, envelope
	delayedRecord  = 'f' // serial, vhost: progress, envelope
)

func recordKey(kind byte, first, second uint64) string {
	return string(make(amqpwire.Buffer, 0, 17).Octet(kind).LongLong(first).LongLong(second))
}

// write stages a record, or its deletion if fields is nil. fields runs later, without the engine's
// lock, so it must use only values that never change.
func (e *Engine) write(kind byte, first, second uint64, fields func(amqpwire.Buffer) amqpwire.Buffer) {
	if e.store == nil {
		return
	}
	var encode store.Encoder
	if fields != nil {
		encode = func(b []byte) []byte { return fields(b) }
	}
	e.store.Put(recordKey(kind, first, second), encode)
	isTopology := kind < messageRecord
	if isTopology && fields != nil {
		e.mustCommit = true
	}
}

func (v *vhost) save() {
	// The settings are copied, because they may change before the record is encoded.
	defaultType := v.defaultType
	policies := v.policies.specs()
	description := v.description
	tags := v.tags
	limits := v.limits
	parameters := sortedValues(v.runtimeParameters)
	v.engine.write(vhostRecord, v.serial, 0, func(b amqpwire.Buffer) amqpwire.Buffer {
		b = b.LongString(v.name).ShortString(string(defaultType)).Long(uint32(len(policies)))
		for _, p := range policies {
			b = b.LongString(p.Name).LongString(p.Pattern).ShortString(p.ApplyTo)
			b = b.LongLong(uint64(p.Priority)).Flags(p.Operator).Table(p.Definition)
		}
		b = b.LongString(description).Long(uint32(len(tags)))
		for _, tag := range tags {
			b = b.LongString(tag)
		}
		b = b.Table(limits.Table()).Long(uint32(len(parameters)))
		for _, p := range parameters {
			b = appendParameter(b.LongString(p.Component), p)
		}
		return b
	})
}

func (e *Engine) saveGlobal(g globalParameter) {
	e.write(globalRecord, g.serial, 0, func(b amqpwire.Buffer) amqpwire.Buffer { return appendParameter(b, g.Parameter) })
}

// appendParameter writes the value as JSON, since its keys may be longer than an AMQP table's.
func appendParameter(b amqpwire.Buffer, p broker.Parameter) amqpwire.Buffer {
	return b.LongString(p.Name).LongString(string(broker.FormatJSON(p.Value)))
}

// saveUser is called after each change to a user or their permissions.
func (e *Engine) saveUser(u *user) {
	e.accountChanges++
	if e.store == nil {
		return
	}
	var account broker.Accounts
	u.addTo(&account)
	e.write(userRecord, u.serial, 0, func(b amqpwire.Buffer) amqpwire.Buffer {
		text, _ := json.Marshal(account) // It holds only strings and numbers.
		return append(b, text...)
	})
}

func (v *vhost) saveExchange(x *exchange) {
	if !x.Durable {
		return
	}
	v.engine.onCommitFailure(func() {
		if v.exchanges[x.Name] == x {
			v.removeExchange(x)
		}
	})
	spec := x.Exchange
	v.engine.write(exchangeRecord, x.serial, v.serial, func(b amqpwire.Buffer) amqpwire.Buffer {
		b = b.ShortString(spec.Name).ShortString(string(spec.Type))
		return b.Flags(spec.AutoDelete, spec.Internal).Table(spec.Arguments)
	})
}

func (q *queue) save() {
	if !q.Durable {
		return
	}
	spec := q.Queue
	kind := q.declaredType
	paused := q.state == broker.Paused
	q.vhost.engine.write(queueRecord, q.serial, q.vhost.serial, func(b amqpwire.Buffer) amqpwire.Buffer {
		return b.ShortString(spec.Name).ShortString(string(kind)).Flags(spec.AutoDelete, paused).Table(spec.Arguments)
	})
}

func (b *binding) durable() bool {
	return b.source.Durable && (b.queue != nil && b.queue.Durable || b.exchange != nil && b.exchange.Durable)
}

func (v *vhost) saveBinding(b *binding) {
	if !b.durable() {
		return
	}
	v.engine.onCommitFailure(func() { v.detachBinding(b) })
	spec := b.Binding
	v.engine.write(bindingRecord, b.serial, v.serial, func(b amqpwire.Buffer) amqpwire.Buffer {
		b = b.ShortString(spec.Source).ShortString(spec.Destination).ShortString(string(spec.To))
		return b.ShortString(spec.Key).Table(spec.Arguments)
	})
}

// erase stages the deletion of a piece of topology, if it was durable.
func (v *vhost) erase(kind byte, serial uint64, durable bool) {
	if durable {
		v.engine.write(kind, serial, v.serial, nil)
		v.engine.mustCommit = v.engine.store != nil
	}
}

// skew is how far the engine's clock is from the real one. Stored times are real, since the next
// process will have another clock.
func (c *clock) skew() time.Duration { return time.Duration(c.now - instant(time.Now().UnixNano())) }

func (t instant) shifted(by time.Duration) instant {
	if t == never {
		return t
	}
	return t.add(by)
}

// progress is what is stored with a message about how far it has come.
type progress struct {
	// at is when it expires, entered a stream or died, or when its delay in an exchange ends.
	at                        instant
	requeues, nacks, failures uint32
	// retryAt is set while it waits out a delayed retry.
	retryAt instant
	// death is the reason of a dead letter that its queue keeps.
	death string
}

// saveMessage stores a message. What formats 3 and 4 added is there only if a flag says so.
func (e *Engine) saveMessage(kind byte, first, second uint64, env envelope, p progress) {
	e.messagesSaved++
	toReal := -e.clock.skew()
	e.write(kind, first, second, func(b amqpwire.Buffer) amqpwire.Buffer {
		meta := env.copyOfMeta()
		b = b.LongLong(uint64(p.at.shifted(toReal))).Long(p.requeues)
		m := env.message
		b = b.Flags(env.past().HasDied(), p.nacks > 0, p.retryAt != 0, p.death != "", p.failures > 0, meta.past != nil, m.Original != nil)
		if p.nacks > 0 {
			b = b.Long(p.nacks)
		}
		if p.retryAt != 0 {
			b = b.LongLong(uint64(p.retryAt.shifted(toReal)))
		}
		if p.death != "" {
			b = b.ShortString(p.death)
		}
		if p.failures > 0 {
			b = b.Long(p.failures)
		}
		if meta.past != nil {
			b = appendPast(b, meta.past)
		}
		b = b.Long(uint32(len(meta.bccKeys)))
		for _, key := range meta.bccKeys {
			b = b.LongString(key)
		}
		b = b.ShortString(m.Exchange).LongString(m.RoutingKey).Properties(&m.Properties)
		if m.Original != nil {
			// The body is not written again, since the bare message has it.
			return append(b.LongString(string(m.Original.Annotations)), m.Original.Bare...)
		}
		return append(b, m.Body...)
	})
}

func appendPast(b amqpwire.Buffer, p *past) amqpwire.Buffer {
	b = b.Long(uint32(len(p.Deaths)))
	for _, times := range p.Deaths {
		b = b.LongLong(uint64(times.First)).LongLong(uint64(times.Last))
	}
	var published broker.Table
	if p.PublishedDeaths != nil {
		published = broker.Table{{Name: "x-death", Value: p.PublishedDeaths}}
	}
	return b.Table(published).LongString(string(p.Annotations)).Long(p.Failures).Flags(p.rekeyed)
}

// eraseUnacked deletes the records of a deleted queue's unacked messages. Without the queue's own
// record, they could not be loaded.
func (q *queue) eraseUnacked() {
	e := q.vhost.engine
	if e.store == nil || q.unacked == 0 || !q.Durable {
		return
	}
	forget := func(deliveries []unackedDelivery) {
		for _, d := range deliveries {
			if d.queue == q {
				e.write(messageRecord, q.serial, d.position, nil)
			}
		}
	}
	for ch := range e.channels {
		forget(ch.unacked.items)
		for _, p := range ch.postponed {
			forget(p.batch)
		}
	}
}
