package amqp10client

import (
	"cmp"
	"context"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
)

// receiver is a link from a queue, on a session of its own. It is what a consumer and a fetcher share, and implements broker.Settler.
type receiver struct {
	link
	conn  *conn
	queue string
	// isFetcher is true if it is the queue's consumer only because 1.0 has no other way to take a message.
	isFetcher bool
	// isStopped is true after a consumer's Cancel.
	isStopped bool
	lastTag   uint64
	// held has the unsettled deliveries, in order.
	held []heldDelivery
	// wanted returns the credit that the broker should have.
	wanted func() uint32
	isOwed bool
	// isAsking is true while a flow awaits its answer. RabbitMQ would forget the question at the next flow.
	isAsking bool
	// isQueueGone is true if the link has ended with its queue. Settling then does nothing, as in 0-9-1.
	isQueueGone bool
}

type heldDelivery struct {
	tag uint64
	id  uint32
}

// isUncounted reports whether the broker counts it as a consumer, though 0-9-1 would not.
func (r *receiver) isUncounted() bool { return r.isFetcher || r.isStopped }

// open attaches the receiver, and gives no credit yet.
func (r *receiver) open(ctx context.Context, a amqp10.Attach) error {
	s, err := r.conn.begin(ctx)
	if err != nil {
		return err
	}
	a.IsReceiver = true
	a.Target = &amqp10.Target{}
	if err := s.attach(ctx, &r.link, a); err != nil {
		s.end()
		return err
	}
	r.conn.receivers[r] = struct{}{}
	return nil
}

func queueSource(queue string) *amqp10.Source {
	return &amqp10.Source{Terminus: amqp10.Terminus{Address: amqp10.QueueAddress(queue)}, Outcomes: outcomes()}
}

// take makes a delivery of a transfer.
func (r *receiver) take(id uint32, payload []byte) broker.Delivery {
	r.lastTag++
	if r.answer.SenderMode != amqp10.SendsSettled {
		r.held = append(r.held, heldDelivery{r.lastTag, id})
	}
	d := broker.Delivery{Tag: r.lastTag}
	sections, err := amqp10.ParseMessage(payload)
	if err == nil {
		d.Redelivered = !sections.Header.FirstAcquirer
		if failures := sections.Header.DeliveryCount; failures > 0 {
			d.Past = &broker.Past{Failures: failures}
		}
		d.Message, err = convert.From10(sections)
	}
	if err != nil {
		// RabbitMQ does not read all of what it passes on. Such a message is shown as its bytes, and can be moved as them.
		d.Message = &broker.Message{Body: payload, Original: &broker.Original{Bare: payload}}
		d.Type = convert.EncodedType
	}
	return d
}

// oweCredit has the writer bring the credit up to date.
func (r *receiver) oweCredit() {
	if !r.isOwed {
		r.isOwed = true
		r.conn.owing = append(r.conn.owing, r)
		r.conn.wakeWriter()
	}
}

func (r *receiver) payCredit() {
	r.isOwed = false
	if wanted := r.wanted(); wanted > r.credit && !r.isAsking {
		r.grant(wanted, amqp10.Flow{})
	}
}

// ask sends a flow that the broker must answer, and waits for the answer after which isAnswered holds.
// The queue answers after all that it has sent before.
func (r *receiver) ask(ctx context.Context, credit uint32, f amqp10.Flow, isAnswered func() bool) error {
	if err := r.await(ctx, func() bool { return !r.isAsking }); err != nil {
		return err
	}
	r.isAsking = true
	before := r.flows
	r.grant(credit, f)
	err := r.await(ctx, func() bool { return r.flows > before && isAnswered() })
	r.isAsking = false
	r.conn.changed.Broadcast()
	r.oweCredit()
	return err
}

func (r *receiver) Settle(tag uint64, multiple bool, v broker.Verdict) error {
	state := amqp10.State{Kind: amqp10.Released}
	switch v {
	case broker.Ack:
		state.Kind = amqp10.Accepted
	case broker.Reject:
		state.Kind = amqp10.Rejected
	}
	return r.settle(tag, multiple, state)
}

// Modify implements broker.Modifier.
func (r *receiver) Modify(tag uint64, m broker.Modification) error {
	head, err := amqp10.ParseMessage(m.Annotations)
	if err != nil {
		return broker.Refuse(broker.PreconditionFailed, "the annotations cannot be read: %v", err)
	}
	return r.settle(tag, false, amqp10.State{
		Kind:              amqp10.Modified,
		DeliveryFailed:    m.Failed,
		UndeliverableHere: m.UndeliverableHere,
		Annotations:       head.Annotations,
	})
}

func (r *receiver) needsNoSettling() bool {
	return r.isQueueGone || r.answer != nil && r.answer.SenderMode == amqp10.SendsSettled
}

func (r *receiver) settle(tag uint64, multiple bool, state amqp10.State) error {
	r.conn.mu.Lock()
	defer r.conn.mu.Unlock()
	if r.needsNoSettling() {
		return nil
	}
	if r.session != nil && !r.isOpen() {
		return cmp.Or(r.err, broker.ErrClosed)
	}
	at, found := slices.BinarySearchFunc(r.held, tag, func(h heldDelivery, tag uint64) int { return cmp.Compare(h.tag, tag) })
	from, to := at, at+1
	switch {
	case multiple && tag == 0:
		from, to = 0, len(r.held)
	case !found:
		return broker.Refuse(broker.PreconditionFailed, "unknown delivery tag %d", tag)
	case multiple:
		from = 0
	}
	if from == to {
		return nil
	}
	// The session has no other link, so whatever else lies in the range has been settled already.
	d := &amqp10.Disposition{IsReceiver: true, First: r.held[from].id, Settled: true, State: state}
	if to-from > 1 {
		d.Last = amqp10.Some(r.held[to-1].id)
	}
	r.session.send(d)
	if from == 0 {
		r.held = r.held[to:]
	} else {
		r.held = slices.Delete(r.held, from, to)
	}
	r.oweCredit()
	return nil
}

// Sync asks for the link's state, which the broker gives once it has read everything sent before.
func (r *receiver) Sync(ctx context.Context) error {
	r.conn.mu.Lock()
	defer r.conn.mu.Unlock()
	if r.session == nil || r.needsNoSettling() {
		return nil
	}
	return r.confirmCredit(ctx)
}

// maxConfirmedCredit is less than RabbitMQ passes on to a queue at once. It would answer for more only once it had used all that it can.
const maxConfirmedCredit = 100

// confirmCredit gives credit, and waits until the queue has used that of it which it can. The rest follows.
func (r *receiver) confirmCredit(ctx context.Context) error {
	return r.ask(ctx, min(r.wanted(), maxConfirmedCredit), amqp10.Flow{Echo: true}, func() bool { return true })
}

func (r *receiver) Close(ctx context.Context) error {
	r.conn.mu.Lock()
	defer r.conn.mu.Unlock()
	return r.close(ctx)
}

// close detaches before it ends the session, so that what is unsettled goes back as released, and not as failed.
func (r *receiver) close(ctx context.Context) error {
	if _, isOpen := r.conn.receivers[r]; !isOpen {
		return nil
	}
	delete(r.conn.receivers, r)
	if r.conn.replies == r {
		r.conn.replies = nil
	}
	r.onEnd = nil
	r.onMessage = nil
	r.detach()
	r.session.end()
	return r.conn.await(ctx, func() bool { return r.session.err != nil })
}
