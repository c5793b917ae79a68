package engine

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/filter"
	"stompsh/gateway/formats/mgmt"
	"stompsh/gateway/journal"
)

// Conn is a connection to the engine. It implements broker.Conn.
type Conn struct {
	// followed limits how many of its messages are recorded.
	followed journal.Budget

	vhost *vhost
	id    uint64
	info  broker.ConnectionInfo
	// user is nil for a connection that has every permission.
	user      *user
	writable  writable
	handshake mgmt.Handshake
	hidden    bool
	opened    instant
	// unlimited and opensChannels are as in Arrival.
	unlimited, opensChannels bool
	// lastChannel numbers the channels that no client has numbered.
	lastChannel int
	watcher     broker.Watcher
	channels    map[uint64]*Channel
	owned       map[uint64]*queue // its exclusive queues
	closed      bool
	// replyConsumer is the consumer of direct replies to what Publish sends.
	replyConsumer *consumer
	// blockedOn is the Engine.memoryFreed channel on which a publish last waited. The connection is
	// blocked for as long as the engine still has that same channel.
	blockedOn chan struct{}
	// results is scratch space for publishSome, which only one goroutine may call at a time.
	results []publishResult
	// scanTurn lets one of its scans run at a time, so that its filters take one core at most. The engine's lock is never held with it.
	scanTurn sync.Mutex
}

// do runs an operation under the engine's lock, if the connection is open.
func (c *Conn) do(operation func() error) (err error) {
	e := c.vhost.engine
	e.lock()
	defer e.unlockOrUndo(&err)
	if c.closed {
		return broker.ErrClosed
	}
	return operation()
}

// doWithResult is do for an operation with a result.
func doWithResult[T any](c *Conn, operation func() (T, error)) (result T, err error) {
	err = c.do(func() error {
		result, err = operation()
		return err
	})
	return result, err
}

func (c *Conn) DeclareExchange(_ context.Context, spec broker.Exchange) (bool, error) {
	return doWithResult(c, func() (bool, error) {
		exists := c.vhost.exchanges[broker.StoredName(spec.Name)] != nil
		alternate := spec.Arguments.Get("alternate-exchange")
		if err := c.checkDeclare(broker.KindExchange, spec.Name, exists, alternate); err != nil {
			return false, err
		}
		return c.vhost.declareExchange(spec)
	})
}

func (c *Conn) DeleteExchange(_ context.Context, name string, only broker.Condition) error {
	return c.do(func() error {
		if err := c.permit(need{configure, broker.KindExchange, name}); err != nil {
			return err
		}
		return c.vhost.deleteExchange(name, only)
	})
}

func (c *Conn) DeclareQueue(_ context.Context, spec broker.Queue) (broker.QueueStatus, error) {
	return doWithResult(c, func() (broker.QueueStatus, error) { return c.declareQueue(spec) })
}

func (c *Conn) declareQueue(spec broker.Queue) (broker.QueueStatus, error) {
	name := cmp.Or(broker.StoredName(spec.Name), fmt.Sprint(generatedPrefix, c.vhost.engine.generatedNames+1))
	exists := c.vhost.queues[name] != nil
	deadLetterExchange := spec.Arguments.Get("x-dead-letter-exchange")
	if err := c.checkDeclare(broker.KindQueue, name, exists, deadLetterExchange); err != nil {
		return broker.QueueStatus{}, err
	}
	return c.vhost.declareQueue(spec, c)
}

func (c *Conn) DeleteQueue(_ context.Context, name string, only broker.Condition) (int, error) {
	return doWithResult(c, func() (int, error) { return c.vhost.deleteQueue(name, only, c) })
}

func (c *Conn) PurgeQueue(_ context.Context, name string) (int, error) {
	return doWithResult(c, func() (int, error) { return c.vhost.purgeQueue(name, c) })
}

func (c *Conn) Bind(_ context.Context, b broker.Binding) error {
	return c.do(func() error {
		if err := c.permitBinding(b); err != nil {
			return err
		}
		return c.vhost.bind(b, c)
	})
}

func (c *Conn) Unbind(_ context.Context, b broker.Binding) error {
	return c.do(func() error {
		if err := c.permitBinding(b); err != nil {
			return err
		}
		return c.vhost.unbind(b, c)
	})
}

func (c *Conn) Exists(_ context.Context, kind broker.Kind, name string) (bool, error) {
	return doWithResult(c, func() (bool, error) {
		if kind == broker.KindExchange {
			return c.vhost.exchanges[broker.StoredName(name)] != nil, nil
		}
		return c.vhost.queues[broker.StoredName(name)] != nil, nil
	})
}

func (c *Conn) CheckQueue(_ context.Context, name string) (broker.QueueStatus, error) {
	return doWithResult(c, func() (broker.QueueStatus, error) { return c.vhost.checkQueue(name, c) })
}

func (c *Conn) Publish(ctx context.Context, m *broker.Message, confirm func(broker.Outcome)) {
	c.vhost.engine.confirm(c.publishOne(ctx, m), confirm)
}

func (c *Conn) Consume(_ context.Context, spec broker.Consumption, to broker.Receiver) (broker.Consumer, error) {
	if spec.SQL != "" {
		sql, err := filter.ParseSQL(spec.SQL)
		if err != nil {
			return nil, broker.Refuse(broker.PreconditionFailed, "the SQL filter cannot be read: %v", err)
		}
		spec.Filter = sql
	}
	return doWithResult(c, func() (broker.Consumer, error) {
		if q := c.vhost.queues[spec.Queue]; spec.SQL != "" && q != nil && !q.isStream() {
			return nil, broker.RefuseFilter(spec.Queue, q.kind)
		}
		ch := c.openChannel(receiverOutlet{to})
		direct := spec.Queue == broker.DirectReplyTo
		if direct {
			ch.replyConsumer = c.replyConsumer
		}
		if err := ch.consume(spec, direct, func() {}); err != nil {
			ch.close()
			return nil, err
		}
		if direct {
			c.replyConsumer = ch.replyConsumer
		}
		return soleConsumer{ch, spec.Tag}, nil
	})
}

func (c *Conn) Close(context.Context) error {
	c.Drop()
	return nil
}

func (c *Conn) Drop() {
	e := c.vhost.engine
	e.lock()
	defer e.unlock()
	c.close()
}

// stallChannels stops deliveries, so that the messages that one channel requeues as it closes are
// not delivered to another that is about to close.
func (c *Conn) stallChannels() {
	for _, ch := range c.channels {
		ch.stalled = true
	}
}

func (c *Conn) close() {
	c.closed = true
	c.stallChannels()
	delete(c.vhost.engine.conns, c.id)
	delete(c.vhost.conns, c.id)
	for _, ch := range sortedValues(c.channels) {
		ch.close()
	}
	for _, q := range sortedValues(c.owned) {
		q.autoDelete("it is exclusive and its connection ended")
	}
}

// soleConsumer implements broker.Consumer as a channel that has only one consumer.
type soleConsumer struct {
	channel *Channel
	tag     string
}

func (s soleConsumer) Settle(tag uint64, multiple bool, v broker.Verdict) error {
	if s.channel.replyConsumer != nil {
		return nil // Direct replies are settled as they are sent.
	}
	return s.channel.Settle(tag, multiple, v)
}

// Modify implements broker.Modifier.
func (s soleConsumer) Modify(tag uint64, m broker.Modification) error {
	return s.channel.Modify(tag, m)
}

func (soleConsumer) Sync(context.Context) error { return nil }

func (s soleConsumer) Cancel(context.Context) error {
	_ = s.channel.Cancel(s.tag) // It fails only if the consumer is gone already.
	return nil
}

func (s soleConsumer) Close(context.Context) error {
	s.channel.Close()
	return nil
}

// receiverOutlet adapts a broker.Receiver to Outlet. It never stalls the channel.
type receiverOutlet struct{ to broker.Receiver }

func (o receiverOutlet) Deliver(_ string, d broker.Delivery) bool {
	o.to.Deliver(d)
	return true
}

func (o receiverOutlet) Overflowing() bool { return o.to.Backlog() != nil }

func (o receiverOutlet) Cancelled(_, reason string) { o.to.Cancelled(reason) }

func (receiverOutlet) HearsCancels() bool { return true }

func (o receiverOutlet) Closed(cause error) { o.to.Cancelled(cause.Error()) }
