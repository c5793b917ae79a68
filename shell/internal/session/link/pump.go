package link

import (
	"context"

	"stompsh/shell/internal/connect/guard"
)

// maxAnswerRounds ends a Pump in which answers provoke answers, so that the next step can stop them.
const maxAnswerRounds = 1000

// Pump tells the user what has arrived. It returns the hub's fault, if it has one.
func (h *Hub) Pump(ctx context.Context) error {
	// What is done here is for no step, though a step that waits may be the caller.
	ctx = guard.WithoutStep(ctx)
	for answered := 0; answered < maxAnswerRounds; {
		worked := h.mailbox.Work(ctx)
		reacted := len(h.reactions) > 0 && h.sending.makeWay(ctx)
		if reacted {
			answered++
		}
		for reacted && len(h.reactions) > 0 {
			react := h.reactions[0]
			h.reactions[0] = nil
			h.reactions = h.reactions[1:]
			h.actByItself(func() { react(ctx) })
		}
		if len(h.custodian.owing) > 0 {
			h.fail(h.custodian.acknowledge())
		}
		// An engine answers an acknowledgement at once, with more; a live broker may never pause.
		if !worked && !reacted || !h.clock.IsVirtual() || ctx.Err() != nil {
			break
		}
	}
	h.fail(h.flush())
	return h.fault
}

// ActsByItself reports whether what the hub does now was asked for by no running step, such as ending a subscription that has had its count.
func (h *Hub) ActsByItself() bool { return h.byItself }

func (h *Hub) actByItself(work func()) {
	before := h.byItself
	h.byItself = true
	defer func() { h.byItself = before }()
	work()
}

func (h *Hub) fail(err error) {
	if h.fault == nil {
		h.fault = err
	}
}

// flush returns nil once every message so far has been printed and, where that was asked for, recorded.
func (h *Hub) flush() error {
	if err := h.recordings.Sync(); err != nil {
		return err
	}
	return h.out.Flush()
}
