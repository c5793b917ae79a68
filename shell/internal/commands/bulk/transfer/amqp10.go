package transfer

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/convert"
	"stompsh/gateway/transports/amqp10client"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
)

// AMQP10 reaches a site over AMQP 1.0, beside its connection of 0-9-1. It connects when it is first needed.
type AMQP10 struct {
	Dial func(context.Context) (broker.Conn, error)

	// mu guards the rest, since a batch is taken while another is published.
	mu   sync.Mutex
	conn broker.Conn
	err  error
}

// connect returns the one connection that publishes, and that holds messages.
func (a *AMQP10) connect(ctx context.Context) (broker.Conn, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.conn == nil && a.err == nil {
		conn, err := a.Dial(ctx)
		if ctx.Err() != nil && err != nil {
			return nil, err // A rescue after Ctrl-C must be able to try again.
		}
		a.conn, a.err = conn, err
	}
	return a.conn, a.err
}

// Close ends what the site has opened beside its connection.
func (s Site) Close(ctx context.Context) {
	if s.AMQP10 == nil || s.AMQP10.conn == nil {
		return
	}
	ctx, cancel := grace.CleanupContext(ctx)
	defer cancel()
	_ = s.AMQP10.conn.Close(ctx) // Each publish has had its answer, and each source has been closed.
}

// connFor returns the connection that publishes a message whole. Where the broker has no 1.0, that is the nearest there is.
func (s Site) connFor(ctx context.Context, m *broker.Message) (broker.Conn, error) {
	if m.Original == nil || s.AMQP10 == nil {
		return s.Conn, nil
	}
	conn, err := s.AMQP10.connect(ctx)
	if errors.Is(err, amqp10client.ErrNotSpoken) {
		return s.Conn, nil
	}
	if err != nil {
		return nil, fmt.Errorf("a message of AMQP 1.0 cannot be published: %w", err)
	}
	return conn, nil
}

// risksOfConverting returns what it would cost to publish a message at a broker that has no 1.0.
func (s Site) risksOfConverting(ctx context.Context, m *broker.Message) ([]guard.Risk, error) {
	if _, err := s.connFor(ctx, m); err != nil || m.Original == nil || s.AMQP10 == nil {
		return nil, err
	}
	if _, err := s.AMQP10.connect(ctx); err == nil {
		return nil, nil
	}
	return RisksOfConverting(m, "the broker does not speak it", ""), nil
}

// RisksOfConverting returns what it would cost to publish a message over another protocol than 1.0. why completes "…, since".
func RisksOfConverting(m *broker.Message, why, instead string) []guard.Risk {
	if !convert.Loses(m) {
		return nil
	}
	would := "lose what only AMQP 1.0 carries of a message, such as its subject or the types of its values, since " + why
	return []guard.Risk{{Harm: guard.Damage, Would: would, Instead: instead}}
}
