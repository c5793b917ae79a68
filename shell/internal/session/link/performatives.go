package link

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/link/mailbox"
)

// maxWaitingTrace limits the memory of the lines that wait to be shown, in bytes.
const maxWaitingTrace = 16 << 20

// performatives is the hub's output. It shows the frames of AMQP 1.0 that have passed, on whatever goroutine,
// before the next event, which is often their result.
type performatives struct {
	event.Output
	mailbox          *mailbox.Mailbox
	isOn, hasWaiting atomic.Bool

	mu             sync.Mutex // guards the rest
	waiting        []event.Trace
	bytes, dropped int
}

func (p *performatives) add(line event.Trace) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bytes >= maxWaitingTrace {
		p.dropped++
		return
	}
	p.bytes += len(line.Body) + line.Fields.Size()
	p.waiting = append(p.waiting, line)
	if !p.hasWaiting.Swap(true) {
		p.mailbox.Post(func(context.Context) { p.showWaiting() })
	}
}

func (p *performatives) Emit(e event.Event) {
	if p.hasWaiting.Load() {
		p.showWaiting()
	}
	p.Output.Emit(e)
}

func (p *performatives) showWaiting() {
	p.mu.Lock()
	lines, dropped := p.waiting, p.dropped
	p.waiting = nil
	p.bytes = 0
	p.dropped = 0
	p.hasWaiting.Store(false)
	p.mu.Unlock()
	for _, line := range lines {
		p.Output.Emit(line)
	}
	if dropped > 0 {
		p.Output.Emit(event.Note{Text: fmt.Sprintf("%d more lines came too fast to keep", dropped)})
	}
}

// performativeTracer is the watcher of a connection of AMQP 1.0. It implements amqp10client.Tracer with
// the proxy's decoder, which names each frame's link, and leaves out passwords.
type performativeTracer struct {
	broker.Watcher
	to         *performatives
	connection string
	tracer     *wiretap.Tracer
}

func (t *performativeTracer) Trace(sent bool, f amqp10.Frame) {
	if _, startsLogin := f.Performative.(*amqp10.SASLMechanisms); startsLogin { // Each attempt starts with this.
		t.tracer = wiretap.NewTracer(t.to.isOn.Load, t.show)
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
	t.to.add(line)
}
