package convert_test

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
)

func with10(annotations amqp10.Map, s amqp10.Sections) *broker.Message {
	if s.Body == nil {
		s.Body = amqp10.AppendData(nil, []byte("body"))
	}
	return brokertest.Must(convert.From10(amqp10.Message{Annotations: annotations, Bare: s.Append(nil)}))
}

func withProperty(v amqp10.Value) *broker.Message {
	return with10(nil, amqp10.Sections{Application: amqp10.Map{{Key: amqp10.String("p"), Value: v}}})
}

func withAnnotation(name string, v amqp10.Value) *broker.Message {
	return with10(symbols(name, v), amqp10.Sections{})
}

func withHeader(name string, v broker.Value) *broker.Message {
	return &broker.Message{Properties: broker.Properties{Headers: broker.Table{{Name: name, Value: v}}}}
}

func TestWhat091SeesOf10(t *testing.T) {
	of := func(p amqp10.Properties) *broker.Message { return with10(nil, amqp10.Sections{Properties: &p}) }
	header := func(name string, v broker.Value) broker.Properties { return withHeader(name, v).Properties }
	for i, c := range []struct {
		m    *broker.Message
		want broker.Properties
	}{
		{of(amqp10.Properties{MessageID: amqp10.Ulong(7), Subject: "lost", GroupID: "g"}), broker.Properties{MessageID: "7", AppID: "g"}},
		{of(amqp10.Properties{CorrelationID: amqp10.UUID{15: 1}}), broker.Properties{CorrelationID: "urn:uuid:00000000-0000-0000-0000-000000000001"}},
		{of(amqp10.Properties{MessageID: amqp10.Binary("b")}), header("x-message-id", broker.Bytes("b"))},
		{of(amqp10.Properties{ReplyTo: "/queues/a%20b+c"}), broker.Properties{ReplyTo: "a b+c"}},
		{of(amqp10.Properties{ReplyTo: "/queues/a/b"}), broker.Properties{}},
		{of(amqp10.Properties{CreationTime: amqp10.Some[int64](2999)}), broker.Properties{Timestamp: 2}},
		{withProperty(amqp10.Symbol("s")), header("p", broker.String("s"))},
		{withProperty(amqp10.Decimal32{}), broker.Properties{}},
		{withAnnotation("x-cc", amqp10.List{amqp10.String("k")}), header("CC", broker.Array{broker.String("k")})},
		{withAnnotation("x-death", amqp10.Int(1)), broker.Properties{}},
		{withAnnotation("x-basic-type", amqp10.String("order")), broker.Properties{Type: "order"}},
		{withAnnotation("x-basic-priority", amqp10.Ubyte(3)), broker.Properties{Priority: 3, HasPriority: true}},
		{with10(nil, amqp10.Sections{Body: section(amqp10.DescribesValue, nil)}), broker.Properties{Type: convert.EncodedType}},
	} {
		if !reflect.DeepEqual(c.m.Properties, c.want) {
			t.Errorf("case %d: got %+v, want %+v", i, c.m.Properties, c.want)
		}
	}
}

func TestHeadersMayStandForSections(t *testing.T) {
	given := (&amqp10.Sections{Properties: &amqp10.Properties{Subject: "given"}}).Append(nil)
	m := withHeader("x-amqp-1.0-properties", broker.Bytes(given))
	m.MessageID = "replaced"
	if got := convert.To10(m); !bytes.Equal(got.Bare, amqp10.AppendData(given, nil)) || len(got.Annotations) != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestCrashesAreNamed(t *testing.T) {
	for want, m := range map[string]*broker.Message{
		`the application property "p" holds a uuid`:  withProperty(amqp10.UUID{}),
		`the application property "p" holds a char`:  withProperty(amqp10.Char('c')),
		`the annotation "x-a" holds a ulong in a`:    withAnnotation("x-a", amqp10.List{amqp10.Ulong(1)}),
		`the annotation x-opt-deaths has other keys`: withAnnotation("x-opt-deaths", amqp10.Array{oneDeath[2:]}),
		`the header "x-a" holds a decimal`:           withHeader("x-a", broker.Array{broker.Decimal{}}),
		`the header x-amqp-1.0-footer is not`:        withHeader("x-amqp-1.0-footer", broker.String("no")),
		`its type is amqp-1.0`:                       {Properties: broker.Properties{Type: convert.EncodedType}, Body: []byte("plain")},
	} {
		if got := convert.Crashes(m); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for _, m := range []*broker.Message{
		withProperty(amqp10.Ulong(1)), withAnnotation("x-opt-deaths", amqp10.Array{oneDeath}), withHeader("dropped", broker.Array{broker.Decimal{}}),
	} {
		if got := convert.Crashes(m); got != "" {
			t.Errorf("got %q for %+v", got, m.Headers)
		}
	}
}

func TestANullAnnotationCrashesOnly10(t *testing.T) {
	m := withAnnotation("x-a", nil)
	if own, other := convert.CrashesOwn(m), convert.Crashes(m); own != `the annotation "x-a" holds null` || other != "" {
		t.Errorf("got %q and %q", own, other)
	}
}

func TestSizeCountsTheBodyOnceUnlessItIsJoined(t *testing.T) {
	const size = 100_000
	data := amqp10.AppendData(nil, make([]byte, size))
	for want, body := range map[int][]byte{size: data, 2 * size: amqp10.AppendData(data, []byte("more"))} {
		if got := with10(nil, amqp10.Sections{Body: body}).Size(); got < want || got > want+1000 {
			t.Errorf("got %d, want a little over %d", got, want)
		}
	}
}

// A stream spares most messages the conversion, which must make no difference.
func TestStreamedIsTheConversionBothWays(t *testing.T) {
	d, offset := newDice(1), broker.Field{Name: "x-stream-offset", Value: broker.Int(3)}
	spared := 0
	for range 2000 {
		delivery := broker.Delivery{Message: d.message091()}
		got := convert.Streamed(delivery, offset)
		want := convert.WithHeaders(brokertest.Must(convert.From10(convert.Delivered(delivery))), offset)
		want.DeliveryMode = max(want.DeliveryMode, 1)
		got.Headers, want.Headers = got.Headers.Sorted(), want.Headers.Sorted()
		if !reflect.DeepEqual(got.Properties, want.Properties) || !bytes.Equal(got.Body, want.Body) {
			t.Fatalf("got %+v, want %+v", got.Properties, want.Properties)
		}
		if got.Original == nil {
			spared++
		}
	}
	if spared == 0 {
		t.Error("no message was spared")
	}
}

// FuzzConversion checks that whatever is accepted stays whole, and that what 0-9-1 sees of it can be converted again.
func FuzzConversion(f *testing.F) {
	d := newDice(0)
	for range 100 {
		a, b := d.message10(), convert.To10(d.message091())
		f.Add(a.Append(nil))
		f.Add(b.Append(nil))
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		sent, err := amqp10.ParseMessage(wire)
		if err != nil {
			return
		}
		m, err := convert.From10(sent)
		if err != nil {
			return
		}
		convert.Crashes(m)
		convert.RoutingHeaders(m)
		kept := convert.To10(m)
		if !bytes.Equal(kept.Bare, sent.Bare) || !bytes.Equal(convert.EncodeAnnotations(kept.Annotations), convert.EncodeAnnotations(sent.Annotations)) {
			t.Fatalf("sent %+v, kept %+v", sent, kept)
		}
		modified, _ := convert.Modify(m, nil, sent.Annotations)
		view := *m
		view.Original = nil
		convert.Crashes(&view)
		for _, source := range []*broker.Message{modified, &view} {
			delivered := convert.Delivered(broker.Delivery{Message: source})
			again, err := convert.From10(brokertest.Must(amqp10.ParseMessage(delivered.Append(nil))))
			if err != nil {
				t.Fatalf("%+v cannot be read: %v", delivered, err)
			}
			if m.Type != convert.EncodedType && !bytes.Equal(again.Body, m.Body) {
				t.Fatalf("the body %q became %q", m.Body, again.Body)
			}
		}
	})
}
