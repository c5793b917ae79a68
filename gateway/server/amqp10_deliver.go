package server

import (
	"encoding/binary"
	"math"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
	"stompsh/gateway/wiretap"
)

// unlimitedWindow is the server's outgoing window, which limits nothing.
const unlimitedWindow = math.MaxUint32

// outgoing is a message, or a flow that must not overtake the messages before it.
type outgoing struct {
	link *link10
	flow *amqp10.Flow
	// tag is the engine's, and head and bare are what is left to send of the message.
	tag        uint64
	head, bare []byte
	// cost is its share of heldBytes.
	cost int
}

// write calls frames with out.mu held, unless the session has ended.
func (s *session10) write(frames func()) {
	s.conn.write(nil, func() {
		if !s.ended.Load() {
			frames()
		}
	})
}

func (s *session10) send(p amqp10.Performative) { s.write(func() { s.frame(p) }) }

// frame adds a frame. It and the other functions down to dropHeld need out.mu.
func (s *session10) frame(p amqp10.Performative) {
	s.conn.tracer.Trace(wiretap.ToClient, s.id, p)
	s.conn.encoder.Frame(s.id, p)
}

// flow adds a flow, with the session's windows filled in.
func (s *session10) flow(flow *amqp10.Flow) {
	flow.NextIncomingID = amqp10.Some(s.offered.next)
	flow.IncomingWindow = s.offered.size
	flow.NextOutgoingID = s.room.next
	flow.OutgoingWindow = unlimitedWindow
	s.frame(flow)
}

// enqueue sends as much as the client's window allows, and holds the rest.
func (s *session10) enqueue(o outgoing) {
	if len(s.held) == 0 && s.sendSome(&o) {
		return
	}
	o.head = slices.Clone(o.head)
	o.cost = len(o.head) + len(o.bare) + messageOverhead
	s.conn.heldBytes += o.cost
	s.held = append(s.held, o)
}

// sendSome reports whether all of o has been sent.
func (s *session10) sendSome(o *outgoing) bool {
	if o.flow != nil {
		s.flow(o.flow)
		return true
	}
	binary.BigEndian.PutUint64(s.tag[:], o.tag)
	s.transfer = amqp10.Transfer{
		Handle:        o.link.handle,
		DeliveryID:    amqp10.Some(uint32(o.tag - 1)),
		DeliveryTag:   s.tag[:],
		MessageFormat: amqp10.Some[uint32](0),
		Settled:       o.link.mode == amqp10.SendsSettled,
	}
	for s.room.size > 0 {
		s.room.next++
		s.room.size--
		head, bare := o.head, o.bare
		o.head, o.bare = s.conn.encoder.Transfer(s.id, &s.transfer, o.head, o.bare, s.conn.frameMax)
		s.conn.tracer.Trace(wiretap.ToClient, s.id, &s.transfer, head[:len(head)-len(o.head)], bare[:len(bare)-len(o.bare)])
		if !s.transfer.More {
			return true
		}
	}
	return false
}

// sendMessage sends nothing if the message is larger than its receiver takes.
func (l *link10) sendMessage(tag uint64, head, bare []byte) (fits bool) {
	if l.maxSize > 0 && uint64(len(head)+len(bare)) > l.maxSize {
		return false
	}
	l.session.enqueue(outgoing{link: l, tag: tag, head: head, bare: bare})
	return true
}

func (s *session10) sendHeld() {
	sent := 0
	for sent < len(s.held) && s.sendSome(&s.held[sent]) {
		s.conn.heldBytes -= s.held[sent].cost
		sent++
	}
	clear(s.held[:sent])
	s.held = s.held[sent:]
}

// dropHeld forgets what waits to be sent on a link, or with nil on every link.
func (s *session10) dropHeld(l *link10) {
	s.held = slices.DeleteFunc(s.held, func(o outgoing) bool {
		drops := l == nil || o.link == l
		if drops {
			s.conn.heldBytes -= o.cost
		}
		return drops
	})
}

// takeWindow applies the window of a client's flow, less the transfers that were already on their way to it.
func (s *session10) takeWindow(given window) (err error) {
	var wasOpen, isOpen bool
	s.write(func() {
		onTheWay := s.room.next - given.next
		if int32(onTheWay) < 0 {
			err = failSession(amqp10.WindowViolation,
				"the flow's next-incoming-id of %d is beyond the next-outgoing-id of %d", given.next, s.room.next)
			return
		}
		wasOpen = s.room.size > 0
		s.room.size = given.size - min(onTheWay, given.size)
		s.sendHeld()
		isOpen = s.room.size > 0
	})
	switch {
	case isOpen && !wasOpen:
		s.channel.Resume()
	case wasOpen && !isOpen:
		s.channel.Stall()
	}
	return err
}

// checkHeld ends a session whose client keeps asking for answers, and gives no window for them.
func (s *session10) checkHeld() (err error) {
	s.write(func() {
		if len(s.held) > 1 && s.conn.heldBytes > s.conn.server.maxUncommitted()+2*s.conn.server.engine.MaxBody() {
			err = failSession(amqp10.ResourceLimitExceeded, "too much waits for the session's incoming window to open")
		}
	})
	return err
}

// Deliver queues a message's transfers. It returns false to stall the session's deliveries, until the writer or a flow resumes them.
func (s *session10) Deliver(consumerTag string, d broker.Delivery) bool {
	head, bare := s.heads.split(d)
	var tooLargeFor *link10
	hasRoom := false
	keepsUp := s.conn.write(s.channel, func() {
		l := s.receivers[consumerTag]
		if !s.ended.Load() && !l.sendMessage(d.Tag, head, bare) {
			tooLargeFor = l
		}
		hasRoom = s.room.size > 0 && !s.ended.Load()
	})
	if tooLargeFor != nil {
		s.endSoon(tooLargeFor.tooLarge())
		return false
	}
	return keepsUp && hasRoom
}

// headCache keeps the encoded sections that came before the last bare message, since the next delivery mostly has the same.
type headCache struct {
	of   headSource
	head []byte
}

// headSource is all that those sections are made from, in a message that was published over 1.0 and has no past.
type headSource struct {
	exchange, key, expiration, annotations string
	deliveryMode, priority                 uint8
	hasPriority, redelivered               bool
}

// split encodes a delivery. The head is valid until the next call.
func (c *headCache) split(d broker.Delivery) (head, bare []byte) {
	const largest = 4 << 10
	if d.Original == nil || d.Past != nil || len(d.Original.Annotations) > largest {
		m := convert.Delivered(d)
		return m.AppendHead(nil), m.Bare
	}
	source := headSource{
		exchange: d.Exchange, key: d.RoutingKey, expiration: d.Expiration, annotations: c.of.annotations,
		deliveryMode: d.DeliveryMode, priority: d.Priority,
		hasPriority: d.HasPriority, redelivered: d.Redelivered,
	}
	if source.annotations != string(d.Original.Annotations) {
		source.annotations = string(d.Original.Annotations)
	}
	if c.head == nil || source != c.of {
		m := convert.Delivered(d)
		c.of, c.head = source, m.AppendHead(c.head[:0])
	}
	return c.head, d.Original.Bare
}

func (l *link10) tooLarge() error {
	return failSession(amqp10.MessageSizeExceeded, "a message is larger than the receiver's max-message-size of %d bytes", l.maxSize)
}

// endSoon is end for a caller that holds the engine's lock.
func (s *session10) endSoon(cause error) {
	if !s.ended.Load() {
		s.Closed(cause)
		go s.channel.Close() // It returns as soon as it has had the lock.
	}
}

// Overflowing is true if a direct reply would only add to a backlog.
func (s *session10) Overflowing() bool {
	out := s.conn.out
	out.mu.Lock()
	defer out.mu.Unlock()
	return len(out.pending)+s.conn.heldBytes >= stallReadingAt
}

// Cancelled detaches a link whose queue has been deleted.
func (s *session10) Cancelled(consumerTag, reason string) {
	s.write(func() {
		s.receivers[consumerTag].sendDetach(amqp10.Fail(amqp10.ResourceDeleted, "%s", reason))
	})
}

func (*session10) HearsCancels() bool { return true }

// takeCredit applies a receiver's flow.
func (l *link10) takeCredit(flow *amqp10.Flow) {
	if !flow.LinkCredit.Present {
		return
	}
	given := engine.Credit{Count: flow.DeliveryCount.Value, Left: flow.LinkCredit.Value, Drain: flow.Drain}
	if l.pair == nil {
		l.session.channel.Grant(l.tag, given, flow.Echo)
		return
	}
	l.credit.Grant(given)
	if flow.Drain {
		l.credit.Spend(l.credit.Left)
	}
	if flow.Drain || flow.Echo {
		l.reportCredit(l.credit, 0)
	}
}

// reportCredit sends a receiver the state of its link.
func (l *link10) reportCredit(credit engine.Credit, available int) {
	flow := l.flowOf(credit)
	flow.Available = amqp10.Some(uint32(min(int64(available), math.MaxUint32)))
	l.session.write(func() { l.session.enqueue(outgoing{link: l, flow: flow}) })
}

func (l *link10) flowOf(credit engine.Credit) *amqp10.Flow {
	return &amqp10.Flow{
		Handle:        amqp10.Some(l.handle),
		DeliveryCount: amqp10.Some(credit.Count),
		LinkCredit:    amqp10.Some(credit.Left),
		Drain:         credit.Drain,
	}
}
