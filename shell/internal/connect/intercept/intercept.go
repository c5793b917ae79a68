// Package intercept wraps a broker's interfaces, so that something happens on every call that passes
// through them: Tracer shows the call, and Recorder writes it in the ledger.
package intercept

import (
	"context"

	"stompsh/gateway/broker"
)

// Messaging is the part of a broker.Conn that is not its Topology.
type Messaging interface {
	Publish(ctx context.Context, m *broker.Message, confirm func(broker.Outcome))
	Consume(ctx context.Context, spec broker.Consumption, to broker.Receiver) (broker.Consumer, error)
	Fetch(ctx context.Context, queue string) (broker.Fetcher, error)
	Close(ctx context.Context) error
	Drop()
}

// Conn is a broker.Conn put together again from its two parts, each wrapped on its own.
type Conn struct {
	broker.Topology
	Messaging
}
