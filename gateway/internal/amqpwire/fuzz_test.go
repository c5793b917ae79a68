package amqpwire

import (
	"bufio"
	"bytes"
	"testing"

	"stompsh/gateway/broker"
)

func TestNestingIsLimited(t *testing.T) {
	var table broker.Table
	for depth := 1; depth <= broker.MaxNesting+1; depth++ {
		d := NewDecoder(Buffer(nil).Table(table))
		if d.Table(); (d.Err != nil) != (depth > broker.MaxNesting) || (table.Check() != nil) != (d.Err != nil) {
			t.Fatalf("at depth %d: %v, %v", depth, d.Err, table.Check())
		}
		table = broker.Table{{Name: "inner", Value: table}}
	}
}

// FuzzDecode reads frames as content headers. Whatever decodes must encode to something that decodes the same.
func FuzzDecode(f *testing.F) {
	f.Add([]byte(Buffer(nil).Content(1, &broker.Message{Body: []byte("x"), Properties: broker.Properties{Type: "t", HasPriority: true, Headers: broker.Table{
		{Name: "a", Value: broker.Array{broker.Int16(1), broker.Table{{Name: "b", Value: broker.Decimal{}}}, broker.Bytes("c")}},
	}}}, 4096)))
	f.Fuzz(func(t *testing.T, wire []byte) {
		r := Reader{In: bufio.NewReader(bytes.NewReader(wire)), MaxPayload: 4096}
		for frame, err := r.Read(); err == nil; frame, err = r.Read() {
			var first, second broker.Properties
			d := NewDecoder(frame.Payload)
			_, _ = d.Long(), d.LongLong()
			if d.Properties(&first); d.Err != nil {
				continue
			}
			encoded := Buffer(nil).Properties(&first)
			d = NewDecoder(encoded)
			if d.Properties(&second); d.Err != nil || !bytes.Equal(encoded, Buffer(nil).Properties(&second)) {
				t.Fatalf("%+v became %+v, %v", first, second, d.Err)
			}
		}
	})
}
