package amqp10client

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/transports/amqpclient"
)

// conn implements broker.Conn and broker.Remote.
type conn struct {
	*wire
	publisher *publisher
	manager   *manager
	companion *companion

	// The wire's lock guards the rest.
	receivers map[*receiver]struct{}
	// replies is the consumer of direct replies, or nil.
	replies *receiver
	// exclusive has the exclusive queues that this connection declared, each with the bindings that it gave them, by their ID.
	exclusive map[string]map[string]broker.Binding
}

func newConn(w *wire, beside *companion) *conn {
	c := &conn{
		wire:      w,
		manager:   &manager{wire: w},
		companion: beside,
		receivers: map[*receiver]struct{}{},
		exclusive: map[string]map[string]broker.Binding{},
	}
	c.publisher = newPublisher(w)
	w.workers.Go(c.publisher.run)
	return c
}

// Close detaches the consumers first. A quorum queue would otherwise count their messages as failed deliveries.
func (c *conn) Close(ctx context.Context) error {
	defer c.Drop()
	c.unbindExclusive(ctx)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leaving = true
	for _, r := range slices.Collect(maps.Keys(c.receivers)) {
		_ = r.close(ctx) // It ends with the connection in any case.
	}
	if c.err != nil {
		return nil
	}
	for _, s := range c.sessions {
		s.isEnding = true // Nothing may follow the close.
	}
	c.send(0, &amqp10.Close{})
	return c.await(ctx, func() bool { return c.err != nil })
}

func (c *conn) Drop() {
	c.mu.Lock()
	c.leaving = true
	c.mu.Unlock()
	_ = c.socket.Close()
	c.workers.Wait()
	c.companion.close()
}

// unbindExclusive unbinds the queues that will go with the connection. RabbitMQ 4.2 removes their bindings
// some time after it has confirmed the close, and until then nacks every publish that they route.
func (c *conn) unbindExclusive(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second/2)
	defer cancel()
	var all []broker.Binding
	c.mu.Lock()
	for _, bindings := range c.exclusive {
		all = slices.AppendSeq(all, maps.Values(bindings))
	}
	c.mu.Unlock()
	for _, b := range all {
		if c.Unbind(ctx, b) != nil {
			return // The broker removes the rest by itself.
		}
	}
}

// companion is a connection of 0-9-1 to the same node, which is opened only for what 1.0 has no safe means for.
// It never carries a message.
type companion struct {
	node  amqpclient.Broker
	login broker.Login

	mu       sync.Mutex // guards the rest
	conn     broker.Conn
	isClosed bool
}

// remoteConn is what amqpclient connects with.
type remoteConn interface {
	broker.Conn
	broker.Remote
}

// beside runs a call on the companion.
func beside[T any](ctx context.Context, c *conn, call func(remoteConn) (T, error)) (none T, _ error) {
	k := c.companion
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.isClosed {
		return none, broker.ErrClosed
	}
	if k.conn == nil {
		login := k.login
		login.Name += " (topology)"
		opened, err := k.node.Connect(ctx, login, nil)
		if err != nil {
			// Only the text is kept, so that callers do not take a refused login for a refusal of their call.
			return none, errors.New("this takes a connection of AMQP 0-9-1 as well: " + err.Error())
		}
		k.conn = opened
	}
	result, err := call(k.conn.(remoteConn))
	if errors.Is(err, broker.ErrClosed) {
		k.conn.Drop()
		k.conn = nil
	}
	return result, err
}

func (k *companion) close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.isClosed = true
	if k.conn != nil {
		_ = k.conn.Close(context.Background()) // Each of its calls has had its answer.
		k.conn = nil
	}
}
