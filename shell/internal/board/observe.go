package board

import (
	"bytes"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/board/class"
	"stompsh/shell/internal/files/msgfile"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
	shelllink "stompsh/shell/internal/session/link"
)

// maxSeen limits the movements on a live broker that wait for a page to ask.
const maxSeen = 16

// observer gives a board the findings of a session and, on a live broker, the messages that it sees.
type observer struct {
	interp.Hooks
	*Board
	hub *shelllink.Hub
}

// Observe makes the board follow a session.
func (b *Board) Observe(s *interp.Session) {
	engine := b.target.Load().Engine
	for _, each := range s.Observers() {
		if o, ok := each.(*observer); ok && engine != nil && o.target.Load().Engine == engine {
			b.mu.Lock()
			b.sharedWith = o.Board
			b.mu.Unlock()
			break
		}
	}
	s.Observe(&observer{Board: b, hub: s.Hub})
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

// ClassOf returns the class of a board that follows the session, or nil.
func ClassOf(s *interp.Session) *class.Roster {
	for _, each := range s.Observers() {
		if o, ok := each.(*observer); ok && o.Class != nil {
			return o.Class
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
		request, conn := o.hub.LastSend()
		if m, err := adapter.MessageOf(request); err == nil && conn != nil {
			o.sawOn(conn, m, broker.Movement{Kind: broker.MovePublished, Client: e.Connection})
		}
	case event.Message:
		if conn := o.hub.Find(e.Connection); conn != nil && !e.Full {
			o.sawOn(conn, sourceOf(e), broker.Movement{Kind: broker.MoveDelivered, Consumer: adapter.ConsumerTag(e.Subscription)})
		}
	case event.Frame:
		o.sawFrame(e)
	}
}

func sourceOf(m event.Message) *broker.Message {
	if m.Source != nil {
		return m.Source
	}
	return msgfile.FromFrame(m.Frame).Message
}

// sawFrame takes a client of the proxy to be in the shell's own vhost, since a frame does not name its own.
func (o *observer) sawFrame(f event.Frame) {
	m := broker.Movement{Kind: broker.MoveDelivered, Client: f.Client}
	switch f.Name {
	case "SEND", "basic.publish":
		m.Kind = broker.MovePublished
	case "MESSAGE":
		m.Consumer = adapter.ConsumerTag(f.Content.Frame.Headers.Get("subscription"))
	case "basic.deliver":
		m.Consumer, _ = f.Fields.Text("consumer-tag")
	default:
		return
	}
	o.sawOn(o.hub.Current, sourceOf(f.Content), m)
}

func (o *observer) sawOn(conn *shelllink.Conn, message *broker.Message, m broker.Movement) {
	if message != nil && conn.Target == o.target.Load() {
		o.saw(conn.Vhost(), message, m)
	}
}

// saw keeps a movement on a live broker until a page asks.
func (b *Board) saw(vhost string, message *broker.Message, m broker.Movement) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := b.pictures[vhost]
	if p == nil {
		return
	}
	if len(p.seen) >= maxSeen {
		p.seenPartly = true
		return
	}
	shown := *message
	shown.Body = bytes.Clone(shown.Body[:min(len(shown.Body), shownBody)])
	b.numbered++
	m.Number = b.numbered
	m.Message = &shown
	m.Size = len(message.Body)
	p.seen = append(p.seen, m)
}
