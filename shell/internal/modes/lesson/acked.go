package lesson

import (
	"context"
	"fmt"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/text/wording"
)

// ackedWord lets a check tell acks from a purge or a reject, which leave a queue with the same counts.
var ackedWord = &interp.Entry{
	Spec: params.Spec{
		Name:   "acked",
		Params: params.Params{params.Required("N", params.Number), params.Optional("QUEUE", params.Queue)},
	},
	Traits:  interp.Expectation,
	Control: runAcked,
}

// ackCounter is an observer that counts acknowledged messages by their queues. Those of ack:auto do not count.
type ackCounter struct {
	interp.Hooks
	hub     *link.Hub
	byQueue map[string]int
}

// Event implements interp.Observer.
func (c *ackCounter) Event(e event.Event) {
	settled, ok := e.(event.Settled)
	if !ok || settled.Verdict != "acknowledged" {
		return
	}
	if !settled.OneByOne {
		c.byQueue[c.queueOf(settled.Last)] += settled.Count // One frame settles messages of one subscription.
		return
	}
	for n := settled.First; n <= settled.Last; n++ {
		c.byQueue[c.queueOf(n)]++
	}
}

// queueOf returns the queue that a message came from, or "" if the shell has forgotten the message.
func (c *ackCounter) queueOf(n int) string {
	if found, _ := c.hub.FindUnsettled(n); found.Sub != nil {
		return found.Sub.Queue.Name
	}
	return ""
}

func runAcked(_ context.Context, call *interp.Call, s *interp.Session) error {
	counter, err := observerOfCheck[*ackCounter](s, "acked")
	if err != nil {
		return err
	}
	want, got := call.Int("N", 0), 0
	for queue, count := range counter.byQueue {
		if !call.Has("QUEUE") || queue == call.Text("QUEUE") {
			got += count
		}
	}
	if got >= want {
		return nil
	}
	from := wording.If(call.Has("QUEUE"), " from %s", call.Text("QUEUE"))
	return &fail.Unmet{
		Want: fmt.Sprintf("%d acknowledged%s since the task began", want, from),
		Got:  fmt.Sprintf("%d acknowledged", got),
	}
}
