package adapter

import (
	"context"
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
	inFlight   atomic.Int64
	failed     atomic.Bool
	hasRetries atomic.Bool

	tally   Tally
	failure error
	retries []retry
	// idle is closed when nothing is in flight. It is nil unless someone waits.
	idle chan struct{}
}

// onConfirm records the broker's answer to one SEND. It may be called from any goroutine.
func (s *Session) onConfirm(o broker.Outcome, info sendInfo) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &s.confirms
	switch {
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

// recordFailureLocked keeps and reports a failed publish, unless an earlier failure is still kept.
// The caller must hold mu.
func (s *Session) recordFailureLocked(err error, info sendInfo) {
	if s.confirms.failure != nil {
		return
	}
	if info.wantsReceipt {
		err = &ReceiptError{Receipt: info.receipt, Err: err}
	}
	s.confirms.failure = err
	s.confirms.failed.Store(true)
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
	tally := s.confirms.tally
	tally.Queues = slices.Clone(tally.Queues)
	s.confirms.tally = Tally{}
	return tally, err
}

// awaitOutcome waits as awaitConfirms does. It then returns the first failed publish, and clears it.
func (s *Session) awaitOutcome(ctx context.Context) error {
	if err := s.awaitConfirms(ctx); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	failure := s.confirms.failure
	s.confirms.failure = nil
	s.confirms.failed.Store(false)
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
	c := &s.confirms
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
			s.confirms.inFlight.Add(1) // onConfirm subtracts it again
			s.onConfirm(broker.Outcome{Message: r.message, Err: err}, r.sendInfo)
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
