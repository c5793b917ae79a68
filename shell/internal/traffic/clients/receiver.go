package clients

import (
	"cmp"
	"hash/maphash"
	"slices"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/output/finding"
	"stompsh/shell/internal/text/wording"
)

// receiver is a link on which a client of AMQP 1.0 consumes.
type receiver struct {
	// subscription is nil until the broker has attached the link.
	subscription *subscription
	credit       credit
	// filters holds the names of those that the client asked for, and then of those that the broker has taken.
	filters []string
	// These are of the latest delivery. annotated is a hash of all before bareAt, from which key and redelivered come.
	head        latestHead
	bareAt      int
	annotated   uint64
	key         routeKey
	redelivered bool
	// isDynamic is true if the broker has made its queue for it, and deletes that with it.
	isDynamic bool
	// emptyDrains counts the drains since the last delivery.
	emptyDrains int
}

// credit follows how many messages a receiver has asked for. Its counts start at 0, and wrap around.
type credit struct {
	// origin is the number that the broker counts from.
	origin      uint32
	used, limit uint32
	// most is the most that the client has given at once.
	most uint32
	// pulls is true once the client has drained the link, or taken its credit back. It then means to have none at times.
	pulls bool
	// waitingSince is when the link was first seen in the trouble that it is in, with progressThen as its progress.
	trouble      finding.Code
	waitingSince time.Time
	progressThen int
	reported     bool
}

func (c *credit) left() int32 { return int32(c.limit - c.used) }

func (r *amqp10Rules) newReceiver(p *amqp10.Attach) *receiver {
	rc := &receiver{}
	if p.Source == nil {
		return rc
	}
	rc.isDynamic = p.Source.Dynamic
	for _, filter := range p.Source.Filter {
		name, _ := amqp10.Name(filter.Key)
		rc.filters = append(rc.filters, name)
		r.remember(name)
	}
	r.checkFilters43(p.Source.Filter)
	return rc
}

func (r *amqp10Rules) startReceiver(l *link, p *amqp10.Attach) {
	rc := l.receiver
	rc.credit.origin = p.InitialDeliveryCount.Value
	s := &subscription{id: l.Name, destination: l.Address, queue: l.Address, window: l.session.window, credit: &rc.credit}
	s.autoAck = p.SenderMode == amqp10.SendsSettled
	switch exchange, key, isKnown := wiretap.RouteOf(l.Address); {
	case !isKnown:
	case exchange == "":
		s.destination, s.queue = key, key
		r.useQueue(key)
	default:
		s.queue = "(a queue for " + l.Address + ")" // The broker has bound one, and does not tell its name.
		r.useQueue(s.queue)
		r.bind(broker.Binding{Source: exchange, Destination: s.queue, To: broker.KindQueue, Key: key})
	}
	rc.subscription = s
	r.subscribe(s)
	taken := map[string]bool{}
	for _, filter := range p.Source.Filter {
		name, _ := amqp10.Name(filter.Key)
		taken[name] = true
	}
	rc.filters = slices.DeleteFunc(rc.filters, func(name string) bool {
		if !taken[name] {
			r.forget(name)
			r.find(finding.FilterDropped, s.destination+name, "the broker left the filter %s out of its link from %s, and delivers as if there "+
				"were none; check its descriptor and its syntax, and that the queue is a stream", name, s.destination)
		}
		return !taken[name]
	})
}

func (r *amqp10Rules) flow(l *link, d wiretap.Direction, p *amqp10.Flow) {
	rc := l.receiver
	c := &rc.credit
	counted := p.DeliveryCount.Or(c.origin) - c.origin
	if d == wiretap.ToClient {
		if p.DeliveryCount.Present {
			c.used = counted // A drain uses up what is left.
		}
		return
	}
	if !p.LinkCredit.Present {
		return
	}
	given := min(p.LinkCredit.Value, 1<<31-1)
	c.pulls = c.pulls || p.Drain || given == 0 && c.left() > 0
	c.limit = counted + given
	c.most = max(c.most, given)
	if !p.Drain || rc.subscription == nil {
		return
	}
	// The latest has yet to be answered.
	if rc.emptyDrains++; rc.emptyDrains > pollingAfter {
		queue := rc.subscription.destination
		r.find(finding.Polling, queue, "it drains the empty queue %s again and again; "+
			"give credit without drain, and the broker sends each message as it comes", queue)
	}
}

func (r *amqp10Rules) deliverOn(l *link, f *wiretap.Frame, t *amqp10.Transfer) {
	rc := l.receiver
	rc.credit.used++
	s := rc.subscription
	if t.Aborted || s == nil {
		return
	}
	if !rc.head.matches(f.Encoded) {
		r.readDeliveryHead(rc, f.Encoded)
	}
	l.messages++
	rc.emptyDrains = 0
	s.autoAck = t.Settled
	id := uint64(t.DeliveryID.Value)
	r.receive(delivery{to: s, tag: id}, rc.key, rc.redelivered, f.Encoded[rc.bareAt:])
}

func (r *amqp10Rules) readDeliveryHead(rc *receiver, message []byte) {
	outline := amqp10.OutlineOf(message)
	rc.head.keep(message, outline)
	rc.bareAt = max(0, len(message)-len(outline.Rest)-len(outline.Application)-len(outline.Properties))
	head := message[:rc.bareAt]
	hash := maphash.Bytes(fingerprintSeed, head)
	if hash == rc.annotated {
		return
	}
	rc.annotated = hash
	m, _ := amqp10.ParseMessage(head) // What is malformed is left empty.
	exchange, _ := amqp10.Name(m.Annotations.Get(convert.Exchange))
	key, isNamed := amqp10.Name(m.Annotations.Get(convert.RoutingKey))
	rc.key = routeKey{cut(exchange), cut(key)}
	rc.redelivered = !m.Header.FirstAcquirer
	// Only a stream filters, but other queues echo some filters too. A delivery shows which kind it is from.
	if len(rc.filters) > 0 && r.isRabbitMQ && isNamed && m.Annotations.Get("x-stream-offset") == nil {
		queue := rc.subscription.destination
		r.find(finding.FilterDropped, queue, "the broker ignores the filter %s on its link from %s, which is no stream; "+
			"use a stream, or route by bindings", wording.Fold(rc.filters, 3), queue)
		r.forgetFilters(rc)
	}
}

func (r *amqp10Rules) forgetFilters(rc *receiver) {
	for _, name := range rc.filters {
		r.forget(name)
	}
	rc.filters = nil
}

// settleRange follows a client's outcome for a range of deliveries. It may name some that are settled already.
func (r *amqp10Rules) settleRange(s *session, p *amqp10.Disposition) {
	requeued := p.State.Kind == amqp10.Released || p.State.Kind == amqp10.Modified && !p.State.UndeliverableHere
	held := s.window.held
	settle := func(id uint64) {
		if d, isHeld := held[id]; isHeld {
			delete(held, id)
			r.settle(d, requeued)
		}
	}
	// Loop over whichever are fewer: the ids in the range, or the deliveries that are held.
	if span := p.Last.Or(p.First) - p.First; uint64(span) < uint64(len(held)) {
		for i := range span + 1 {
			settle(uint64(p.First + i))
		}
		return
	}
	for id := range held {
		if p.Covers(uint32(id)) {
			settle(id)
		}
	}
}

// endReceiver gives back what the link holds, as the broker does.
func (r *amqp10Rules) endReceiver(l *link, how string) {
	r.forgetFilters(l.receiver)
	s := l.receiver.subscription
	if s == nil {
		return
	}
	if s.unacked > 0 {
		own := newWindow()
		for id, d := range s.window.held {
			if d.to == s {
				own.held[id] = d
				delete(s.window.held, id)
				r.forget()
			}
		}
		s.window = own
		r.reportUnacked([]*subscription{s}, how)
		s.unacked = 0
	}
	if l.receiver.isDynamic || s.queue != s.destination {
		r.dropQueue(s.queue)
	}
	r.unsubscribe(s)
}

// troubleOf returns what a receiver would be found to do if it stayed as it is, or "", and a count that grows as it gets on.
func troubleOf(s *subscription) (_ finding.Code, progress int) {
	c := s.credit
	switch {
	case c.left() <= 0 && s.unacked > 0:
		return finding.PrefetchFull, s.settled + s.received
	case c.left() <= 0 && !c.pulls:
		return finding.NoCredit, s.received
	case s.settled == 0 && s.unacked > int(c.most):
		return finding.NeverSettled, 0
	}
	return "", 0
}

// checkCredit is checkPrefetch for a link. heard is false while what the client sends may be waiting in a stalled proxy.
func (c *client) checkCredit(s *subscription, now time.Time, heard bool) {
	k := s.credit
	trouble, progress := troubleOf(s)
	if !heard {
		trouble = ""
	}
	waited := now.Sub(k.waitingSince)
	if trouble != k.trouble || progress != k.progressThen {
		if k.trouble != "" {
			s.longestWait = max(s.longestWait, waited)
		}
		k.trouble, k.progressThen, k.waitingSince, k.reported = trouble, progress, now, false
		return
	}
	if trouble == "" || k.reported || waited < max(stuckAfter, stuckFactor*s.longestWait) {
		return
	}
	k.reported = true
	waited = waited.Round(time.Second)
	held := wording.Count(s.unacked, "message")
	switch trouble {
	case finding.PrefetchFull:
		c.find(trouble, s.destination, "it has used up its credit, and held %s from %s for %v without settling any, so it gets no more; "+
			"accept, reject or release every message, on errors too", held, s.destination, waited)
	case finding.NeverSettled:
		c.find(trouble, s.destination, "it renews its credit, but has settled none of its %s from %s in %v, and the broker keeps them all; "+
			"accept, reject or release each once it is handled", held, s.destination, waited)
	default:
		since := cmp.Or(wording.If(s.received > 0, "since its first %s", wording.Count(s.received, "message")), "at all")
		c.find(trouble, s.destination, "it has given its link from %s no credit %s, so for %v the broker could send it nothing; "+
			"give credit after attaching, and renew it as messages are handled", s.destination, since, waited)
	}
}
