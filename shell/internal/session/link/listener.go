package link

import (
	"cmp"
	"context"
	"slices"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/inbox"
)

// listener is the adapter.Client of one session. What comes after its session has ended is ignored.
type listener struct {
	conn    *Conn
	session transport
	// ended is what the UNSUBSCRIBE in progress did.
	ended *event.Unsubscribed
	// departed is the subscription that ended is about.
	departed departure
	// stranded are the ended subscriptions whose unsettled messages RabbitMQ's plugin holds until the connection closes.
	stranded []departure
	// mayGather is true within pump. gatherers are the subscriptions whose messages then wait, and gatheredCount counts those.
	mayGather     bool
	gatherers     []*Sub
	gatheredCount int
}

func (l *listener) post(work func(context.Context)) {
	l.conn.hub.mailbox.Post(func(ctx context.Context) {
		if l.conn.listener == l {
			work(ctx)
		}
	})
}

func (l *listener) Wake() {
	l.post(func(ctx context.Context) { l.conn.hub.fail(l.pump(ctx)) })
}

func (l *listener) Flush() error { return l.conn.hub.flush() }

func (l *listener) Hint(text string) { l.conn.hub.out.Emit(event.Note{Text: text}) }

// PublishFailed has nothing to do: each step asks for its own confirms.
func (l *listener) PublishFailed(error) {}

func (l *listener) Reply(f frames.Frame) {
	c := l.conn
	c.traceFrame(event.FrameIn, f)
	if f.Command == frames.Connected {
		c.version, _ = frames.Negotiate(f.Headers.Get("version"))
		return
	}
	id := f.Headers.Get("receipt-id")
	if len(c.receipts) >= inbox.MaxKept {
		clear(c.receipts)
	}
	c.receipts[id]++
	c.hub.out.Emit(event.Receipt{Connection: c.Name, ID: id})
}

func (l *listener) Message(f frames.Frame, source *broker.Message) {
	c := l.conn
	c.traceFrame(event.FrameIn, f)
	m := &inbox.Message{Message: event.Message{Subscription: f.Headers.Get("subscription"), Frame: f, Source: source}}
	sub := c.Subs.owner(f.Headers)
	if sub == nil {
		c.receive(m, &c.Waiting)
		return
	}
	m.Subscription = sub.ID
	m.Arrived = c.arrivalTime()
	id := cmp.Or(f.Headers.Get("ack"), f.Headers.Get("message-id"))
	if sub.custody != nil && c.stomp != nil {
		if c.version == frames.V12 && !c.Dialect().Exchanges {
			id = f.Headers.Get("ack") // A server that ignores the ack mode sends none, and expects no ACK.
		}
		// The user asked for ack:auto, whose messages have no ack header.
		m.Frame.Headers = slices.DeleteFunc(f.Headers, func(h frames.Header) bool { return h.Name == "ack" })
	}
	sub.arrived++
	wear := sub.rescuer.protect(id, m.Frame, source)
	d := delivery{Message: m, id: id, wear: wear, place: place{serial: sub.arrived, after: c.hub.inbox.Last()}}
	if sub.window.enter(d) {
		return
	}
	sub.window.widenSoon()
	if l.gathers(sub, wear) {
		l.gather(sub, &m.Frame, func() { sub.show(d) })
		return
	}
	sub.show(d)
}

// receive numbers a message, keeps it and prints it.
func (c *Conn) receive(m *inbox.Message, waitlists ...*inbox.Waitlist) {
	c.keep(m, waitlists...)
	c.hub.out.Emit(m.Message)
}

func (c *Conn) keep(m *inbox.Message, waitlists ...*inbox.Waitlist) {
	h := c.hub
	m.Connection = c.Name
	h.inbox.Number(m)
	if !h.options.Forget {
		m.Place = c.Place()
		m.Frame.Headers = slices.Clone(m.Frame.Headers) // The transport reuses the originals.
		h.inbox.Keep(m, slices.Clone(waitlists)...)
	}
}

// Display prints a message that came by no subscription. show finds it, but no expectation does.
func (c *Conn) Display(label string, m event.Message) {
	m.Subscription = label
	m.Fetched = true
	c.receive(&inbox.Message{Message: m})
}

func (l *listener) Declared(q broker.Queue) {
	l.conn.hub.out.Emit(event.Change{Action: "declared", Kind: broker.KindQueue, Name: q.Name, Queue: &q})
}

func (l *listener) Subscribed(s adapter.Subscription) {
	c := l.conn
	sub := c.Subs.byID[s.ID]
	if sub == nil {
		sub = &Sub{Conn: c}
		sub.rescuer.sub = sub
		c.Subs.byID[s.ID] = sub
	}
	if sub.renewing {
		return
	}
	if known, _ := c.ledger().Queue(s.Queue.Name); known.Declared && !s.Declared {
		s.Queue = known.Queue
	}
	c.Subs.lastSerial++
	sub.Subscription = s
	sub.Active = true
	sub.serial = c.Subs.lastSerial
	// The id may have been used before. Only that subscription's messages carry over.
	sub.Waiting.Renew()
	sub.Cancelled = ""
	sub.unsettled = map[int]string{}
	sub.request = adapter.Request{}
	sub.source = guard.Source{Copies: true}
	sub.custody = nil
	sub.window = window{sub: sub}
	sub.arrived = 0
	sub.shown = 0
	sub.shared = false
	sub.Muted = false
	sub.unprinted = Unprinted{}
	sub.rescuer.hasChecked = false
	sub.leaving = false
	sub.Tap = false
	sub.Intake = Intake{}
	sub.moreBindings = nil
	e := event.Subscribed{
		Connection: c.Name, ID: s.ID, Destination: s.Destination, Queue: s.Queue.Name, Private: sub.Private(),
		Created: s.Created, Binding: s.Binding, Ack: string(s.Ack), Prefetch: s.Prefetch,
	}
	if s.Created {
		e.Declared = &s.Queue
	}
	c.hub.out.Emit(e)
	if s.Rivals > 0 && s.Binding != nil {
		c.hub.note("%s competes with %d other consumer(s) for queue %s: each message goes to only one of them",
			s.ID, s.Rivals, s.Queue.Name)
	}
}

func (l *listener) Ended(s adapter.Subscription, how adapter.Ending) {
	c := l.conn
	sub := c.Subs.byID[s.ID]
	if sub.renewing && how.Cancelled == "" {
		return
	}
	departed := sub.departure()
	sub.end(how.Cancelled)
	if sub.Intake.OnEnd != nil {
		sub.Intake.OnEnd()
	}
	if how.Cancelled != "" {
		c.hub.note("the broker cancelled subscription %s: %s", s.ID, how.Cancelled)
		return
	}
	l.departed = departed
	l.ended = &event.Unsubscribed{
		Connection: c.Name, ID: s.ID, Queue: s.Queue.Name, Private: sub.Private(),
		Deleted: how.Deleted, Requeued: how.Unsettled, Discarded: &how.Discarded,
	}
}

func (l *listener) Blocked(reason string) {
	c := l.conn
	if reason != "" {
		c.hub.mailbox.InterruptStep(blockedError(reason))
	}
	l.post(func(context.Context) {
		c.blocked = reason
		if reason == "" {
			c.hub.note("the broker has unblocked connection %s", c.Name)
		}
	})
}

func (l *listener) Lost(cause error) {
	l.post(func(ctx context.Context) {
		// Show what arrived before the loss. If the output fails, its next Flush reports that.
		_ = l.session.Pump(ctx)
		l.conn.lost(cause)
	})
}
