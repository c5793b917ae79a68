package link

import (
	"context"

	"stompsh/shell/internal/output/event"
)

// Custodian acknowledges the messages in all subscriptions' custody, each once it has been dealt with.
type Custodian struct {
	hub *Hub
	// owing are the subscriptions that have something to do once the output has been flushed.
	owing     []*Sub
	curtained bool
}

// Accept says that a message has been expected or answered, so that it may be acknowledged.
func (u *Custodian) Accept(m event.Message) {
	conn := u.hub.Find(m.Connection)
	if conn == nil {
		return
	}
	s := conn.Subs.Find(m.Subscription)
	if s == nil || s.custody == nil {
		return
	}
	k := s.custody
	if id, waits := k.waiting[m.N]; waits {
		delete(k.waiting, m.N)
		k.due = append(k.due, id)
	}
	if k.pace != nil {
		k.pace.allowance++ // It has been read, if not by a person.
	}
	u.owe(s)
	s.endIfDone()
	u.hub.mailbox.Wake()
}

// owe has a subscription looked at after the next flush.
func (u *Custodian) owe(s *Sub) {
	if !s.owing {
		s.owing = true
		u.owing = append(u.owing, s)
	}
}

// acknowledge flushes the output and, if that succeeds, acknowledges what is due.
func (u *Custodian) acknowledge() error {
	if err := u.hub.flush(); err != nil {
		return err
	}
	owing := u.owing
	u.owing = nil
	for _, s := range owing {
		s.owing = false
		if k := s.custody; k != nil && s.Active && !s.leaving && !s.window.widening {
			s.acknowledge(s.paced(k.payable()))
		}
		s.rescuer.spares.sync()
		if s.HasUnshown() && !s.mustPostpone() {
			u.hub.mailbox.Post(func(context.Context) { s.showPostponed() })
		}
		s.endIfDone()
	}
	return nil
}

// Curtain says that what is printed cannot be seen until lift is called. No message counts as shown before that.
func (u *Custodian) Curtain() (lift func()) {
	u.curtained = true
	return func() { u.curtained = false }
}
