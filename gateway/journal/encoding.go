package journal

import (
	"math"
	"slices"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/amqpwire"
)

// A log holds its movements and messages encoded. As structs, they would have so many pointers that following those
// at each collection of garbage would slow a flood by a tenth.

// appendMovement leaves out the Seq, the Number, the Message and its Size.
func appendMovement(b amqpwire.Buffer, m *broker.Movement) amqpwire.Buffer {
	b = b.LongLong(uint64(m.At.UnixNano())).LongLong(uint64(m.Times)).ShortString(string(m.Kind))
	for _, text := range [...]string{m.Exchange, m.Key, m.Client, m.Consumer, m.Queue, m.Reason} {
		b = b.LongString(text)
	}
	b = b.Long(uint32(len(m.Counts)))
	for _, c := range m.Counts {
		b = b.LongString(c.Queue).LongLong(uint64(c.Ready)).LongLong(uint64(c.Unacked))
	}
	if m.Path == nil {
		return b
	}
	b = b.Long(uint32(len(m.Path.Queues)))
	for _, name := range m.Path.Queues {
		b = b.LongString(name)
	}
	for _, leg := range m.Path.Legs {
		b = b.Flags(leg.IsAlternate).LongString(leg.Source).ShortString(string(leg.To)).LongString(leg.Destination)
		b = b.LongString(leg.Key).Table(leg.Arguments)
	}
	return b
}

// decoderOf takes any depth of tables, since it reads only what was encoded here.
func decoderOf(encoded []byte) amqpwire.Decoder {
	d := amqpwire.NewDecoder(encoded)
	d.MaxNesting = math.MaxInt
	return d
}

func decodeMovement(encoded []byte) (m broker.Movement) {
	d := decoderOf(encoded)
	m.At, m.Times, m.Kind = time.Unix(0, int64(d.LongLong())), int(d.LongLong()), broker.MovementKind(d.ShortString())
	for _, text := range [...]*string{&m.Exchange, &m.Key, &m.Client, &m.Consumer, &m.Queue, &m.Reason} {
		*text = d.LongString()
	}
	for range d.Long() {
		m.Counts = append(m.Counts, broker.QueueCounts{Queue: d.LongString(), Ready: int(d.LongLong()), Unacked: int(d.LongLong())})
	}
	if len(d.Rest()) == 0 {
		return m
	}
	m.Path = &broker.Path{}
	for range d.Long() {
		m.Path.Queues = append(m.Path.Queues, d.LongString())
	}
	for len(d.Rest()) > 0 && d.Err == nil {
		leg := broker.Leg{IsAlternate: d.Flag()}
		leg.Source, leg.To, leg.Destination = d.LongString(), broker.Kind(d.ShortString()), d.LongString()
		leg.Key, leg.Arguments = d.LongString(), d.Table()
		m.Path.Legs = append(m.Path.Legs, leg)
	}
	return m
}

// appendMessage cuts a long body, and leaves out headers that are too large.
func appendMessage(b amqpwire.Buffer, m *broker.Message) amqpwire.Buffer {
	properties := m.Properties
	if m.Headers.Size() > MaxHeaders {
		properties.Headers = broker.Table{{Name: HeadersLeftOut, Value: broker.String("too large to keep")}}
	}
	b = b.LongString(m.Exchange).LongString(m.RoutingKey).Properties(&properties)
	// The sections of AMQP 1.0 repeat the headers, so they are kept only with those.
	o := m.Original
	keepsSections := o != nil && m.Headers.Size() <= MaxHeaders && len(o.Annotations)+len(o.Bare)-len(m.Body) <= MaxHeaders
	b = b.Flags(keepsSections)
	if keepsSections {
		b = b.LongString(string(o.Annotations)).LongString(string(keptBare(m)))
	}
	return append(b, m.Body[:min(len(m.Body), MaxBody)]...)
}

// keptBare returns a bare message, with an empty body in place of one that is too large to keep.
func keptBare(m *broker.Message) []byte {
	bare := m.Original.Bare
	if len(m.Body) <= MaxBody {
		return bare
	}
	sections, _ := amqp10.ParseSections(bare) // They were checked when the message came in.
	fromBody := len(sections.Body) + len(sections.Footer)
	return amqp10.AppendData(slices.Clip(bare[:len(bare)-fromBody]), nil)
}

// decodeMessage shares the body with what it is given.
func decodeMessage(encoded []byte) *broker.Message {
	d := decoderOf(encoded)
	m := &broker.Message{Exchange: d.LongString(), RoutingKey: d.LongString()}
	d.Properties(&m.Properties)
	if d.Flag() {
		m.Original = &broker.Original{Annotations: []byte(d.LongString()), Bare: []byte(d.LongString())}
	}
	m.Body = d.Rest()
	return m
}

// StartOf returns a copy of as much of a message as a log keeps.
func StartOf(m *broker.Message) *broker.Message { return decodeMessage(appendMessage(nil, m)) }
