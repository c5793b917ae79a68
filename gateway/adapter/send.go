package adapter

import (
	"context"
	"slices"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/broker"
)

// sendCache holds the last SEND that was prepared. Consecutive SENDs usually differ only in their
// bodies, so they can skip preparation, and their messages share strings and headers.
type sendCache struct {
	headers frames.Headers
	// message has no body.
	message broker.Message
	// bodyLength is the length that the content-length header was checked against, or -1 if there is none.
	bodyLength int
	plan       sendPlan
}

// matches reports whether r differs from the cached SEND only in its body.
func (c *sendCache) matches(r *Request) bool {
	if c.headers == nil || r.Typed != nil || r.Exact != nil {
		return false
	}
	if c.bodyLength >= 0 && c.bodyLength != len(r.Body) {
		return false
	}
	return slices.Equal(r.Headers, c.headers)
}

func (c *sendCache) store(r *Request, m *broker.Message, plan sendPlan) {
	c.headers = append(c.headers[:0], r.Headers...)
	c.message = *m
	c.message.Body = nil
	c.plan = plan
	c.bodyLength = -1
	if r.Headers.Has("content-length") {
		c.bodyLength = len(r.Body)
	}
}

// targetOf returns a SEND's destination. It caches the last one, so that messages to the same
// destination share its strings even when their other headers differ.
func (s *Session) targetOf(h frames.Headers) (destination, error) {
	text := h.Get("destination")
	switch {
	case !strings.HasPrefix(text, "/"):
		return destinationOf(frames.Send, h)
	case text == s.lastDestination:
		return s.lastTarget, nil
	}
	// text is part of one string with all the frame's headers, which every message would otherwise keep alive.
	text = strings.Clone(text)
	d, err := destinationOf(frames.Send, frames.Headers{{Name: "destination", Value: text}})
	if err != nil {
		return d, err
	}
	s.lastDestination = text
	s.lastTarget = d
	return d, nil
}

// sendPlan says what must be done for a SEND besides publishing its message.
type sendPlan struct {
	// queue is to be declared first, if it has a name.
	queue broker.Queue
	// replyQueue is the /temp-queue destination in reply-to, if any.
	replyQueue string
	sendInfo
}

func (s *Session) send(ctx context.Context, r *Request) error {
	cache := &s.lastSend
	if cache.matches(r) {
		m := cache.message
		m.Body = r.Body
		return s.publish(ctx, &m, &cache.plan)
	}
	m, plan, err := s.prepare(*r)
	if err != nil {
		return err
	}
	if name, ok := r.Headers.Lookup("transaction"); ok {
		deferred := plan // a copy, so that plan moves to the heap only in a transaction
		return s.addToTransaction(name, HeaderSize(r.Headers)+len(r.Body), func(ctx context.Context) error {
			if err := s.publish(ctx, m, &deferred); err != nil {
				return err
			}
			return s.awaitOutcome(ctx)
		})
	}
	if r.Typed == nil && r.Exact == nil {
		cache.store(r, m, plan)
	}
	return s.publish(ctx, m, &plan)
}

// prepare checks a SEND and builds its message, without calling the broker.
func (s *Session) prepare(r Request) (*broker.Message, sendPlan, error) {
	var plan sendPlan
	d, err := s.targetOf(r.Headers)
	if err != nil {
		return nil, plan, err
	}
	m, err := r.message(d)
	if err != nil {
		return nil, plan, err
	}
	if m.ReplyTo != "" && r.Exact == nil {
		replyTo, err := parseDestination(m.ReplyTo)
		if err != nil {
			return nil, plan, refuse("Processing error", "reply-to '%s' is not a destination", m.ReplyTo)
		}
		if replyTo.form == formTemp {
			plan.replyQueue = m.ReplyTo
		}
	}
	plan.receipt, plan.wantsReceipt = r.Headers.Lookup("receipt")
	if d.form == formQueue {
		plan.toQueue = true
		plan.queue, err = r.applyQueueHeaders(broker.Queue{Name: d.key, Durable: true}, d.form)
	}
	return m, plan, err
}

// publish declares the queues that the plan calls for, and submits m. It waits for confirms only if
// earlier messages must be retried first, or if a publish has failed, whose error it then returns.
func (s *Session) publish(ctx context.Context, m *broker.Message, plan *sendPlan) error {
	if plan.toQueue {
		status, err := s.declareOnce(ctx, plan.queue)
		if err != nil {
			return err
		}
		if status.Created {
			s.client.Declared(plan.queue)
		}
	}
	if plan.replyQueue != "" {
		name, err := s.replyQueue(ctx, plan.replyQueue)
		if err != nil {
			return err
		}
		m.ReplyTo = name
	}
	if s.confirms.Load().hasRetries.Load() {
		if err := s.awaitConfirms(ctx); err != nil {
			return err
		}
	}
	s.submit(ctx, m, plan.sendInfo)
	if !s.confirms.Load().failed.Load() {
		return nil
	}
	return s.awaitOutcome(ctx)
}

// submit passes m to the broker, and counts it as in flight until onConfirm.
func (s *Session) submit(ctx context.Context, m *broker.Message, info sendInfo) {
	s.confirms.Load().inFlight.Add(1)
	s.conn.Publish(ctx, m, s.confirmFor(info))
}

// confirmFor returns the function that takes the outcome of a SEND. It allocates only for one with a receipt.
func (s *Session) confirmFor(info sendInfo) func(broker.Outcome) {
	c := s.confirms.Load()
	switch {
	case info.wantsReceipt:
		kept := info // Capturing info itself would move it to the heap in every case.
		return func(o broker.Outcome) { s.onConfirm(c, o, kept) }
	case info.toQueue:
		return c.onQueue
	}
	return c.onPlain
}

// replyQueue returns the private queue behind a /temp-queue destination, subscribing at first use.
func (s *Session) replyQueue(ctx context.Context, name string) (string, error) {
	if sub := s.lookup(ConsumerTag(name)); sub != nil {
		return sub.Queue.Name, nil
	}
	sub := &subscription{
		Subscription: Subscription{
			ID:          name,
			Destination: name,
			Ack:         AckAuto,
			Declared:    true,
			Queue:       privateQueue(),
		},
		hasID: true,
		tag:   ConsumerTag(name),
	}
	err := s.start(ctx, sub, formTemp, nil, nil)
	return sub.Queue.Name, err
}
