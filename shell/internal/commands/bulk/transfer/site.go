// Package transfer takes messages from a queue and publishes them elsewhere, without losing any.
// It is what peek, move, dump, tally and replay are made of.
//
// A Source gives out a queue's messages, and puts back those that are not acknowledged. A Sink
// checks that a message has a route and room, and publishes it with a confirm. Move joins the two.
// Scan uses only a Source, and Replay only a Sink. Each works out its effect for the guard before it touches a
// message. Only a risk that depends on a message goes to the guard later, when that message is met.
package transfer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
)

// Site is a vhost, with what can be seen of it.
type Site struct {
	Conn broker.Conn
	// AMQP10 is nil if Conn is all that is needed, or all that the user wants. Otherwise the caller must Close the site.
	AMQP10 *AMQP10
	Look   inspect.Vhost
	Guard  guard.Guard
	// Partial is true if only what this shell has made can be seen, and no policy.
	Partial bool
	// Taps are the queues of this shell's taps. A message that reaches only those is not routed.
	Taps []string
	Out  event.Output
}

func (s Site) note(format string, args ...any) {
	s.Out.Emit(event.Note{Text: fmt.Sprintf(format, args...)})
}

// whyUnseen says why a queue's limits are not known.
func (s Site) whyUnseen() error {
	if s.Partial {
		return target.ErrNeedsAPI
	}
	return errors.New("its policy cannot be read")
}

// consent puts an effect to the guard that shows only once the step is under way.
func (s Site) consent(ctx context.Context, e guard.Effect) error {
	if guard.IsDryRun(ctx) {
		return guard.ForeseeDrops(ctx, e)
	}
	err := s.Guard.Check(ctx, e)
	if err == nil || ctx.Err() != nil || fail.Is[*broker.Refusal](err) {
		return err
	}
	// The guard's answer to a no, that nothing was done, is not true of a step that has come part of the way.
	return fmt.Errorf("stopped, and did not %s", e.Does)
}

// withSuffix returns a queue's name with a suffix, cut to the length that AMQP allows.
func withSuffix(queue, suffix string) string {
	const longestName = 255
	return strings.ToValidUTF8(queue[:min(len(queue), longestName-len(suffix))], "") + suffix
}

// typeOf returns a queue's type, or "" if the broker does not tell.
func (s Site) typeOf(ctx context.Context, q broker.QueueInfo) (broker.QueueType, error) {
	if q.Type != "" {
		return q.Type, nil
	}
	return s.Look.QueueType(ctx, q.Name)
}

// publish sends each message in its own protocol, and returns the broker's verdict on each: nil if it was confirmed and
// reached a queue. Two connections have no common order, so each change of protocol waits for the confirms before it.
func (s Site) publish(ctx context.Context, messages ...*broker.Message) (verdicts []error) {
	ctx = guard.Cleared(ctx)
	for len(messages) > 0 {
		run := slices.IndexFunc(messages, func(m *broker.Message) bool {
			return s.AMQP10 != nil && (m.Original == nil) != (messages[0].Original == nil)
		})
		if run < 0 {
			run = len(messages)
		}
		if conn, err := s.connFor(ctx, messages[0]); err != nil {
			verdicts = append(verdicts, slices.Repeat([]error{err}, run)...)
		} else {
			verdicts = append(verdicts, publishTogether(ctx, conn, messages[:run])...)
		}
		messages = messages[run:]
		// A connection that has failed would fail the rest too, and the other one must not let later messages overtake those.
		if failure := verdicts[len(verdicts)-1]; failure != nil && !fail.Is[*broker.Refusal](failure) {
			return append(verdicts, slices.Repeat([]error{failure}, len(messages))...)
		}
	}
	return verdicts
}

func publishTogether(ctx context.Context, conn broker.Conn, messages []*broker.Message) []error {
	outcomes := make([]chan broker.Outcome, len(messages))
	for i, m := range messages {
		outcomes[i] = make(chan broker.Outcome, 1)
		conn.Publish(ctx, m, func(o broker.Outcome) { outcomes[i] <- o })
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
