package amqpclient

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway/broker"
)

// conn implements broker.Conn with up to two AMQP connections. Consumers, publishing and exclusive
// queues use the main one. Calls that RabbitMQ may answer by closing the whole connection (530, 540,
// 541) use a secondary one, so that a refusal leaves the consumers running.
type conn struct {
	broker    Broker
	login     broker.Login
	main      *amqpConn
	publisher *publisher
	ended     atomic.Bool // set by Close or Drop
	workers   sync.WaitGroup

	mu        sync.Mutex // guards secondary and exclusive
	secondary *amqpConn  // nil until it is first needed
	// exclusive has the exclusive queues that this connection declared, each with the bindings that it gave them.
	exclusive map[string]bindingSet
}

func newConn(b Broker, login broker.Login, main *amqpConn, watcher broker.Watcher) *conn {
	c := &conn{
		broker:    b,
		login:     login,
		main:      main,
		publisher: newPublisher(main),
		exclusive: map[string]bindingSet{},
	}
	closed := main.NotifyClose(make(chan *amqp.Error, 1))
	blocked := main.NotifyBlocked(make(chan amqp.Blocking, 1))
	c.workers.Go(c.publisher.run)
	c.workers.Go(func() {
		// amqp091-go closes blocked when the connection ends.
		for b := range blocked {
			watcher.Blocked(b.Reason)
		}
		cause := broker.ErrClosed
		if e := <-closed; e != nil {
			cause = translateError(e)
		}
		if !c.ended.Load() {
			watcher.Lost(cause)
		}
		c.publisher.stop()
	})
	return c
}

// Node implements broker.Remote.
func (c *conn) Node() string { return c.broker.Address }

// Ends implements broker.Remote.
func (c *conn) Ends() (client, server string) {
	return c.main.socket.LocalAddr().String(), c.main.socket.RemoteAddr().String()
}

// Release implements broker.Remote.
func (c *conn) Release() broker.Release {
	version, _ := c.main.Properties["version"].(string)
	return broker.Release{LavinMQ: c.main.Properties["product"] == "LavinMQ", Version: version}
}

func (c *conn) Close(ctx context.Context) error {
	c.ended.Store(true)
	c.unbindExclusive(ctx)
	err := c.main.close()
	c.Drop()
	return err
}

func (c *conn) Drop() {
	c.ended.Store(true)
	_ = c.main.socket.Close()
	c.mu.Lock()
	if c.secondary != nil {
		_ = c.secondary.close()
	}
	c.mu.Unlock()
	c.workers.Wait()
}

func (c *conn) Publish(ctx context.Context, m *broker.Message, confirm func(broker.Outcome)) {
	c.publisher.submit(ctx, publishRequest{message: m, onOutcome: confirm, givenUp: ctx.Done()})
}

// connChoice says which of a conn's two AMQP connections a call uses.
type connChoice int

const (
	onMain connChoice = iota
	// onSecondary is for calls that RabbitMQ may answer by closing the connection.
	onSecondary
)

// choose returns the main or the secondary connection.
func (c *conn) choose(ctx context.Context, choice connChoice) (*amqpConn, error) {
	if choice == onMain {
		return c.main, nil
	}
	return c.secondaryConn(ctx)
}

// secondaryConn returns the secondary connection, and dials it if it is not open.
func (c *conn) secondaryConn(ctx context.Context) (*amqpConn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.main.IsClosed() || c.ended.Load() {
		return nil, broker.ErrClosed
	}
	if c.secondary == nil || c.secondary.IsClosed() {
		login := c.login
		login.Name += " (topology)"
		secondary, err := c.broker.dial(ctx, login)
		if err != nil {
			// Only the text is kept, so that callers do not take a refused login for a refusal of their call.
			return nil, errors.New(err.Error())
		}
		c.secondary = secondary
	}
	return c.secondary, nil
}

// callForResult runs method on a channel that nothing else is using, and waits for its result.
func callForResult[T any](
	ctx context.Context, c *conn, choice connChoice, method func(*amqp.Channel) (T, error),
) (T, error) {
	chosen, err := c.choose(ctx, choice)
	if err != nil {
		var none T
		return none, err
	}
	return await(ctx, chosen, func() (result T, _ error) {
		err := chosen.withChannel(func(ch *amqp.Channel) (err error) {
			result, err = method(ch)
			return err
		})
		return result, err
	})
}

// call is callForResult for a method that has no result.
func (c *conn) call(ctx context.Context, choice connChoice, method func(*amqp.Channel) error) error {
	_, err := callForResult(ctx, c, choice, func(ch *amqp.Channel) (struct{}, error) {
		return struct{}{}, method(ch)
	})
	return err
}
