package adapter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"stompsh/gateway/broker"
)

// Tally sums up the broker's answers to a run of SENDs.
type Tally struct {
	// Confirmed counts the messages that the broker took, and Unrouted those of them that reached no queue.
	Confirmed, Unrouted int
	// Queues lists the queues that the routed messages reached, if the broker reports them and they were the same for all.
	Queues []string
	// Stray is the first unrouted message.
	Stray *broker.Message
	// Unanswered counts the messages that were given up on before their answers came. The broker may have taken them.
	Unanswered int
}

// sendInfo is what the session remembers about a SEND until its confirm arrives.
type sendInfo struct {
	receipt      string
	wantsReceipt bool
	// toQueue is true if the destination is a /queue. The session has declared that queue, so the
	// message can be unroutable only if the queue has been deleted since.
	toQueue bool
}

// retry is a message to publish again, because its /queue was deleted after this connection declared it.
type retry struct {
	message *broker.Message
	sendInfo
}

// confirms tracks publishes in flight. A SEND reads the atomic fields without locking.
// The session's mu guards the others.
type confirms struct {
	// These are the callbacks for SENDs without a receipt, made once to save an allocation for each.
	// onQueue is for /queue destinations, and onPlain for all others.
	onPlain, onQueue func(broker.Outcome)

	inFlight   atomic.Int64
	failed     atomic.Bool
	hasRetries atomic.Bool

	tally   Tally
	failure error
	retries []retry
	// idle is closed when nothing is in flight. It is nil unless someone waits.
	idle chan struct{}
	// overdue is nil until the session has given up on these publishes.
	overdue *Overdue
}

// startConfirms has later SENDs tracked apart from all before them.
func (s *Session) startConfirms() {
	c := &confirms{}
	c.onPlain = func(o broker.Outcome) { s.onConfirm(c, o, sendInfo{}) }
	c.onQueue = func(o broker.Outcome) { s.onConfirm(c, o, sendInfo{toQueue: true}) }
	s.confirms.Store(c)
}

// onConfirm records the broker's answer to one SEND. It may be called from any goroutine.
func (s *Session) onConfirm(c *confirms, o broker.Outcome, info sendInfo) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case c.overdue != nil:
		s.answerLateLocked(c.overdue, o, info)
	case o.Err != nil:
		s.recordFailureLocked(o.Err, info)
	case !o.Routed && info.toQueue:
		info.toQueue = false // so that it is retried only once
		c.retries = append(c.retries, retry{o.Message, info})
		c.hasRetries.Store(true)
		s.client.Wake()
	default:
		c.tally.add(o)
		if info.wantsReceipt {
			s.enqueueLocked(s.receiptEvent(info.receipt))
		}
	}
	inFlight := c.inFlight.Add(-1)
	if inFlight == 0 && c.idle != nil {
		close(c.idle)
		c.idle = nil
	}
}

// answerLateLocked records the answer to a SEND that the session has given up on. The caller must hold mu.
func (s *Session) answerLateLocked(overdue *Overdue, o broker.Outcome, info sendInfo) {
	if info.wantsReceipt && o.Err == nil && (o.Routed || !info.toQueue) {
		s.enqueueLocked(s.receiptEvent(info.receipt))
	}
	for _, note := range overdue.Answer(describeRoute(o.Message), o) {
		s.enqueueLocked(event{notify: func() { s.client.Hint(note) }})
	}
}

// recordFailureLocked keeps and reports a failed publish, unless an earlier failure is still kept.
// The caller must hold mu.
func (s *Session) recordFailureLocked(err error, info sendInfo) {
	if s.confirms.Load().failure != nil {
		return
	}
	if info.wantsReceipt {
		err = &ReceiptError{Receipt: info.receipt, Err: err}
	}
	s.confirms.Load().failure = err
	s.confirms.Load().failed.Store(true)
	s.enqueueLocked(event{notify: func() { s.client.PublishFailed(err) }})
}

func (t *Tally) add(o broker.Outcome) {
	if o.Routed {
		t.Merge(Tally{Confirmed: 1, Queues: o.Queues})
		return
	}
	t.Merge(Tally{Confirmed: 1, Unrouted: 1, Stray: o.Message})
}

// Merge adds the tally of a later part of the same run.
func (t *Tally) Merge(later Tally) {
	switch {
	case later.Confirmed == later.Unrouted:
	case t.Confirmed == t.Unrouted:
		t.Queues = later.Queues
	case !slices.Equal(t.Queues, later.Queues):
		t.Queues = nil
	}
	t.Confirmed += later.Confirmed
	t.Unrouted += later.Unrouted
	t.Unanswered += later.Unanswered
	if t.Stray == nil {
		t.Stray = later.Stray
	}
}

// Confirms waits for the answer to every SEND so far, and returns the tally since the last call,
// with the first failure.
func (s *Session) Confirms(ctx context.Context) (Tally, error) {
	s.handleMu.Lock()
	defer s.handleMu.Unlock()
	err := s.awaitOutcome(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.confirms.Load()
	tally := c.tally
	tally.Queues = slices.Clone(tally.Queues)
	c.tally = Tally{}
	if err == nil || ctx.Err() == nil || !s.GivesUp {
		return tally, err
	}
	if c.failure != nil && !errors.Is(c.failure, err) {
		err = fmt.Errorf("%w, after a message had failed (%s)", err, c.failure.Error())
	}
	tally.Unanswered = int(c.inFlight.Load()) + len(c.retries)
	c.overdue = &Overdue{Left: tally.Unanswered}
	for _, r := range c.retries {
		s.answerLateLocked(c.overdue, broker.Outcome{Message: r.message}, sendInfo{})
	}
	s.startConfirms()
	return tally, err
}

// awaitOutcome waits as awaitConfirms does. It then returns the first failed publish, and clears it.
func (s *Session) awaitOutcome(ctx context.Context) error {
	if err := s.awaitConfirms(ctx); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	failure := s.confirms.Load().failure
	s.confirms.Load().failure = nil
	s.confirms.Load().failed.Store(false)
	return failure
}

// awaitConfirms returns once no publish is in flight and none is left to retry.
func (s *Session) awaitConfirms(ctx context.Context) error {
	for {
		idle, retries := s.unconfirmed()
		switch {
		case idle != nil:
			select {
			case <-idle:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		case len(retries) > 0:
			s.resend(ctx, retries)
		default:
			return nil
		}
	}
}

// unconfirmed returns a channel to wait on if publishes are in flight. Otherwise it removes and
// returns the retries.
func (s *Session) unconfirmed() (idle <-chan struct{}, retries []retry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.confirms.Load()
	if c.inFlight.Load() > 0 {
		if c.idle == nil {
			c.idle = make(chan struct{})
		}
		return c.idle, nil
	}
	retries = c.retries
	c.retries = nil
	c.hasRetries.Store(false)
	return nil, retries
}

// resend declares the deleted queues again, and republishes their messages. RabbitMQ's plugin would
// confirm these messages and lose them.
func (s *Session) resend(ctx context.Context, retries []retry) {
	declareErrs := map[string]error{}
	for _, r := range retries {
		name := r.message.RoutingKey
		if _, done := declareErrs[name]; !done {
			declareErrs[name] = s.redeclare(ctx, name)
		}
		if err := declareErrs[name]; err != nil {
			s.confirms.Load().inFlight.Add(1) // onConfirm subtracts it again
			s.onConfirm(s.confirms.Load(), broker.Outcome{Message: r.message, Err: err}, r.sendInfo)
		} else {
			s.submit(ctx, r.message, r.sendInfo)
		}
	}
}

// ReceiptError is the failure of a SEND that asked for a receipt.
type ReceiptError struct {
	Receipt string
	Err     error
}

func (e *ReceiptError) Error() string { return e.Err.Error() }
func (e *ReceiptError) Unwrap() error { return e.Err }
