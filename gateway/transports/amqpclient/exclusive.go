package amqpclient

import (
	"context"
	"maps"
	"slices"
	"time"

	"stompsh/gateway/broker"
)

// bindingSet holds bindings by their ID.
type bindingSet map[string]broker.Binding

// connFor chooses the connection for a delete, purge or get. RabbitMQ may close the connection over
// one of those on a quorum queue or a stream. An exclusive queue is always classic, so it is safe on
// the main connection, which owns it.
func (c *conn) connFor(queue string) connChoice {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.exclusive[queue] != nil {
		return onMain
	}
	return onSecondary
}

func (c *conn) setExclusive(queue string, exclusive bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !exclusive {
		delete(c.exclusive, queue)
	} else if c.exclusive[queue] == nil {
		c.exclusive[queue] = bindingSet{}
	}
}

// setBound records a bind or an unbind, if it is of an exclusive queue.
func (c *conn) setBound(b broker.Binding, bound bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	bindings := c.exclusive[b.Destination]
	switch {
	case b.To == broker.KindExchange || bindings == nil:
	case bound:
		bindings[b.ID()] = b
	default:
		delete(bindings, b.ID())
	}
}

// unbindExclusive unbinds the queues that will go with the connection. RabbitMQ 4.2 removes the bindings of an
// auto-deleted queue some time after it has confirmed the close, and until then nacks every publish that they route.
func (c *conn) unbindExclusive(ctx context.Context) {
	// A connection that the broker has blocked gets no answer, and must still close soon.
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
