package link

import (
	"context"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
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

func (s *Sub) readsStream() bool {
	h := s.Headers()
	return s.Queue.Arguments.Get("x-queue-type") == broker.String("stream") || h.Get("x-queue-type") == "stream" || h.Has("x-stream-offset")
}

// reportUnsubscribed completes and emits what the transport has said of an UNSUBSCRIBE. held is how many messages
// were ready before it, or nil.
func (all *Subs) reportUnsubscribed(ctx context.Context, l *listener, held *int) {
	c := all.conn
	report, d := *l.ended, l.departed
	found := fateDeleted
	if !report.Deleted {
		found = c.Queues.fateOf(ctx, d, byUnsubscribe)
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
func (all *Subs) departures() []departure {
	left := slices.Clone(all.conn.listener.stranded)
	for _, s := range all.List() {
		if s.Active {
			left = append(left, s.departure())
		}
	}
	return left
}

// addDepartures adds to the report of a connection that has ended what became of its queues and its unsettled messages.
func (all *Subs) addDepartures(ctx context.Context, report *event.Disconnected, left []departure) {
	how := byDisconnect
	if report.Crashed {
		how = byCrash
	}
	for _, d := range left {
		queue := d.sub.Queue.Name
		listed := slices.Contains(report.Deleted, queue)
		found := fateDeleted
		if !listed {
			found = all.conn.Queues.fateOf(ctx, d, how)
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

func (s *Sub) departure() departure {
	d := departure{sub: *s, dialect: s.Conn.Dialect(), unsettled: s.unacknowledged()}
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
