package link

import (
	"time"
)

// The prompt acknowledges a shared queue's messages at about the speed at which a person can read them.
// The rest of a flood then waits in its queue.
const (
	paceBurst     = 100
	pacePerSecond = 50
	paceTick      = 100 * time.Millisecond
)

// pace is a token bucket.
type pace struct {
	allowance  float64
	refilledAt time.Time
	// next is when the hub will be woken to go on.
	next time.Time
	told bool
}

// paced returns how many of some acknowledgements may go now, and has the hub come back for the others.
func (s *Sub) paced(wanted int) int {
	p, hub := s.custody.pace, s.Conn.hub
	if p == nil || wanted == 0 {
		return wanted
	}
	if hub.custodian.curtained {
		hub.custodian.owe(s)
		return 0
	}
	now := time.Now()
	refilled := min(paceBurst, p.allowance+now.Sub(p.refilledAt).Seconds()*pacePerSecond)
	p.allowance = max(p.allowance, refilled)
	p.refilledAt = now
	granted := min(wanted, int(p.allowance))
	p.allowance -= float64(granted)
	if granted == wanted {
		return granted
	}
	hub.custodian.owe(s)
	if !now.Before(p.next) {
		p.next = now.Add(paceTick)
		time.AfterFunc(paceTick, hub.mailbox.Wake)
	}
	if !p.told && wanted-granted >= pacedWindow {
		p.told = true
		hub.note("%s is slowed to %d messages a second, so that each is shown, and the rest wait in their queue; "+
			"unsubscribe %[1]s stops it, and --record takes them at full speed", s.ID, pacePerSecond)
	}
	return granted
}
