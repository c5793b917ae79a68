package link

import (
	"bytes"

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
	tracer     *wiretap.Tracer
}

func (t *performativeTracer) Trace(sent bool, f amqp10.Frame) {
	if _, startsLogin := f.Performative.(*amqp10.SASLMechanisms); startsLogin { // Each attempt starts with this.
		t.tracer = wiretap.NewTracer(t.hub.tracesPerformatives.Load, t.show)
	}
	direction := wiretap.ToClient
	if sent {
		direction = wiretap.ToBroker
	}
	if t.tracer != nil {
		t.tracer.Trace(direction, f.Channel, f.Performative, f.Payload)
	}
}

func (t *performativeTracer) show(f *wiretap.Frame) {
	line := event.Trace{Connection: t.connection, Layer: event.PerformativeIn, Name: f.Name, Fields: f.Fields(), Body: bytes.Clone(f.Content())}
	if f.Direction == wiretap.ToBroker {
		line.Layer = event.PerformativeOut
	}
	t.hub.mailbox.PostEvent(line)
}
