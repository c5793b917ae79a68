package lesson

import (
	"context"
	"fmt"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
)

// ackedWord lets a check tell acks from a purge or a reject, which leave a queue with the same counts.
var ackedWord = &interp.Entry{
	Spec:    params.Spec{Name: "acked", Params: params.Params{params.Required("N", params.Number)}},
	Traits:  interp.Expectation,
	Control: runAcked,
}

// ackCounter is an observer that counts acknowledged messages. Those of ack:auto do not count.
type ackCounter struct {
	interp.Hooks
	count int
}

// Event implements interp.Observer.
func (c *ackCounter) Event(e event.Event) {
	settled, ok := e.(event.Settled)
	if ok && settled.Verdict == "acknowledged" {
		c.count += settled.Count
	}
}

func runAcked(_ context.Context, call *interp.Call, s *interp.Session) error {
	for _, observer := range s.Observers() {
		if counter, ok := observer.(*ackCounter); ok {
			return counter.expectAtLeast(call.Int("N", 0))
		}
	}
	return fail.Usage("acked belongs in a task, after check")
}

func (c *ackCounter) expectAtLeast(want int) error {
	if c.count >= want {
		return nil
	}
	return &fail.Unmet{
		Want: fmt.Sprintf("%d acknowledged since the task began", want),
		Got:  fmt.Sprintf("%d acknowledged", c.count),
	}
}
