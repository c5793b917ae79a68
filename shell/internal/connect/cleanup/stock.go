package cleanup

import (
	"context"
	"slices"

	"stompsh/gateway/broker"
)

// This file counts how many of its own messages a test has left in a queue, with no look at them.

// sending is an address that the test has published to, in one era. An era ends with each new binding or emptied queue.
type sending struct {
	vhost, exchange, key string
	era                  int
}

// stock is what has happened to a queue since it was last emptied.
type stock struct {
	// emptied is the era in which that was, and bound the first in which the queue had a binding of the test's.
	emptied, bound int
	// acked and rejected count the messages that the test has taken out of it.
	acked, rejected int
}

func (a *Authorship) changeStock(vhost, queue string, change func(*stock)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.stocks[placed{vhost, queue}]
	change(&s)
	a.stocks[placed{vhost, queue}] = s
}

// emptied records that a queue has been purged or deleted.
func (a *Authorship) emptied(vhost, queue string) {
	a.changeStock(vhost, queue, func(s *stock) {
		a.era++
		*s = stock{emptied: a.era, bound: s.bound}
	})
}

// Settled records that the test has given its verdict on some of a queue's messages.
func (t *Tracker) Settled(queue string, verdict broker.Verdict, count int) {
	t.broker.authorship.settled(t.vhost, queue, verdict, count)
}

func (a *Authorship) settled(vhost, queue string, verdict broker.Verdict, count int) {
	a.changeStock(vhost, queue, func(s *stock) {
		switch verdict {
		case broker.Ack:
			s.acked += count
		case broker.Reject:
			s.rejected += count
		case broker.Requeue:
		}
	})
}

// history returns a queue's stock, and the number of messages for each address that can have fed it since it was last emptied.
func (a *Authorship) history(vhost, queue string) (stock, map[sending]int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.stocks[placed{vhost, queue}]
	sent := map[sending]int{}
	for to, count := range a.sendings {
		mayReach := to.exchange == "" && to.key == queue || to.exchange != "" && s.bound > 0 && to.era >= s.bound
		if to.vhost == vhost && to.era >= s.emptied && mayReach {
			sent[to] = count
		}
	}
	return s, sent
}

// ownLeftIn returns how many of the test's messages a queue should hold: those that it has sent there and the dead letters
// of its other queues, less those that it has taken. Where a limit has dropped some, the queue holds fewer.
func (u *undoing) ownLeftIn(ctx context.Context, name string) int {
	s, sent := u.authorship.history(u.vhost, name)
	left := u.countReaching(ctx, name, sent) - s.acked - s.rejected
	for _, from := range u.queues {
		if from.Name == name || from.Limits == nil || from.Limits.DeadLetterExchange == nil {
			continue
		}
		to := sending{exchange: *from.Limits.DeadLetterExchange, key: from.Name}
		if key := from.Limits.DeadLetterKey; key != nil {
			to.key = *key
		}
		s, sent := u.authorship.history(u.vhost, from.Name)
		if ready, known := from.Ready.Get(); known {
			died := u.countReaching(ctx, from.Name, sent) - s.acked - ready
			left += u.countReaching(ctx, name, map[sending]int{to: max(0, died)})
		}
	}
	return left
}

// countReaching counts the messages that are routed to a queue. One whose route cannot be seen is not counted.
func (u *undoing) countReaching(ctx context.Context, queue string, sent map[sending]int) (count int) {
	for to, n := range sent {
		if u.reaches(ctx, to, queue) {
			count += n
		}
	}
	return count
}

func (u *undoing) reaches(ctx context.Context, to sending, queue string) bool {
	if to.exchange == "" {
		return to.key == queue
	}
	m := &broker.Message{Exchange: to.exchange, RoutingKey: to.key}
	if u.routes[to.exchange] == nil {
		routes, err := u.guard.Vhost.LoadRoutes(ctx, m)
		if err != nil {
			return false
		}
		u.routes[to.exchange] = routes
	}
	route, err := u.routes[to.exchange].Route(m)
	return err == nil && slices.Contains(route.Queues, queue)
}
