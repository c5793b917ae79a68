package amqpwire

import (
	"bufio"
	"bytes"
	"slices"
	"testing"

	"stompsh/gateway/broker"
)

func (b Buffer) publish(channel uint16, key, kind, body string) Buffer {
	b = b.Method(channel, BasicPublish, func(b Buffer) Buffer {
		return b.Short(0).ShortString("").ShortString(key).Flags()
	})
	return b.Content(channel, &broker.Message{Body: []byte(body), Properties: broker.Properties{Type: kind}}, 16)
}

// afterFirstPublish returns a Reader that has read one publish on channel 1, and has next before it.
func afterFirstPublish(t *testing.T, next []byte) *Reader {
	wire := slices.Concat(Buffer(nil).publish(1, "key", "type", "first"), next)
	r := &Reader{In: bufio.NewReaderSize(bytes.NewReader(wire), len(wire)), MaxPayload: 4096}
	for range 3 {
		if _, err := r.Read(); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

func TestOnlyAWholeLikePublishIsARepeat(t *testing.T) {
	like := Buffer(nil).publish(1, "key", "type", "second")
	if body, ok := afterFirstPublish(t, like).ReadRepeat(1); !ok || string(body) != "second" {
		t.Errorf("got %q, %v", body, ok)
	}
	unlike := []Buffer{
		Buffer(nil).publish(2, "key", "type", "second"),
		Buffer(nil).publish(1, "kez", "type", "second"),
		Buffer(nil).publish(1, "key", "typo", "second"),
		Buffer(nil).publish(1, "key", "type", ""),
		Buffer(nil).publish(1, "key", "type", "in several frames"),
	}
	for length := range like {
		unlike = append(unlike, like[:length])
	}
	for _, next := range unlike {
		r := afterFirstPublish(t, next)
		if body, ok := r.ReadRepeat(1); ok || r.In.Buffered() != len(next) {
			t.Errorf("%q gave %q, and left %d bytes", next, body, r.In.Buffered())
		}
	}
}

// FuzzReadRepeat checks that a repeat is what reading its three frames would have given.
func FuzzReadRepeat(f *testing.F) {
	f.Add([]byte(Buffer(nil).publish(1, "key", "type", "second").publish(1, "key", "type", "3")))
	f.Fuzz(func(t *testing.T, next []byte) {
		r := afterFirstPublish(t, next)
		body, ok := r.ReadRepeat(1)
		consumed := slices.Clone(next[:len(next)-r.In.Buffered()])
		if !ok {
			if len(consumed) > 0 {
				t.Fatalf("%q was consumed", consumed)
			}
			return
		}
		fields := r.lastPublish.method[4:]
		want := Buffer(nil).Method(1, BasicPublish, func(b Buffer) Buffer { return append(b, fields...) })
		classAt := len(want) + headSize
		message := &broker.Message{Body: body, Properties: broker.Properties{Type: "type"}}
		want = want.Content(1, message, 4096+frameOverhead)
		copy(consumed[classAt:], want[classAt:classAt+bodySizeAt]) // The server ignores the class and the weight.
		if !bytes.Equal(consumed, want) {
			t.Fatalf("%q gave %q", consumed, body)
		}
	})
}
