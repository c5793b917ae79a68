package link

import (
	"strings"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/secret"
)

// traceRequest traces a frame for the gateway. One for a STOMP broker is traced as it is written,
// with the headers that are added there.
func (c *Conn) traceRequest(r adapter.Request) {
	if c.stomp == nil {
		c.traceFrame(event.FrameOut, r.Frame)
	}
}

func (c *Conn) traceFrame(layer event.Layer, f frames.Frame) {
	if !c.hub.tracing {
		return
	}
	line := event.Trace{Connection: c.Name, Layer: layer, Name: string(f.Command), Body: f.Body}
	for _, h := range f.Headers {
		line.Fields = append(line.Fields, textField(h.Name, secret.HideNamed(h.Name, h.Value)))
	}
	c.hub.out.Emit(line)
}

func traceOfEngine(e broker.Event) event.Trace {
	line := event.Trace{Layer: event.Engine, Name: string(e.Kind)}
	line.Fields = broker.Table{textField(string(e.Subject), e.Name), textField("reason", e.Reason)}
	if e.To != nil {
		line.Fields = append(line.Fields, textField("to", strings.Join(e.To, ",")))
	}
	if e.Message != nil {
		line.Body = e.Message.Body
	}
	return line
}

func textField(name, value string) broker.Field {
	return broker.Field{Name: name, Value: broker.String(value)}
}
