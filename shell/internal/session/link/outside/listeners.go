package outside

import (
	"net"
	"slices"

	"stompsh/gateway/server"
	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/traffic/clients"
)

// Listen opens listeners in front of a broker. They last until Close. w is nil if their clients are not to be watched.
func (o *Ports) Listen(t *target.Target, options server.Options, w *clients.Watch) (*server.Server, error) {
	if o.Refusal != nil {
		return nil, o.Refusal
	}
	if err := t.RequireWrite("let others change it"); err != nil {
		return nil, err
	}
	options.Log = func(client string, cause error) {
		o.mailbox.PostEvent(event.Note{Text: "client " + client + " was cut off: " + cause.Error()})
	}
	if w != nil {
		options.Wrap = func(conn net.Conn, scheme string) net.Conn {
			return wiretap.Wrap(conn, o.monitor.Open(w, wiretap.Protocol(scheme), conn.RemoteAddr().String()))
		}
	}
	listening, err := server.Listen(t.Broker, options)
	if err != nil {
		return nil, err
	}
	if w != nil {
		o.monitor.Add(w)
	}
	o.servers = append(o.servers, listening)
	o.opened()
	o.SetTrace(o.tracing)
	return listening, nil
}

// ListenerURL returns the address of the latest listener for stomp, amqp, ws or http, or "" if there is none.
func (o *Ports) ListenerURL(protocol string) string {
	for _, server := range slices.Backward(o.servers) {
		urls := map[string]string{"stomp": server.STOMPURL(), "amqp": server.AMQPURL(), "ws": server.WebSocketURL(), "http": server.HTTPURL()}
		if url := urls[protocol]; url != "" {
			return url
		}
	}
	return ""
}

// Listens reports whether other programs can reach a broker through a listener.
func (o *Ports) Listens() bool { return len(o.servers) > 0 }

// SetTrace turns the tracing of the listeners' clients on or off.
func (o *Ports) SetTrace(on bool) {
	o.tracing = on
	for _, s := range o.servers {
		s.Observe(nil)
		if on {
			s.Observe(func(a server.Activity) { o.mailbox.PostEvent(traceOfClient(a)) })
		}
	}
}

func traceOfClient(a server.Activity) event.Trace {
	t := event.Trace{
		Connection: a.Client,
		Outside:    true,
		Layer:      event.FrameIn,
		Name:       a.Name,
		Fields:     a.Fields,
		Body:       a.Body,
	}
	if a.Inbound {
		t.Layer = event.FrameOut // as for the shell's own frames, out is towards the broker
	}
	return t
}
