package link

import (
	"bytes"
	"encoding/binary"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/output/event"
)

// performativeTracer is the watcher of a connection of AMQP 1.0. It implements amqp10client.Tracer with
// the proxy's decoder, which names each frame's link, and leaves out passwords.
type performativeTracer struct {
	broker.Watcher
	hub        *Hub
	connection string
	decoder    *wiretap.Decoder
}

func (t *performativeTracer) Trace(sent bool, f amqp10.Frame) {
	switch f.Performative.(type) {
	case *amqp10.SASLMechanisms: // Each attempt to log in starts with this.
		t.decoder = wiretap.NewDecoder(wiretap.AMQP10, wiretap.FrameFunc(t.show))
		t.decoder.Write(wiretap.ToBroker, []byte(amqp10.SASLHeader))
		t.decoder.Write(wiretap.ToClient, []byte(amqp10.SASLHeader))
	case *amqp10.Transfer, *amqp10.Flow, *amqp10.Disposition:
		if !t.hub.tracesPerformatives.Load() {
			return // The decoder needs only the others, to know the links when the trace is turned on.
		}
	}
	if t.decoder == nil {
		return
	}
	var encoded amqp10.Writer
	encoded.Frame(f.Channel, f.Performative)
	whole := append(encoded.Bytes, f.Payload...)
	binary.BigEndian.PutUint32(whole, uint32(len(whole)))
	direction := wiretap.ToClient
	if sent {
		direction = wiretap.ToBroker
	}
	t.decoder.Write(direction, whole)
}

func (t *performativeTracer) show(f *wiretap.Frame) {
	if !t.hub.tracesPerformatives.Load() {
		return
	}
	line := event.Trace{Connection: t.connection, Layer: event.PerformativeIn, Name: f.Name, Fields: f.Fields(), Body: bytes.Clone(f.Content())}
	if f.Direction == wiretap.ToBroker {
		line.Layer = event.PerformativeOut
	}
	t.hub.mailbox.PostEvent(line)
}
