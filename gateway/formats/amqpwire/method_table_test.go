package amqpwire

import (
	"bufio"
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"stompsh/gateway/broker"
)

// sampleValue returns a value for the field at index i that differs from those of its neighbours.
func sampleValue(kind fieldType, i int) value {
	switch kind {
	case bitField:
		return value{number: uint64(i % 2)}
	case shortStringField, longStringField:
		return value{text: fmt.Sprint("text-", i)}
	case tableField:
		return value{table: broker.Table{{Name: "index", Value: broker.Int(i)}}}
	}
	return value{number: uint64(200 + i)}
}

// appendSamples encodes sampleValue for each field, packing consecutive bits into one octet.
func appendSamples(b Buffer, fields []field) Buffer {
	var bits []bool
	for i, f := range fields {
		v := sampleValue(f.kind, i)
		switch f.kind {
		case bitField:
			bits = append(bits, v.number == 1)
			if i+1 == len(fields) || fields[i+1].kind != bitField {
				b = b.Flags(bits...)
				bits = nil
			}
		case octetField:
			b = b.Octet(uint8(v.number))
		case shortField:
			b = b.Short(uint16(v.number))
		case longField:
			b = b.Long(uint32(v.number))
		case longLongField:
			b = b.LongLong(v.number)
		case shortStringField:
			b = b.ShortString(v.text)
		case longStringField:
			b = b.LongString(v.text)
		case tableField:
			b = b.Table(v.table)
		}
	}
	return b
}

func TestEveryMethodRoundTrips(t *testing.T) {
	for m, description := range methods {
		t.Run(description.name, func(t *testing.T) {
			wire := Buffer(nil).Method(7, m, func(b Buffer) Buffer { return appendSamples(b, description.fields) })
			r := Reader{In: bufio.NewReader(bytes.NewReader(wire)), MaxPayload: 4096}
			frame, err := r.Read()
			if err != nil || frame.Type != MethodFrame || frame.Channel != 7 {
				t.Fatalf("read %+v, %v", frame, err)
			}
			d := NewDecoder(frame.Payload)
			var call Call
			err = call.Read(Method(d.Long()), &d)
			if err != nil || call.Method != m || len(d.Rest()) != 0 {
				t.Fatalf("decoded %s with %d bytes left, %v", call.Method, len(d.Rest()), err)
			}
			for i, f := range description.fields {
				if f.name == "" {
					continue
				}
				// Looking the field up by name also catches two fields with one name.
				if got, want := *call.field(f.name), sampleValue(f.kind, i); !reflect.DeepEqual(got, want) {
					t.Errorf("%s is %+v, want %+v", f.name, got, want)
				}
			}
		})
	}
}

// The compiler rejects two table entries with one id. This checks that names and ids match one to one.
func TestMethodIDsAreUnique(t *testing.T) {
	classes := map[string]Method{
		"connection": 10, "channel": 20, "access": 30, "exchange": 40,
		"queue": 50, "basic": 60, "confirm": 85, "tx": 90,
	}
	ids := map[string]Method{}
	for m := range methods {
		if other, taken := ids[m.String()]; taken {
			t.Errorf("%s has the ids %#x and %#x", m, uint32(m), uint32(other))
		}
		ids[m.String()] = m
		class, _, _ := strings.Cut(m.String(), ".")
		if m>>16 != classes[class] {
			t.Errorf("%s is in class %d, want %d", m, m>>16, classes[class])
		}
	}
	if got := Method(60<<16 | 41).String(); got != "method 60.41" {
		t.Errorf("an unknown method is named %q", got)
	}
}

// publishPayload is a mandatory basic.publish to the exchange "x" with the key "k", written out by hand.
const publishPayload = "\x00\x3c\x00\x28" + "\x00\x00" + "\x01x" + "\x01k" + "\x01"

func TestPublishDecodesWithoutAllocating(t *testing.T) {
	payload := []byte(publishPayload)
	var call Call
	allocations := testing.AllocsPerRun(10, func() {
		d := NewDecoder(payload)
		if err := call.Read(Method(d.Long()), &d); err != nil {
			t.Fatal(err)
		}
	})
	if allocations != 0 {
		t.Errorf("a repeated publish made %v allocations", allocations)
	}
	want := broker.Table{
		{Name: "exchange", Value: broker.String("x")},
		{Name: "routing-key", Value: broker.String("k")},
		{Name: "mandatory", Value: broker.Bool(true)},
	}
	if call.Method != BasicPublish || !reflect.DeepEqual(call.Fields(), want) {
		t.Errorf("decoded %s %v", call.Method, call.Fields())
	}
}

func TestTruncatedMethodIsSyntaxError(t *testing.T) {
	for end := 4; end < len(publishPayload); end++ {
		d := NewDecoder([]byte(publishPayload[:end]))
		var call Call
		if err := call.Read(Method(d.Long()), &d); broker.CodeOf(err) != broker.SyntaxError {
			t.Errorf("with %d bytes: %v", end, err)
		}
	}
}

func TestFieldsOmitPassword(t *testing.T) {
	d := NewDecoder(Buffer(nil).Table(nil).ShortString("PLAIN").LongString("\x00ann\x00secret").ShortString("en_US"))
	var call Call
	if err := call.Read(ConnectionStartOK, &d); err != nil {
		t.Fatal(err)
	}
	want := broker.Table{
		{Name: "mechanism", Value: broker.String("PLAIN")},
		{Name: "locale", Value: broker.String("en_US")},
	}
	if got := call.Fields(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
