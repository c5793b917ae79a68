package link

import (
	"context"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient"
	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
)

// fate is what has become of a subscription's queue.
type fate int

const (
	fateUnknown fate = iota
	fateStays
	fateDeleted
)

// parting is how a consumer left its queue.
type parting int

const (
	byUnsubscribe parting = iota
	byDisconnect
	// byCrash is the one that a live broker may not have noticed yet.
	byCrash
)

// departure is what must be remembered of a subscription to report on its end.
type departure struct {
	sub     Sub
	dialect dialect.Dialect
	// unsettled counts the messages that it held.
	unsettled int
	// waiting are those of them that were in its custody.
	waiting map[int]string
}

func (c *Conn) departureOf(s *Sub) departure {
	d := departure{sub: *s, dialect: c.Dialect(), unsettled: s.unacknowledged()}
	if s.custody != nil {
		d.waiting = s.custody.waiting
	}
	if s.custody != nil && s.custody.own {
		d.unsettled = 0 // They only filled its window.
	}
	if s.readsStream() {
		d.unsettled = 0 // A stream keeps its messages whatever becomes of them, and so gets none back.
	}
	return d
}

func (s *Sub) readsStream() bool {
	h := s.Headers()
	return s.Queue.Arguments.Get("x-queue-type") == broker.String("stream") || h.Get("x-queue-type") == "stream" || h.Has("x-stream-offset")
}

// fateOf finds out what has become of a queue that a subscription has left. It opens no connection to do so.
func (c *Conn) fateOf(ctx context.Context, d departure, how parting) fate {
	overSTOMP := !c.Target.Can(target.AMQP)
	queue := d.sub.Queue.Name
	lifetime, isBound := stompclient.LifetimeOf(d.sub.Headers())
	if overSTOMP && isBound && d.dialect.Name == dialect.RabbitMQ.Name {
		switch {
		case lifetime.Exclusive && how != byUnsubscribe:
			return fateDeleted
		case !lifetime.AutoDelete:
			return fateStays
		case lifetime.Anonymous:
			return fateDeleted
		}
	}
	if queue != "" && c.consumersOf(queue) > 0 {
		return fateStays
	}
	if found := c.checkAutoDelete(ctx, queue, how); found != fateUnknown {
		return found
	}
	hasQueues := slices.Contains(d.dialect.Prefixes, "/queue/")
	if overSTOMP && hasQueues && stompclient.DeclaresLastingQueue(d.sub.Headers()) {
		return fateStays
	}
	return fateUnknown
}

// consumersOf counts this shell's subscriptions to a queue.
func (c *Conn) consumersOf(queue string) (count int) {
	for _, open := range c.neighbours() {
		for _, s := range open.subs {
			if s.Active && s.Queue.Name == queue {
				count++
			}
		}
	}
	return count
}

// reportUnsubscribed completes and emits what the transport has said of an UNSUBSCRIBE. held is how many messages
// were ready before it, or nil.
func (c *Conn) reportUnsubscribed(ctx context.Context, l *listener, held *int) {
	report, d := *l.ended, l.departed
	found := fateDeleted
	if !report.Deleted {
		found = c.fateOf(ctx, d, byUnsubscribe)
	}
	overSTOMP := !c.Target.Can(target.AMQP)
	switch {
	case found != fateDeleted:
	case overSTOMP || !report.Deleted && held == nil:
		report.Discarded = nil
	case !report.Deleted:
		report.Discarded = new(*held + report.Requeued)
	}
	report.Deleted = found == fateDeleted
	report.MayBeDeleted = found == fateUnknown && d.dialect.Exchanges
	if report.Deleted || d.sub.readsStream() {
		report.Requeued = 0
	}
	switch {
	case report.Deleted:
		l.stranded = slices.DeleteFunc(l.stranded, func(s departure) bool { return report.Queue != "" && s.sub.Queue.Name == report.Queue })
	case overSTOMP && d.unsettled > 0 && d.dialect.Name == dialect.RabbitMQ.Name:
		l.stranded = append(l.stranded, d)
		c.hub.note("%d message(s) of %s are unsettled; "+
			"RabbitMQ's plugin gives them back only when the connection closes", d.unsettled, report.ID)
	case overSTOMP && d.unsettled > 0:
		c.hub.note("%d message(s) of %s were unsettled, and the server does not say when it gives them back", d.unsettled, report.ID)
	}
	c.hub.out.Emit(report)
}

// departures returns the subscriptions that will leave a queue, or give messages back to one, when the connection ends.
func (c *Conn) departures() []departure {
	all := slices.Clone(c.listener.stranded)
	for _, s := range c.Subs() {
		if s.Active {
			all = append(all, c.departureOf(s))
		}
	}
	return all
}

// addDepartures adds to the report of a connection that has ended what became of its queues and its unsettled messages.
func (c *Conn) addDepartures(ctx context.Context, report *event.Disconnected, all []departure) {
	how := byDisconnect
	if report.Crashed {
		how = byCrash
	}
	for _, d := range all {
		queue := d.sub.Queue.Name
		listed := slices.Contains(report.Deleted, queue)
		found := fateDeleted
		if !listed {
			found = c.fateOf(ctx, d, how)
		}
		switch found {
		case fateStays:
			report.Requeued += d.unsettled
		case fateUnknown:
			report.MayBeDiscarded += d.unsettled
		case fateDeleted:
			report.Discarded += d.unsettled
			if !listed && queue != "" {
				report.Deleted = append(report.Deleted, queue)
			}
		}
	}
}
