package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
)

// Sending is a run of SENDs.
type Sending struct {
	Requests iter.Seq2[adapter.Request, error]
	// Like has the headers that they all share, so that the guard need not wait for the first body.
	Like adapter.Request
	// Mandatory makes an unrouted message a refusal.
	Mandatory bool
	// Quiet reports nothing.
	Quiet bool
	// Answers, if it is set, is the message that counts as dealt with once they have been published.
	Answers *event.Message
}

// Single returns a run of one SEND.
func Single(r adapter.Request) Sending {
	return Sending{Like: r, Requests: func(yield func(adapter.Request, error) bool) { yield(r, nil) }}
}

// sendRun is the account of a run of SENDs.
type sendRun struct {
	// session is the one that it began on, since the connection may be lost meanwhile.
	session transport
	tally   adapter.Tally
	failure error
	// unreported are the SENDs to a STOMP broker that Hub.OnPublish is to hear of, without their bodies.
	unreported []adapter.Request
	// paused is true within Pause, and collected once that pause has had the confirms of the SENDs before it.
	paused, collected bool
}

// collect waits for the confirms of the SENDs so far.
func (r *sendRun) collect(ctx context.Context) {
	tally, err := r.session.Confirms(ctx)
	r.tally.Merge(tally)
	r.failure = cmp.Or(r.failure, err)
}

// makeWay reports whether something else may send now. A run that is paused first takes its own confirms.
func (r *sendRun) makeWay(ctx context.Context) bool {
	if r == nil {
		return true
	}
	if r.paused && !r.collected {
		r.collected = true
		r.collect(ctx)
	}
	return r.paused
}

// Pause waits between two SENDs of the run in progress. What arrives meanwhile is shown and answered.
func (h *Hub) Pause(ctx context.Context, d time.Duration) error {
	run := h.sending
	run.paused, run.collected = true, false
	defer func() { run.paused = false }()
	_, err := h.Wait(ctx, Waiting{For: d})
	return cmp.Or(err, run.failure)
}

// Arrivals are shown after this many SENDs, or bytes of their bodies. The SENDs may come back by a
// subscription, and would otherwise pile up until the step ends.
const (
	pumpEvery      = 256
	pumpEveryBytes = 4 << 20
)

// Send pipelines SENDs, waits for every confirm, and reports the outcome. It returns the first
// message that reached no queue, if there is one.
func (c *Conn) Send(ctx context.Context, s Sending) (unrouted *broker.Message, err error) {
	if s.Mandatory && !c.Target.Can(target.AMQP) {
		return nil, errors.New("a STOMP broker does not say whether a message was routed, " +
			"so --mandatory cannot be kept; use an amqp:// broker")
	}
	if err := c.Guard().Send(ctx, s.Like); err != nil {
		return nil, err
	}
	if err := c.Open(ctx); err != nil {
		return nil, err
	}
	run, outer := &sendRun{session: c.session}, c.hub.sending
	c.hub.sending = run
	defer func() { c.hub.sending = outer }()
	last, count, err := c.sendAll(guard.Cleared(ctx), s.Requests)
	if err == nil {
		if t := c.transactions.hold(last, count); t != nil {
			t.mandatory = t.mandatory || s.Mandatory
			if s.Answers != nil {
				t.answered = append(t.answered, *s.Answers)
			}
			return nil, nil
		}
	}
	if !s.Quiet {
		c.hub.lastSend = last
		c.hub.lastSender = c
	}
	unrouted, err = c.confirm(ctx, run, s, err)
	if err == nil && s.Answers != nil {
		c.hub.custodian.Accept(*s.Answers)
	}
	return unrouted, err
}

// sendAll sends until the first failure. It returns the last request that it tried, and how many it tried.
func (c *Conn) sendAll(
	ctx context.Context, requests iter.Seq2[adapter.Request, error],
) (last adapter.Request, count int, _ error) {
	bytesSincePump := 0
	for r, err := range requests {
		last = r
		count++
		if err != nil {
			return last, count, err
		}
		if ctx.Err() != nil {
			return last, count, context.Cause(ctx)
		}
		// This comes before the next SEND, so that a single large one is reported before its arrival.
		if bytesSincePump >= pumpEveryBytes {
			bytesSincePump = 0
			if err := c.hub.Pump(ctx); err != nil {
				return last, count, err
			}
		}
		bytesSincePump += len(r.Body)
		if err := c.handle(ctx, r); err != nil {
			return last, count, err
		}
		c.keepForReport(r)
		if count%pumpEvery == 0 {
			if err := c.hub.Pump(ctx); err != nil {
				return last, count, err
			}
		}
	}
	return last, count, nil
}

// confirm reports the tally of a run that ended with err.
func (c *Conn) confirm(ctx context.Context, run *sendRun, s Sending, err error) (*broker.Message, error) {
	run.collect(ctx)
	tally := run.tally
	err = cmp.Or(err, run.failure)
	switch n := tally.Unanswered; {
	case n == 1:
		err = fmt.Errorf("%w; 1 message was not confirmed, and may have been delivered", err)
	case n > 1:
		err = fmt.Errorf("%w; %d messages were not confirmed, and may have been delivered", err, n)
	}
	if !s.Quiet && (err == nil || tally.Confirmed > 0) {
		c.hub.out.Emit(event.Sent{
			Connection: c.Name,
			Count:      tally.Confirmed,
			Unrouted:   tally.Unrouted,
			Queues:     tally.Queues,
			Blind:      !c.Target.Can(target.AMQP),

			Unconfirmed: c.unconfirmed(),
		})
	}
	if err == nil {
		c.reportSends(run)
	}
	if m := tally.Stray; err == nil && m != nil && s.Mandatory {
		err = fail.NoRoute(m)
	}
	return tally.Stray, err
}
