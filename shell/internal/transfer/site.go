// Package transfer takes messages from a queue and publishes them elsewhere, without losing any.
// It is what peek, move, dump, tally and replay are made of.
//
// A Source gives out a queue's messages, and puts back those that are not acknowledged. A Sink
// checks that a message has a route and room, and publishes it with a confirm. Move joins the two.
// Scan uses only a Source, and Replay only a Sink.
package transfer

import (
	"context"
	"fmt"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/inspect"
)

// Site is a vhost, with what can be seen of it.
type Site struct {
	Conn broker.Conn
	Look inspect.Vhost
	// Partial is true if only what this shell has made can be seen, and no policy.
	Partial bool
	// Taps are the queues of this shell's taps. A message that reaches only those is not routed.
	Taps []string
	Out  event.Output
}

func (s Site) note(format string, args ...any) {
	s.Out.Emit(event.Note{Text: fmt.Sprintf(format, args...)})
}

// typeOf returns a queue's type, or "" if the broker does not tell.
func (s Site) typeOf(ctx context.Context, q broker.QueueInfo) (broker.QueueType, error) {
	if q.Type != "" {
		return q.Type, nil
	}
	return s.Look.QueueType(ctx, q.Name)
}

// publish sends the messages together, and returns the broker's verdict on each: nil if it was
// confirmed and reached a queue.
func (s Site) publish(ctx context.Context, messages ...*broker.Message) []error {
	outcomes := make([]chan broker.Outcome, len(messages))
	for i, m := range messages {
		outcomes[i] = make(chan broker.Outcome, 1)
		s.Conn.Publish(ctx, m, func(o broker.Outcome) { outcomes[i] <- o })
	}
	verdicts := make([]error, len(messages))
	for i, m := range messages {
		select {
		case <-ctx.Done():
			verdicts[i] = context.Cause(ctx)
		case outcome := <-outcomes[i]:
			verdicts[i] = outcome.Err
			if outcome.Err == nil && !outcome.Routed {
				verdicts[i] = &UnroutedError{m}
			}
		}
	}
	return verdicts
}
