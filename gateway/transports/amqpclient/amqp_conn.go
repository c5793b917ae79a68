package amqpclient

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway/broker"
	"stompsh/gateway/transports/socket"
)

// amqpConn is one AMQP connection. It keeps the socket so that it can be closed without a handshake.
type amqpConn struct {
	*amqp.Connection
	socket *corkedSocket
	valve  *valve
	// spare holds an open channel between topology calls.
	spare chan *amqp.Channel
}

// close runs the closing handshake, for at most closeTimeout. A connection that is already closed is no error.
func (c *amqpConn) close() error {
	// CloseDeadline alone is not enough: every frame that arrives extends the read deadline.
	timeout := time.AfterFunc(closeTimeout, func() { _ = c.socket.Close() })
	defer timeout.Stop()
	c.valve.expectAnswer()
	defer c.valve.gotAnswer()
	err := c.Close()
	if errors.Is(err, amqp.ErrClosed) {
		return nil
	}
	return translateError(err)
}

// withChannel runs call on a channel that nothing else uses, since a refusal closes the channel.
// If call succeeds, the channel is kept for the next one. If it fails, the channel is closed.
func (c *amqpConn) withChannel(call func(*amqp.Channel) error) error {
	ch, err := c.takeChannel()
	if err != nil {
		return err
	}
	if err := call(ch); err != nil {
		_ = ch.Close() // The broker has usually closed it already.
		return err
	}
	select {
	case c.spare <- ch:
		return nil
	default:
		return ch.Close()
	}
}

// takeChannel returns the spare channel, or opens a new one if there is none.
func (c *amqpConn) takeChannel() (*amqp.Channel, error) {
	select {
	case ch := <-c.spare:
		return ch, nil
	default:
		return c.Channel()
	}
}

// await makes one of amqp091-go's blocking calls interruptible, and translates its error. After a
// cancellation or a timeout, the call keeps running until it is answered or its connection ends.
func await[T any](ctx context.Context, on *amqpConn, call func() (T, error)) (T, error) {
	type answer struct {
		value T
		err   error
	}
	done := make(chan answer, 1)
	go func() {
		on.valve.expectAnswer()
		defer on.valve.gotAnswer()
		value, err := call()
		done <- answer{value, err}
	}()
	timeout := time.NewTimer(socket.ReplyTimeout)
	defer timeout.Stop()
	var none T
	select {
	case a := <-done:
		return a.value, translateError(a.err)
	case <-ctx.Done():
		return none, context.Cause(ctx)
	case <-timeout.C:
		return none, errors.New("the broker " + socket.NoAnswer)
	}
}

// awaitErr is await for a call that returns only an error.
func awaitErr(ctx context.Context, on *amqpConn, call func() error) error {
	_, err := await(ctx, on, func() (struct{}, error) { return struct{}{}, call() })
	return err
}

// translateError turns a broker's reply into a *broker.Refusal, and a network error or any other
// *amqp.Error into one that wraps broker.ErrClosed. It returns all other errors, and nil, unchanged.
func translateError(err error) error {
	if _, isNetwork := errors.AsType[*net.OpError](err); isNetwork {
		return fmt.Errorf("%w: %w", broker.ErrClosed, err)
	}
	e, ok := errors.AsType[*amqp.Error](err)
	if !ok {
		return err
	}
	code := broker.Code(e.Code)
	// RabbitMQ starts the reason with the code's name, as in "NOT_FOUND - no queue".
	reason := strings.TrimPrefix(e.Reason, strings.ToUpper(code.String())+" - ")
	switch {
	case errors.Is(err, amqp.ErrClosed):
		return broker.ErrClosed
	case !e.Server || code == broker.ConnectionForced:
		return fmt.Errorf("%w: %s", broker.ErrClosed, reason)
	}
	return broker.ReadRefusal(code, "", reason)
}
