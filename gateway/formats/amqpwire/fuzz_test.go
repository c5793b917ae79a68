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
		d.Table()
		tooDeep := depth > broker.MaxNesting
		if (d.Err != nil) != tooDeep || (table.Check() != nil) != tooDeep {
			t.Fatalf("at depth %d: %v, %v", depth, d.Err, table.Check())
		}
		table = broker.Table{{Name: "inner", Value: table}}
	}
}

// FuzzDecode reads frames as content headers. Whatever decodes must encode to something that decodes the same.
func FuzzDecode(f *testing.F) {
	nested := broker.Array{broker.Int16(1), broker.Table{{Name: "b", Value: broker.Decimal{}}}, broker.Bytes("c")}
	properties := broker.Properties{Type: "t", HasPriority: true, Headers: broker.Table{{Name: "a", Value: nested}}}
	f.Add([]byte(Buffer(nil).Content(1, &broker.Message{Body: []byte("x"), Properties: properties}, 4096)))
	f.Fuzz(func(t *testing.T, wire []byte) {
		r := Reader{In: bufio.NewReader(bytes.NewReader(wire)), MaxPayload: 4096}
		for frame, err := r.Read(); err == nil; frame, err = r.Read() {
			var first, second broker.Properties
			d := NewDecoder(frame.Payload)
			d.Long()     // class id and weight
			d.LongLong() // body size
			d.Properties(&first)
			if d.Err != nil {
				continue
			}
			encoded := Buffer(nil).Properties(&first)
			d = NewDecoder(encoded)
			d.Properties(&second)
			if d.Err != nil || !bytes.Equal(encoded, Buffer(nil).Properties(&second)) {
				t.Fatalf("%+v became %+v, %v", first, second, d.Err)
			}
		}
	})
}
