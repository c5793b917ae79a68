package adapter

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/broker"
)

// template is the last SEND that was prepared. A run of SENDs mostly differs only in its bodies, and
// its messages then share their strings and headers too.
type template struct {
	headers frames.Headers
	message broker.Message
	// length is the body's, if a content-length has vouched for it, or else -1.
	length int
	outgoing
}

func (t *template) fits(r *Request) bool {
	return t.headers != nil && r.Typed == nil && (t.length < 0 || t.length == len(r.Body)) && slices.Equal(r.Headers, t.headers)
}

// targetOf remembers the last destination, whose strings are shared even by messages with other headers.
func (s *Session) targetOf(h frames.Headers) (d destination, err error) {
	text := h.Get("destination")
	switch {
	case !strings.HasPrefix(text, "/"):
		return destinationOf(frames.Send, h)
	case text == s.lastDestination:
		return s.lastTarget, nil
	}
	text = strings.Clone(text) // or every message would keep its whole frame's head alive
	if d, err = destinationOf(frames.Send, frames.Headers{{Name: "destination", Value: text}}); err == nil {
		s.lastDestination, s.lastTarget = text, d
	}
	return d, err
}

// outgoing is what a SEND that has been checked needs, beside its message.
type outgoing struct {
	// queue is to be declared first, if it has a name.
	queue broker.Queue
	// replyQueue is the /temp-queue destination in reply-to, if any.
	replyQueue string
	sent
}

func (s *Session) send(ctx context.Context, r *Request) error {
	t := &s.lastSend
	if t.fits(r) {
		m := t.message
		m.Body = r.Body
		return s.publish(ctx, &m, &t.outgoing)
	}
	m, out, err := s.prepare(*r)
	if err != nil {
		return err
	}
	if name, ok := r.Headers.Lookup("transaction"); ok {
		held := out
		return s.postpone(name, HeaderSize(r.Headers)+len(r.Body), func(ctx context.Context) error {
			if err := s.publish(ctx, m, &held); err != nil {
				return err
			}
			return s.awaitOutcome(ctx)
		})
	}
	if r.Typed == nil {
		*t = template{append(t.headers[:0], r.Headers...), *m, -1, out}
		if t.message.Body = nil; r.Headers.Has("content-length") {
			t.length = len(r.Body)
		}
	}
	return s.publish(ctx, m, &out)
}

func (s *Session) prepare(r Request) (m *broker.Message, out outgoing, err error) {
	d, err := s.targetOf(r.Headers)
	if err != nil {
		return m, out, err
	}
	if m, err = r.message(d); err != nil {
		return m, out, err
	}
	if replyTo := m.ReplyTo; replyTo != "" {
		back, err := parseDestination(replyTo)
		if err != nil {
			return m, out, refuse("Processing error", "reply-to '%s' is not a destination", replyTo)
		}
		if back.form == formTemp {
			out.replyQueue = replyTo
		}
	}
	out.receipt, out.wantsReceipt = r.Headers.Lookup("receipt")
	if out.declared = d.form == formQueue; out.declared {
		out.queue, err = r.customise(broker.Queue{Name: d.key, Durable: true}, d.form)
	}
	return m, out, err
}

func (s *Session) publish(ctx context.Context, m *broker.Message, out *outgoing) error {
	if out.declared {
		status, err := s.declareOnce(ctx, out.queue)
		if err != nil {
			return err
		}
		if status.Created {
			s.client.Declared(out.queue)
		}
	}
	if out.replyQueue != "" {
		name, err := s.replyQueue(ctx, out.replyQueue)
		if err != nil {
			return err
		}
		m.ReplyTo = name
	}
	if s.confirms.hasRetries.Load() {
		if err := s.awaitConfirms(ctx); err != nil {
			return err
		}
	}
	s.submit(ctx, m, out.sent)
	if !s.confirms.failed.Load() {
		return nil
	}
	return s.awaitOutcome(ctx)
}

func (s *Session) submit(ctx context.Context, m *broker.Message, how sent) {
	confirm := s.confirmed
	switch {
	case how.wantsReceipt:
		kept := how // so that only this case allocates
		confirm = func(o broker.Outcome) { s.onConfirm(o, kept) }
	case how.declared:
		confirm = s.confirmedDeclared
	}
	s.confirms.inFlight.Add(1)
	s.conn.Publish(ctx, m, confirm)
}

// maxDeclared bounds the memory of declared queues; forgetting one costs only another declare.
const maxDeclared = 100_000

// declareOnce declares a queue unless this connection has done so. RabbitMQ's plugin does the same,
// which is why a SEND need not repeat the arguments of the SUBSCRIBE before it.
func (s *Session) declareOnce(ctx context.Context, q broker.Queue) (broker.QueueStatus, error) {
	if earlier, ok := s.declared[q.Name]; ok {
		if len(q.Arguments) == 0 || broker.Equivalent(q.Arguments, earlier.Arguments) {
			return broker.QueueStatus{Name: q.Name}, nil
		}
		if exists, err := s.conn.Exists(ctx, broker.KindQueue, q.Name); exists || err != nil {
			s.client.Hint(fmt.Sprintf("this connection has already declared %s, so the queue arguments in this frame are ignored", q.Name))
			return broker.QueueStatus{Name: q.Name}, err
		}
	}
	return s.declare(ctx, q)
}

func (s *Session) declare(ctx context.Context, q broker.Queue) (broker.QueueStatus, error) {
	status, err := s.conn.DeclareQueue(ctx, q)
	if err != nil {
		return status, &DeclareError{Queue: q, Err: err}
	}
	if strings.ContainsAny(q.Name, "*#>") {
		s.client.Hint(fmt.Sprintf("in a queue's name wildcards are plain characters: this is the one queue named %s. To match many keys, use /topic/", q.Name))
	}
	if len(s.declared) >= maxDeclared {
		clear(s.declared)
	}
	s.declared[q.Name] = q
	return status, nil
}

// DeclareError is the failure of a declare that a frame implied.
type DeclareError struct {
	Queue broker.Queue
	Err   error
}

func (e *DeclareError) Error() string { return e.Err.Error() }

func (e *DeclareError) Unwrap() error { return e.Err }

// replyQueue returns the private queue behind a /temp-queue destination, subscribing at first use.
func (s *Session) replyQueue(ctx context.Context, name string) (string, error) {
	if sub := s.lookup(idTag(name)); sub != nil {
		return sub.Queue.Name, nil
	}
	sub := &subscription{
		Subscription: Subscription{ID: name, Destination: name, Ack: AckAuto, Declared: true, Queue: broker.Queue{Exclusive: true, AutoDelete: true}},
		hasID:        true, tag: idTag(name),
	}
	err := s.start(ctx, sub, formTemp, nil)
	return sub.Queue.Name, err
}
