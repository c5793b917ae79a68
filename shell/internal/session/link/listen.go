package link

import (
	"context"
	"net"
	"slices"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/traffic/clients"
)

// Listen opens listeners in front of a broker. They last until the hub closes. w is nil if their clients are not to be watched.
func (h *Hub) Listen(t *target.Target, options gateway.ServeOptions, w *clients.Watch) (*gateway.Server, error) {
	if h.options.EmbeddedOnly {
		return nil, errEmbeddedOnly
	}
	if err := t.RequireWrite("let others change it"); err != nil {
		return nil, err
	}
	options.Log = func(client string, cause error) {
		h.postEvent(event.Note{Text: "client " + client + " was cut off: " + cause.Error()})
	}
	if w != nil {
		options.Wrap = func(conn net.Conn, scheme string) net.Conn {
			return wiretap.Wrap(conn, h.monitor.Open(w, wiretap.Protocol(scheme), conn.RemoteAddr().String()))
		}
	}
	server, err := gateway.Serve(t.Broker, options)
	if err != nil {
		return nil, err
	}
	if w != nil {
		h.monitor.Add(w)
	}
	h.servers = append(h.servers, server)
	h.runClocks()
	h.SetTrace(h.tracing)
	return server, nil
}

// ListenerURL returns the address of the latest listener for stomp, amqp, ws or http, or "" if there is none.
func (h *Hub) ListenerURL(protocol string) string {
	for _, server := range slices.Backward(h.servers) {
		urls := map[string]string{"stomp": server.STOMPURL(), "amqp": server.AMQPURL(), "ws": server.WebSocketURL(), "http": server.HTTPURL()}
		if url := urls[protocol]; url != "" {
			return url
		}
	}
	return ""
}

// OutsideClients counts the other programs that are connected to the connection's engine, in any vhost.
func (c *Conn) OutsideClients(ctx context.Context) (count int) {
	engine := c.Target.Engine
	if engine == nil {
		return 0
	}
	vhosts, _ := engine.View("").Vhosts(ctx) // The engine always has them.
	for _, v := range vhosts {
		connections, _ := engine.View(v.Name).Connections(ctx) // One that is gone has none.
		count += len(slices.DeleteFunc(connections, func(info broker.ConnectionInfo) bool { return info.Peer == "" }))
	}
	return count
}
