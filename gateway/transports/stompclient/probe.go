package stompclient

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"slices"
	"strconv"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
)

// Probe is a connection that carries no message. It is opened so that a management API can be asked whether it sees it.
type Probe struct{ session *Session }

// Probe logs in. The caller must Close the connection.
func (e Endpoint) Probe(ctx context.Context) (Probe, error) {
	p := Probe{New(e, deaf{})}
	return p, p.send(ctx, frames.Connect, frames.Headers{
		{Name: "accept-version", Value: "1.0,1.1,1.2"},
		{Name: "host", Value: cmp.Or(e.Login.Vhost, "/")},
	})
}

func (p Probe) send(ctx context.Context, command frames.Command, headers frames.Headers) error {
	return p.session.Handle(ctx, adapter.Request{Frame: frames.Frame{Command: command, Headers: headers}})
}

// Ends returns the addresses of the two ends of the socket.
func (p Probe) Ends() (client, server string) { return p.session.Ends() }

// Ends returns the addresses of the two ends of an open session's socket. They are empty for a WebSocket.
func (s *Session) Ends() (client, server string) {
	conn, isPlain := s.stream.conn.(net.Conn)
	if !isPlain || s.endpoint.Path != "" {
		return "", ""
	}
	return conn.LocalAddr().String(), conn.RemoteAddr().String()
}

// HasExchanges reports whether the server is RabbitMQ, or one that has its model.
func (p Probe) HasExchanges() bool { return p.session.Dialect().Exchanges }

// DeclarePrivateQueue makes an unbound queue that ends with the connection, and returns its name.
// That is like the names of RabbitMQ's own subscriptions, so that the same permissions cover it.
func (p Probe) DeclarePrivateQueue(ctx context.Context) (string, error) {
	name := "stomp-subscription-" + rand.Text()
	return name, p.send(ctx, frames.Subscribe, frames.Headers{
		{Name: "id", Value: "probe"},
		{Name: "destination", Value: "/queue/" + name},
		{Name: "durable", Value: "false"},
		{Name: "auto-delete", Value: "true"},
		{Name: "exclusive", Value: "true"},
	})
}

// QueueType finds the type of a queue on RabbitMQ, or returns "" if that is not told. A missing queue is an error.
// It logs in with the given CONNECT headers, on a connection of its own, since the answer is a refusal that ends it.
func (e Endpoint) QueueType(ctx context.Context, login frames.Headers, queue string) (broker.QueueType, error) {
	// Only a stream has offsets, and even that refuses a consumer without a prefetch. So no message is touched.
	err := e.refusalOf(ctx, login, frames.Headers{
		{Name: "destination", Value: "/amq/queue/" + adapter.EscapeSlashes(queue)},
		{Name: "x-stream-offset", Value: "next"},
	})
	if broker.IsMissing(err) {
		return "", err
	}
	return broker.TypeByOffsetRefusal(err), nil
}

// IsAutoDelete reports whether RabbitMQ says that a queue is auto-delete. It asks as QueueType does.
func (e Endpoint) IsAutoDelete(ctx context.Context, login frames.Headers, queue string) bool {
	// The broker names the first difference: durable, then auto_delete, then the arguments.
	for _, durable := range []string{"true", "false"} {
		err := e.refusalOf(ctx, login, frames.Headers{
			{Name: "destination", Value: "/queue/" + adapter.EscapeSlashes(queue)},
			{Name: "durable", Value: durable},
			{Name: "exclusive", Value: "false"},
			{Name: "auto-delete", Value: "false"},
			{Name: "x-max-length", Value: "-1"}, // No queue has that, or can be declared with it.
		})
		refusal, refused := errors.AsType[*broker.Refusal](err)
		if !refused || refusal.Argument != "durable" {
			return refused && refusal.Argument == "auto_delete"
		}
	}
	return false
}

// QuorumArguments returns a quorum queue's x-single-active-consumer or x-delivery-limit, if RabbitMQ tells one. It asks as QueueType does.
// The refusal quotes the first argument that differs, so each that comes earlier is taken over, if the plugin passes it on.
func (e Endpoint) QuorumArguments(ctx context.Context, login frames.Headers, queue string) (found broker.Table) {
	subscribe := frames.Headers{
		{Name: "destination", Value: "/queue/" + adapter.EscapeSlashes(queue)},
		{Name: "x-queue-type", Value: string(broker.Quorum)},
		{Name: "x-message-ttl", Value: "-1"}, // No queue has that, or can be declared with it.
	}
	for {
		refusal, refused := errors.AsType[*broker.Refusal](e.refusalOf(ctx, login, slices.Clone(subscribe)))
		if !refused {
			return nil
		}
		current, quoted := refusal.Current()
		number, notNumber := strconv.Atoi(current)
		switch {
		case !quoted || subscribe.Has(refusal.Argument):
			return nil
		case refusal.Argument == "x-single-active-consumer":
			return found.With(refusal.Argument, broker.Bool(current == "true"))
		case refusal.Argument == "x-delivery-limit" && notNumber == nil:
			return found.With(refusal.Argument, broker.Int(number))
		}
		subscribe.Set(refusal.Argument, current)
	}
}

// refusalOf returns the answer to a SUBSCRIBE that is sure to be refused, or nil if it cannot log in.
func (e Endpoint) refusalOf(ctx context.Context, login, subscribe frames.Headers) error {
	p := Probe{New(e, deaf{})}
	login = append(slices.Clip(login),
		frames.Header{Name: "accept-version", Value: "1.0,1.1,1.2"},
		frames.Header{Name: "host", Value: cmp.Or(e.Login.Vhost, "/")})
	if p.send(ctx, frames.Connect, login) != nil {
		return nil
	}
	defer p.session.Drop()
	subscribe.Set("id", "probe")
	subscribe.Set("ack", string(adapter.AckClient))
	return p.send(ctx, frames.Subscribe, subscribe)
}

// Close disconnects.
func (p Probe) Close(ctx context.Context) {
	_ = p.send(ctx, frames.Disconnect, nil) // It is dropped either way.
	p.session.Drop()
}

// deaf is an adapter.Client that takes no notice of anything.
type deaf struct{ broker.NoWatcher }

func (deaf) Wake()                                      {}
func (deaf) Reply(frames.Frame)                         {}
func (deaf) Message(frames.Frame, *broker.Message)      {}
func (deaf) Flush() error                               { return nil }
func (deaf) Declared(broker.Queue)                      {}
func (deaf) Subscribed(adapter.Subscription)            {}
func (deaf) Ended(adapter.Subscription, adapter.Ending) {}
func (deaf) Hint(string)                                {}
func (deaf) PublishFailed(error)                        {}
