package convert_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/amqp10/amqp10test"
	"stompsh/gateway/formats/convert"
)

// dice draws messages that lean towards the names and values which a conversion treats apart.
type dice struct{ *rand.Rand }

func newDice(seed int) dice { return dice{rand.New(rand.NewPCG(uint64(seed), 0))} }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// perhaps returns the zero value more often than not.
func perhaps[T any](d dice, from ...T) (chosen T) {
	if d.IntN(3) > 0 {
		return chosen
	}
	return pick(d, from...)
}

// some returns a few of the names, each once.
func (d dice) some(names ...string) (chosen []string) {
	for _, i := range d.Perm(len(names))[:d.IntN(4)] {
		chosen = append(chosen, names[i])
	}
	return chosen
}

const anID = "urn:uuid:0a1b2c3d-0000-4000-8000-00000000cafe"

func long(n int) string { return strings.Repeat("z", n) }

func section(kind amqp10.Descriptor, v amqp10.Value) []byte {
	return amqp10.AppendSection(nil, kind, v)
}

func symbols(namesAndValues ...any) (m amqp10.Map) {
	for i := 0; i < len(namesAndValues); i += 2 {
		value, _ := namesAndValues[i+1].(amqp10.Value)
		m = m.With(fmt.Sprint(namesAndValues[i]), value)
	}
	return m
}

var oneDeath = symbols("ttl", amqp10.Uint(7), "queue", amqp10.String("q"), "reason", amqp10.Symbol("expired"), "count", amqp10.Ulong(2),
	"first-time", amqp10.Timestamp(1500), "last-time", amqp10.Timestamp(9500), "exchange", amqp10.String("x"),
	"routing-keys", amqp10.Array{amqp10.String("k")})

func (d dice) message10() amqp10.Message {
	m := amqp10.Message{Header: amqp10.Header{
		Durable:  d.IntN(2) == 0,
		Priority: perhaps(d, amqp10.Some[uint8](0), amqp10.Some[uint8](4), amqp10.Some[uint8](200)),
		TTL:      perhaps(d, amqp10.Some[uint32](600_000), amqp10.Some[uint32](1<<32-1)),
	}}
	for _, name := range d.some("x-a", "x-b", "x-opt-c", "x-"+long(254), "x-death", "x-opt-deaths", "x-cc", "x-exchange", "x-routing-key",
		"x-basic-type", "x-basic-other", "x-message-id", "x-opt-rabbitmq-received-time", "x-delivery-count", "x-first-death-queue") {
		m.Annotations = m.Annotations.With(name, d.annotation(name))
	}
	for _, name := range perhaps(d, d.some("x-basic-priority", "x-basic-expiration", "x-basic-delivery-mode")) {
		m.Header = amqp10.Header{} // Where the two disagree, RabbitMQ tells each protocol another thing.
		m.Annotations = m.Annotations.With(name, d.annotation(name))
	}
	var s amqp10.Sections
	if d.IntN(4) > 0 {
		s.Properties = d.properties10()
	}
	for _, name := range d.some("a", "b", "", "x-a", "CC", "BCC", "x-correlation-id", "destination", long(256)) {
		s.Application = append(s.Application, amqp10.Pair{Key: amqp10.String(name), Value: amqp10test.Scalar(d.Rand)})
	}
	sequence := section(amqp10.DescribesSequence, amqp10.List{amqp10.Int(1), amqp10.Symbol("two")})
	data := amqp10.AppendData(nil, []byte(fmt.Sprint("body ", d.Uint32())))
	s.Body = pick(d, data, data, amqp10.AppendData(nil, nil), amqp10.AppendData(data, []byte("\x00more")),
		section(amqp10.DescribesValue, amqp10test.Scalar(d.Rand)), sequence, append(sequence, sequence...))
	s.Footer = perhaps(d, section(amqp10.DescribesFooter, symbols("x-sum", amqp10.Uint(5))))
	m.Bare = s.Append(nil)
	return m
}

func (d dice) annotation(name string) amqp10.Value {
	switch name {
	case convert.CC:
		return amqp10.List{amqp10.String("also"), amqp10.String("too")}
	case convert.Deaths:
		return pick[amqp10.Value](d, amqp10.Array{oneDeath, oneDeath[1:]}, amqp10.Array{oneDeath[2:]}, amqp10.List{oneDeath})
	case "x-basic-type", convert.Exchange, convert.RoutingKey:
		return amqp10.String("named")
	case "x-basic-priority":
		return amqp10.Ubyte(3)
	case "x-basic-delivery-mode":
		return pick(d, amqp10.Ubyte(1), amqp10.Ubyte(2))
	case "x-basic-expiration":
		return amqp10.String("700000")
	case "x-opt-rabbitmq-received-time":
		return pick[amqp10.Value](d, amqp10.Timestamp(1234567), amqp10.Long(5))
	}
	for {
		v := amqp10test.Value(d.Rand, 3)
		if _, isDescribed := v.(amqp10.Described); !isDescribed && !hasRefusedArray(v) {
			return v
		}
	}
}

// hasRefusedArray finds the arrays that RabbitMQ cannot decode, so that it ends the publisher's session. So it does for a described annotation.
func hasRefusedArray(v amqp10.Value) bool {
	switch x := v.(type) {
	case amqp10.Described:
		return hasRefusedArray(x.Value)
	case amqp10.List:
		return slices.ContainsFunc(x, hasRefusedArray)
	case amqp10.Map:
		return slices.ContainsFunc(x, func(p amqp10.Pair) bool { return hasRefusedArray(p.Value) })
	case amqp10.Array:
		return slices.ContainsFunc(x, func(item amqp10.Value) bool {
			if described, isDescribed := item.(amqp10.Described); isDescribed {
				item = described.Value
			}
			return item == nil || strings.HasPrefix(item.Type(), "decimal") || hasRefusedArray(item)
		})
	}
	return false
}

func (d dice) properties10() *amqp10.Properties {
	id := func() amqp10.Value {
		return perhaps[amqp10.Value](d, amqp10.UUID{1, 2, 15: 0xfe}, amqp10.Ulong(1<<64-1), amqp10.Binary("\x00\xff"),
			amqp10.String("id"), amqp10.String(anID), amqp10.String(long(255)), amqp10.String(long(256)), amqp10.Int(4))
	}
	return &amqp10.Properties{
		MessageID:          id(),
		CorrelationID:      id(),
		UserID:             perhaps(d, []byte("guest")),
		To:                 perhaps(d, "/queues/elsewhere"),
		Subject:            perhaps(d, "about"),
		ReplyTo:            perhaps(d, "back", "/exchanges/e/k", "/queues/a%20b%2Fc", "/queues/a+b", "/queues/a b", "/queues/a/b", "/queues/%zz", long(256), broker.DirectReplyTo),
		ContentType:        perhaps[amqp10.Symbol](d, "text/plain"),
		ContentEncoding:    perhaps[amqp10.Symbol](d, "gzip"),
		AbsoluteExpiryTime: perhaps(d, amqp10.Some[int64](1000)),
		CreationTime:       perhaps(d, amqp10.Some[int64](1_700_000_000_999)),
		GroupID:            perhaps(d, "group", long(256)),
		GroupSequence:      perhaps(d, amqp10.Some[uint32](9)),
		ReplyToGroupID:     perhaps(d, "others"),
	}
}

func (d dice) message091() *broker.Message {
	m := &broker.Message{Body: pick(d, nil, []byte(fmt.Sprint("body ", d.Uint32())), []byte("\x00\xff")), Properties: broker.Properties{
		ContentType:     perhaps(d, "text/plain"),
		ContentEncoding: perhaps(d, "gzip"),
		CorrelationID:   perhaps(d, "17", anID, "urn:uuid:short"),
		MessageID:       perhaps(d, "id", anID, anID[:9]+strings.ToUpper(anID[9:]), "urn:uuid:"+long(36)),
		ReplyTo:         perhaps(d, "back", "a b/c+d~é", "/queues/q", long(250)),
		Expiration:      perhaps(d, "600000"),
		Type:            perhaps(d, "order", convert.EncodedType),
		UserID:          perhaps(d, "guest"),
		AppID:           perhaps(d, "app"),
		Timestamp:       perhaps[int64](d, 1_700_000_000),
		DeliveryMode:    pick[uint8](d, 0, 1, 2),
		Priority:        perhaps[uint8](d, 1, 9),
	}}
	m.HasPriority = m.Priority > 0
	if m.Type == convert.EncodedType {
		// It is never empty, since RabbitMQ would deliver a message without a body, which the standard forbids.
		encoded := section(amqp10.DescribesValue, amqp10.String("text"))
		m.Body = pick(d, encoded, encoded, []byte("plain"))
	}
	for _, name := range d.some("a", "b", "c", "x-a", "x-b", "CC", "BCC", "x-death", "x-exchange", "x-basic-other", "x-delivery-count", "x-first-death-queue",
		"x-amqp-1.0-properties", "x-amqp-1.0-app-properties", "x-amqp-1.0-message-annotations", "x-amqp-1.0-footer") {
		m.Headers = append(m.Headers, broker.Field{Name: name, Value: d.header(name)})
	}
	if m.Headers.Get("x-amqp-1.0-message-annotations") != nil {
		// Beside a given section, the engine would take these for its own, and show them.
		m.Headers = m.Headers.Without("x-delivery-count").Without("x-first-death-queue")
	}
	return m
}

func (d dice) header(name string) broker.Value {
	switch name {
	case "CC", "BCC":
		return broker.Array{broker.String("by-" + name)}
	case "x-death":
		return broker.Array{broker.Table{{Name: "count", Value: broker.Int(3)}, {Name: "queue", Value: broker.String("q")}}}
	case "x-amqp-1.0-properties":
		return pick[broker.Value](d, broker.Bytes((&amqp10.Sections{Properties: &amqp10.Properties{Subject: "given"}}).Append(nil)), broker.String("no"), broker.Int(1))
	case "x-amqp-1.0-app-properties":
		return broker.String(section(amqp10.DescribesApplicationProperties, amqp10.Map{{Key: amqp10.String("given"), Value: amqp10.Ulong(1)}}))
	case "x-amqp-1.0-message-annotations":
		return broker.String(section(amqp10.DescribesMessageAnnotations, symbols("x-given", amqp10.Symbol("s"))))
	case "x-amqp-1.0-footer":
		return broker.String(section(amqp10.DescribesFooter, symbols("x-sum", amqp10.Uint(5))))
	}
	return d.field(2)
}

func (d dice) field(depth int) broker.Value {
	if depth > 0 && d.IntN(4) == 0 {
		a, b := d.field(depth-1), d.field(depth-1)
		return pick[broker.Value](d, broker.Array{}, broker.Array{a, b}, broker.Table{{Name: "p", Value: a}, {Name: "q", Value: b}})
	}
	return pick[broker.Value](d, broker.String("text é"), broker.String(""), broker.String("a\x00b"), broker.String("\xff"),
		broker.String(long(4096)), broker.String(long(4097)), broker.Bytes("raw"), broker.Bool(true), broker.Bool(false), broker.Void{},
		broker.Int8(-8), broker.Uint8(200), broker.Int16(-16), broker.Uint16(60000), broker.Int32(-32), broker.Uint32(1<<32-1), broker.Int(-1<<63),
		broker.Float32(0.5), broker.Float(-1.25), broker.Timestamp(1_700_000_000), broker.Decimal{Scale: 2, Digits: 1999})
}

// frame returns a SEND that has yet to get its destination.
func (d dice) frame() frames.Frame {
	f := frames.Frame{Command: frames.Send, Body: pick(d, nil, []byte(fmt.Sprint("body ", d.Uint32())))}
	for range 2 {
		for _, line := range d.some("a=1", "b=text é", "x-a=x", "x-death=mine", "persistent=true", "priority=7", "expiration=600000", "type=order",
			"content-type=text/plain", "correlation-id="+anID, "amqp-message-id=id", "reply-to=/queue/back", "timestamp=1700000000", "app-id=app") {
			if name, value, _ := strings.Cut(line, "="); f.Headers.Get(name) == "" {
				f.Headers.Add(name, value)
			}
		}
	}
	return f
}
