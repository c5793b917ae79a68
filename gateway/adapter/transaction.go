package adapter

import (
	"context"
	"fmt"

	"stompsh/frames"
)

// frameOverhead is what each frame, and each transaction, counts as beside its headers and body.
const frameOverhead = 512

// transaction holds frames until COMMIT, as RabbitMQ's plugin does. It is not an AMQP transaction:
// a COMMIT that fails half way is not undone.
type transaction struct {
	steps []func(context.Context) error
	bytes int
}

// reserve counts a frame against MaxUncommitted, or refuses it if it does not fit.
func (s *Session) reserve(t *transaction, bytes int) error {
	bytes += frameOverhead
	if s.transactionBytes+bytes > s.MaxUncommitted {
		return refuse("Bad transaction",
			"open transactions may hold %d MiB; COMMIT or ABORT first", s.MaxUncommitted>>20)
	}
	t.bytes += bytes
	s.transactionBytes += bytes
	return nil
}

func unknownTransaction(name string) error {
	return refuse("Bad transaction", "Invalid transaction identifier: '%s' has not begun, or has ended", name)
}

// addToTransaction keeps step to be run at COMMIT. bytes is the size of the frame that it holds.
func (s *Session) addToTransaction(name string, bytes int, step func(context.Context) error) error {
	t := s.transactions[name]
	if t == nil {
		return unknownTransaction(name)
	}
	if err := s.reserve(t, bytes); err != nil {
		return err
	}
	t.steps = append(t.steps, step)
	return nil
}

// handleTransaction handles BEGIN, COMMIT and ABORT.
func (s *Session) handleTransaction(ctx context.Context, f frames.Frame) error {
	name, given := f.Headers.Lookup("transaction")
	t := s.transactions[name]
	switch {
	case !given:
		return refuse("Missing transaction", "%s must include a 'transaction' header", f.Command)
	case f.Command == frames.Begin && t != nil:
		return refuse("Bad transaction", "transaction '%s' has already begun", name)
	case f.Command == frames.Begin:
		t = &transaction{}
		if err := s.reserve(t, len(name)); err != nil {
			return err
		}
		s.transactions[name] = t
		return nil
	case t == nil:
		return unknownTransaction(name)
	}
	delete(s.transactions, name)
	s.transactionBytes -= t.bytes
	if f.Command == frames.Abort {
		return nil
	}
	for i, step := range t.steps {
		if err := step(ctx); err != nil {
			s.client.Hint(fmt.Sprintf("COMMIT stopped at frame %d of %d: "+
				"those before it took effect, and those after it did not", i+1, len(t.steps)))
			return err
		}
	}
	return nil
}
