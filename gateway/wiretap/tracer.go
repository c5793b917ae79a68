package wiretap

import (
	"encoding/binary"
	"sync"

	"stompsh/gateway/formats/amqp10"
)

// Tracer is a Decoder for one end of a connection of AMQP 1.0, which has its frames decoded already. It names each frame's link,
// and leaves out tokens. It is safe for concurrent use.
type Tracer struct {
	isOn    func() bool
	mu      sync.Mutex // guards decoder
	decoder *Decoder
}

// NewTracer returns a tracer that calls show for each frame while isOn returns true.
func NewTracer(isOn func() bool, show func(*Frame)) *Tracer {
	t := &Tracer{isOn: isOn}
	t.decoder = NewDecoder(AMQP10, FrameFunc(func(f *Frame) {
		if isOn() {
			show(f)
		}
	}))
	t.decoder.Write(ToBroker, []byte(amqp10.SASLHeader))
	t.decoder.Write(ToClient, []byte(amqp10.SASLHeader))
	return t
}

// Trace must be given every frame, so that it knows the links when it is turned on. The payload may be in several parts.
func (t *Tracer) Trace(d Direction, channel uint16, p amqp10.Performative, payload ...[]byte) {
	switch p.(type) {
	case nil:
		return
	case *amqp10.Transfer, *amqp10.Flow, *amqp10.Disposition:
		if !t.isOn() {
			return
		}
	}
	var encoded amqp10.Writer
	encoded.Frame(channel, p)
	whole := encoded.Bytes
	for _, part := range payload {
		whole = append(whole, part...)
	}
	binary.BigEndian.PutUint32(whole, uint32(len(whole)))
	t.mu.Lock()
	defer t.mu.Unlock()
	t.decoder.Write(d, whole)
}
