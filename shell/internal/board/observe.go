package board

import (
	"context"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/journal"
	"stompsh/shell/internal/files/msgfile"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
	shelllink "stompsh/shell/internal/session/link"
)

// observer gives a board the findings of a session and, on a live broker, the messages that it sees.
type observer struct {
	interp.Hooks
	*Board
	hub *shelllink.Hub
	// uncommitted has the messages that wait in the shell's transactions. Only the session's own goroutine uses it and the rest.
	uncommitted map[transaction]held
	// unconfirmed counts the step's sends since the last were confirmed, and lastSent is the number of the latest.
	unconfirmed int
	lastSent    uint64
}

type transaction struct{ connection, name string }

// held has the first sends of a transaction, and counts the others.
type held struct {
	first  []sighting
	others int
}

// maxUncommitted limits the messages of one transaction that are kept until its end.
const maxUncommitted = 1000

// Observe makes the board follow a session.
func (b *Board) Observe(s *interp.Session) {
	o := &observer{Board: b, hub: s.Hub, uncommitted: map[transaction]held{}}
	o.After = o.sawStepEnd
	s.Observe(o)
	if b.target.Load().Engine == nil {
		s.Hub.OnSend = append(s.Hub.OnSend, o.sawSend)
	}
}

// Carry runs work, which gives the session a new engine. The boards of watch --web keep their addresses, and show that engine.
func Carry(s *interp.Session, work func() error) error {
	var boards []*Board
	for _, each := range s.Observers() {
		if o, ok := each.(*observer); ok && o.stop != nil {
			o.keepServing.Store(true)
			boards = append(boards, o.Board)
		}
	}
	before := s.Hub
	err := work()
	for _, b := range boards {
		b.keepServing.Store(false)
		if s.Hub != before {
			b.Show(s.Hub.Current.Target)
			b.Observe(s)
			s.Hub.Outside().OnClose(b.stop)
		}
	}
	return err
}

// WithClass returns the board that follows the session and has a class, or nil.
func WithClass(s *interp.Session) *Board {
	for _, each := range s.Observers() {
		if o, ok := each.(*observer); ok && o.Class != nil {
			return o.Board
		}
	}
	return nil
}

// Event implements interp.Observer.
func (o *observer) Event(e event.Event) {
	if f, ok := e.(event.Finding); ok {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.findings = append(o.findings[max(0, len(o.findings)-keptFindings+1):], f)
		return
	}
	if o.target.Load().Engine != nil {
		return // The engine tells of all messages itself.
	}
	switch e := e.(type) {
	case event.Sent:
		o.unconfirmed = 0
	case event.Transaction:
		o.sawTransaction(e)
	case event.Message:
		if conn := o.hub.Find(e.Connection); conn != nil && !e.Full && !e.Fetched {
			o.sawDelivery(conn, e)
		}
	case event.Frame:
		o.sawFrame(e)
	}
}

func (o *observer) sawSend(conn *shelllink.Conn, r adapter.Request) {
	m, err := adapter.MessageOf(r)
	if err != nil {
		return // Another broker's destination names no exchange.
	}
	sent := sighting{Movement: broker.Movement{Kind: broker.MovePublished, Client: conn.Name, Message: m}}
	name, isHeld := r.Headers.Lookup("transaction")
	if !isHeld {
		o.lastSent = o.sawOn(conn, sent)
		o.unconfirmed++
		return
	}
	in := transaction{conn.Name, name}
	sends := o.uncommitted[in]
	sends.add(sent)
	o.uncommitted[in] = sends
}

func (h *held) add(sent sighting) {
	if len(h.first) == maxUncommitted {
		h.others++
		return
	}
	sent.Size = len(sent.Message.Body)
	sent.Message = journal.StartOf(sent.Message)
	h.first = append(h.first, sent)
}

func (o *observer) sawTransaction(e event.Transaction) {
	if e.Action == "held" {
		return
	}
	in := transaction{e.Connection, e.Name}
	if conn := o.hub.Find(e.Connection); conn != nil && e.Action == "committed" {
		for _, sent := range o.uncommitted[in].first {
			o.sawOn(conn, sent)
		}
		for range o.uncommitted[in].others {
			o.sawOn(conn, sighting{})
		}
	}
	delete(o.uncommitted, in)
}

func (o *observer) sawDelivery(conn *shelllink.Conn, e event.Message) {
	s := deliveryOf(e)
	s.Consumer = adapter.ConsumerTag(e.Subscription)
	s.Client = conn.Name
	if sub := conn.Subs.Find(e.Subscription); sub != nil {
		s.Queue = sub.Queue.Name
	}
	o.sawOn(conn, s)
}

func deliveryOf(e event.Message) sighting {
	m := e.Source
	if m == nil {
		m = msgfile.FromFrame(e.Frame).Message
	}
	return sighting{
		Movement:    broker.Movement{Kind: broker.MoveDelivered, Message: m},
		redelivered: e.Frame.Headers.Get("redelivered") == "true",
	}
}

// sawFrame takes a client of the proxy to be in the shell's own vhost, since a frame does not name its own.
func (o *observer) sawFrame(f event.Frame) {
	kind, consumer := broker.MoveDelivered, ""
	switch f.Name {
	case "SEND", "basic.publish":
		kind = broker.MovePublished
	case "MESSAGE":
		consumer = adapter.ConsumerTag(f.Content.Frame.Headers.Get("subscription"))
	case "basic.deliver":
		consumer, _ = f.Fields.Text("consumer-tag")
	case "transfer":
		if f.Content.Source == nil {
			return
		}
		if f.Publishes() {
			kind = broker.MovePublished
		} else {
			consumer = f.Link.Name
		}
	default:
		return
	}
	s := deliveryOf(f.Content)
	s.Kind, s.Client, s.Consumer, s.Size = kind, f.Client, consumer, f.Size
	o.sawOn(o.hub.Current, s)
}

func (o *observer) sawOn(conn *shelllink.Conn, s sighting) (number uint64) {
	if conn.Target != o.target.Load() {
		return 0
	}
	return o.seen.add(conn.Vhost(), s)
}

// sawStepEnd records the refusal of a single send. Of several, the broker does not say which it has refused.
func (o *observer) sawStepEnd(_ context.Context, outcome interp.Outcome) {
	if _, conn := o.hub.LastSend(); o.unconfirmed == 1 && outcome.Err != nil && conn != nil {
		o.seen.addRefusal(conn.Vhost(), o.lastSent, outcome.Err)
	}
	o.unconfirmed = 0
}
