package amqp10client

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/semaphore"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
)

// maxUnconfirmed limits the publishes that await their outcome.
// Each counts once more for every bytesPerSlot of its size, so that together they hold no more than 16 MiB.
const (
	maxUnconfirmed = 4096
	bytesPerSlot   = 4 << 10
)

// maxSenders limits the links that are kept for later publishes.
const maxSenders = 128

// alarm is the reason for a blocked connection. AMQP 1.0 does not say which alarm it is.
const alarm = "low on memory or disk"

// publish is one message, from Publish until its outcome has been reported.
type publish struct {
	ctx     context.Context //nolint:containedctx // The writer must know whether the caller has given up meanwhile.
	confirm func(broker.Outcome)
	outcome broker.Outcome
	encoded amqp10.Message
	// slots are held until it has been reported, or later publishes no longer wait for it.
	slots int64
	// link is nil until it is sent.
	link                *link
	isAnswered, isAside bool
	// stopWatching is nil unless it has held up a later one.
	stopWatching func() bool
}

// publisher pipelines publishes on one session, which keeps their order. It has a link for each exchange and key:
// a single link would need the address in each message's `to`, and so would change the message.
type publisher struct {
	wire  *wire
	slots *semaphore.Weighted

	// The wire's lock guards the rest.

	// unsent and unreported are in the order of publishing. unsettled is by delivery id.
	unsent, unreported []*publish
	unsettled          map[uint32]*publish
	session            *session
	senders            map[string]*link
	// isSpoilt is true if a message has crossed the broker's detach, for which RabbitMQ ends the session.
	isSpoilt bool
	attaches int
	// released has those of unsettled that await answerReleased, which runs while isDoubting is true.
	released   map[uint32]*publish
	isDoubting bool
	// held counts the unreported publishes that have their answer.
	held int
	// newest is the context of the latest publish, even if it still waits for its slots.
	newest context.Context //nolint:containedctx // It tells whether anyone still waits behind a publish that was given up.
	// stopped is why no more publishes are taken.
	stopped error
}

func newPublisher(w *wire) *publisher {
	return &publisher{wire: w, slots: semaphore.NewWeighted(maxUnconfirmed), unsettled: map[uint32]*publish{}, released: map[uint32]*publish{}}
}

func (c *conn) Publish(ctx context.Context, m *broker.Message, confirm func(broker.Outcome)) {
	p := c.publisher
	pub := &publish{ctx: ctx, confirm: confirm, outcome: broker.Outcome{Message: m}}
	pub.slots = int64(min(maxUnconfirmed, 1+m.Size()/bytesPerSlot))
	if p.acquire(pub) != nil {
		confirm(broker.Outcome{Message: m, Err: context.Cause(ctx)})
		return
	}
	var err error
	pub.encoded, err = c.encode(m)
	c.mu.Lock()
	defer c.mu.Unlock()
	p.newest = ctx
	p.unreported = append(p.unreported, pub)
	if err == nil {
		err = p.stopped
	}
	if err != nil {
		p.answer(pub, false, err)
		return
	}
	p.unsent = append(p.unsent, pub)
	c.changed.Broadcast()
}

// acquire takes a publish's slots. If it must wait, it tells run, since those that hold them may have been given up.
func (p *publisher) acquire(pub *publish) error {
	if pub.ctx.Err() == nil && p.slots.TryAcquire(pub.slots) {
		return nil
	}
	p.wire.mu.Lock()
	p.newest = pub.ctx
	if len(p.unreported) > 0 {
		p.watchFirst()
	}
	p.wire.changed.Broadcast()
	p.wire.mu.Unlock()
	return p.slots.Acquire(pub.ctx, pub.slots)
}

// encode gives a request for a direct reply the address of this connection's reply queue.
func (c *conn) encode(m *broker.Message) (none amqp10.Message, _ error) {
	if m.Original == nil && m.ReplyTo == broker.DirectReplyTo {
		addressed := *m
		if addressed.ReplyTo = c.replyQueue(); addressed.ReplyTo == "" {
			return none, broker.Refuse(broker.PreconditionFailed, "fast reply consumer does not exist")
		}
		m = &addressed
	}
	sent, err := convert.Published(m)
	if m.Original != nil && len(sent.Annotations) > 0 {
		// The broker adds these two to each delivery. If they were published, readers of 0-9-1 would get them as headers.
		sent.Annotations = sent.Annotations.Without(convert.Exchange).Without(convert.RoutingKey)
	}
	return sent, err
}

// run sends the publishes in order, until the connection ends.
func (p *publisher) run() {
	w := p.wire
	w.mu.Lock()
	defer w.mu.Unlock()
	var head []byte
	for w.waitUntil(context.Background(), func() bool { return len(p.unsent) > 0 }) == nil {
		pub := p.unsent[0]
		p.unsent[0] = nil
		p.unsent = p.unsent[1:]
		head = pub.encoded.AppendHead(head[:0])
		if err := p.send(pub, head); err != nil {
			p.refuse(pub, err)
		}
	}
	p.stopped = w.err
}

func (p *publisher) send(pub *publish, head []byte) error {
	m := pub.outcome.Message
	if m.Exchange == "" && m.RoutingKey == "" {
		p.answer(pub, false, nil) // No queue has an empty name, and there is no address for one.
		return nil
	}
	l, err := p.senderTo(amqp10.ExchangeAddress(m.Exchange, m.RoutingKey))
	if err != nil {
		return err
	}
	// The broker would end the session, with all that is unconfirmed on it.
	if size, limit := uint64(len(head)+len(pub.encoded.Bare)), l.answer.MaxMessageSize; limit > 0 && size > limit {
		return broker.Refuse(broker.PreconditionFailed, "message size %d is larger than configured max size %d", size, limit)
	}
	if err := p.awaitCredit(pub, l); err != nil {
		return err
	}
	// The outcome cannot come before the last frame has gone, and the lock is held from then on.
	id := l.session.nextDeliveryID
	if err := l.transfer(head, pub.encoded.Bare, false, p.waitForRoom); err != nil {
		return err
	}
	pub.link = l
	pub.encoded = amqp10.Message{}
	p.unsettled[id] = pub
	if pub.stopWatching != nil {
		p.report() // Its sender may have given up while it could not yet be set aside.
	}
	return nil
}

// awaitCredit fails if the publish's sender has given up, and another waits behind it.
// A queue that is down gives no more credit, and would otherwise stop the publishes to all other queues.
func (p *publisher) awaitCredit(pub *publish, l *link) error {
	canGo := func() bool { return l.credit > 0 || !l.isOpen() }
	if canGo() {
		return nil
	}
	defer context.AfterFunc(pub.ctx, p.wire.wakeWaiters)()
	err := p.waitForRoom(func() bool { return canGo() || pub.ctx.Err() != nil && p.newest.Err() == nil })
	if err != nil || canGo() {
		return err
	}
	return context.Cause(pub.ctx)
}

// waitForRoom tells the watcher if an alarm is what it waits for.
func (p *publisher) waitForRoom(isReady func() bool) error {
	w := p.wire
	isBlocked := false
	err := w.waitUntil(context.Background(), func() bool {
		if p.session.isShut && !isBlocked && !isReady() {
			isBlocked = true
			w.watcher.Blocked(alarm)
		}
		return isReady()
	})
	if isBlocked && w.err == nil {
		w.watcher.Blocked("")
	}
	return err
}

// senderTo returns the link to an address, and attaches it if there is none.
func (p *publisher) senderTo(address string) (*link, error) {
	ctx := context.Background()
	if p.isSpoilt {
		_ = p.wire.await(ctx, func() bool { return len(p.unsettled) == 0 }) // The rest fail with the session.
		p.session.end()
		p.isSpoilt = false
	}
	if p.session == nil || !p.session.isOpen() {
		if err := p.beginAfresh(ctx); err != nil {
			return nil, err
		}
	}
	if l := p.senders[address]; l != nil && l.isOpen() {
		return l, nil
	}
	if err := p.makeRoomForSender(ctx); err != nil {
		return nil, err
	}
	l := &link{}
	l.onEnd = func(cause error) { p.linkEnded(l, address, cause) }
	p.attaches++
	if err := p.session.attach(ctx, l, senderAttach("publisher-"+strconv.Itoa(p.attaches), address)); err != nil {
		return nil, err
	}
	p.senders[address] = l
	return l, nil
}

func senderAttach(name, address string) amqp10.Attach {
	return amqp10.Attach{
		Name:   name,
		Source: &amqp10.Source{},
		Target: &amqp10.Target{Terminus: amqp10.Terminus{Address: address}},
	}
}

func outcomes() []amqp10.Symbol {
	return []amqp10.Symbol{"amqp:accepted:list", "amqp:rejected:list", "amqp:released:list", "amqp:modified:list"}
}

func (p *publisher) beginAfresh(ctx context.Context) error {
	// Delivery ids start again, so those of the old session must be gone.
	if old := p.session; old != nil {
		if err := p.wire.await(ctx, func() bool { return old.err != nil }); err != nil {
			return err
		}
	}
	s, err := p.wire.begin(ctx)
	if err != nil {
		return err
	}
	s.onDisposition = p.takeDisposition
	p.session = s
	p.senders = map[string]*link{}
	return nil
}

// makeRoomForSender detaches the links that await no outcome, once there are too many.
func (p *publisher) makeRoomForSender(ctx context.Context) error {
	s := p.session
	most := int(min(maxSenders-1, s.handleMax))
	if len(s.links) <= most {
		return nil
	}
	return s.await(ctx, func() bool {
		busy := map[*link]bool{}
		for _, pub := range p.unsettled {
			busy[pub.link] = true
		}
		for _, l := range s.links {
			if !busy[l] {
				l.detach()
			}
		}
		return len(s.links) <= most
	})
}

// forget has the next publish to a queue or an exchange attach anew, since that has been deleted.
func (p *publisher) forget(address string) {
	for known := range p.senders {
		if known == address || strings.HasPrefix(known, address+"/") {
			delete(p.senders, known)
		}
	}
}

func (p *publisher) linkEnded(l *link, address string, cause error) {
	if p.senders[address] == l {
		delete(p.senders, address)
	}
	for id, pub := range p.unsettled {
		if pub.link == l {
			delete(p.unsettled, id)
			p.isSpoilt = l.session.isOpen()
			p.refuse(pub, cause)
		}
	}
}

// refuse answers a publish that has failed. One to a missing queue is only unroutable, as it is in 0-9-1.
func (p *publisher) refuse(pub *publish, cause error) {
	if pub.outcome.Message.Exchange == "" && broker.IsMissing(cause) {
		cause = nil
	}
	p.answer(pub, false, cause)
}

func (p *publisher) takeDisposition(d *amqp10.Disposition) {
	if !d.State.IsOutcome() && !d.Settled {
		return
	}
	var err error
	switch {
	case d.State.Kind == amqp10.Rejected:
		err = broker.ErrNacked
	case !d.State.IsOutcome():
		err = errors.New("the broker has settled the publish without an outcome")
	}
	var ids []uint32
	if span := d.Last.Or(d.First) - d.First; span < uint32(len(p.unsettled)) {
		for i := range span + 1 {
			ids = append(ids, d.First+i)
		}
	} else {
		for id := range p.unsettled {
			ids = append(ids, id)
		}
		ids = slices.DeleteFunc(ids, func(id uint32) bool { return !d.Covers(id) })
	}
	for _, id := range ids {
		switch pub := p.unsettled[id]; {
		case pub == nil:
		case d.State.Kind == amqp10.Released && pub.outcome.Message.Exchange != "":
			p.released[id] = pub
		default:
			delete(p.unsettled, id)
			p.answer(pub, d.State.Kind == amqp10.Accepted, err)
		}
	}
	if len(p.released) > 0 && !p.isDoubting {
		p.isDoubting = true
		p.wire.workers.Go(p.answerReleased)
	}
}

// answerReleased reports publishes as unroutable after a round trip on their session. RabbitMQ also releases one
// whose exchange has been deleted, and says so only in the detach that follows, which then gives the answer.
func (p *publisher) answerReleased() {
	p.wire.mu.Lock()
	defer p.wire.mu.Unlock()
	for len(p.released) > 0 {
		batch := p.released
		p.released = map[uint32]*publish{}
		l := &link{}
		p.attaches++
		_ = p.session.attach(context.Background(), l, senderAttach("round-trip-"+strconv.Itoa(p.attaches), "")) // A refusal is an answer too.
		l.detach()
		for id, pub := range batch {
			if !pub.isAnswered {
				delete(p.unsettled, id)
				p.answer(pub, false, nil)
			}
		}
		p.wire.changed.Broadcast()
	}
	p.isDoubting = false
}

func (p *publisher) answer(pub *publish, routed bool, err error) {
	pub.outcome.Routed = routed
	pub.outcome.Err = err
	pub.isAnswered = true
	if pub.isAside {
		pub.confirm(pub.outcome)
		return
	}
	p.held++
	p.report()
}

// report confirms the publishes that no earlier one holds up. One whose sender has given up holds up none.
func (p *publisher) report() {
	for len(p.unreported) > 0 {
		first := p.unreported[0]
		if !first.isAnswered && (first.ctx.Err() == nil || first.link == nil) {
			if p.held > 0 {
				p.watchFirst()
			}
			return
		}
		if first.stopWatching != nil {
			first.stopWatching()
		}
		p.unreported[0] = nil
		p.unreported = p.unreported[1:]
		p.slots.Release(first.slots)
		first.isAside = !first.isAnswered
		if first.isAnswered {
			p.held--
			first.confirm(first.outcome)
		}
	}
}

// watchFirst reports again when the sender of the publish that holds up others gives up.
func (p *publisher) watchFirst() {
	first := p.unreported[0]
	if first.stopWatching != nil {
		return
	}
	first.stopWatching = context.AfterFunc(first.ctx, func() {
		p.wire.mu.Lock()
		defer p.wire.mu.Unlock()
		p.report()
	})
}
