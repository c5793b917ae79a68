package coverage

import (
	"fmt"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/message/death"
	"stompsh/shell/internal/snapshot"
)

// This file works out what a message on a live broker is known to have passed through.

// route marks the parts that a sighting shows to be covered.
func (f *liveFollower) route(v *view, s sighting) {
	if v.latest == nil {
		return
	}
	if v.early == nil {
		v.early = map[string]bool{}
		for _, b := range v.latest.Bindings {
			v.early[b.ID()] = true
		}
	}
	to := f.record.vhost(s.vhost)
	if s.sent {
		route, _ := v.latest.Route(s.message) // An error is about an alternate that is not known, and so is not followed.
		walk{v.latest, to, func(broker.Edge) bool { return true }}.from(route.From)
		return
	}
	to.cover(queuePart(s.queue))
	v.retrace(to, s.message, s.queue)
	for _, entry := range death.Entries(s.message) {
		if f.sentDeaths[deathID(entry)] {
			continue
		}
		v.coverDeath(to, entry.Queue())
		if exchange, key, known := entry.Address(); known {
			before := *s.message
			before.Exchange, before.RoutingKey = exchange, key
			v.retrace(to, &before, entry.Queue())
		}
	}
	if queue, died := lastDeathOverSTOMP(s.message); died && !f.sentDeaths[queue] {
		v.coverDeath(to, queue)
	}
}

// deathID is the same for an x-death entry as it was sent, and as it comes back.
func deathID(e death.Entry) string {
	count, _ := e.Int("count")
	return fmt.Sprintf("%q %s %d", e.Queue(), e.Reason(), count)
}

// lastDeathOverSTOMP returns where a message without x-death died. RabbitMQ's STOMP plugin leaves out that header, which is an array.
func lastDeathOverSTOMP(m *broker.Message) (queue string, died bool) {
	if len(death.Entries(m)) > 0 {
		return "", false
	}
	if queue, died = m.Headers.Text("x-last-death-queue"); died {
		return queue, true
	}
	return m.Headers.Text("x-first-death-queue")
}

func (v *view) coverDeath(to *vhost, queue string) {
	to.cover(queuePart(queue))
	if q := v.latest.Queue(queue); q != nil && q.Limits != nil && q.Limits.DeadLetterExchange != nil {
		to.cover(deadLetterPart(queue, *q.Limits.DeadLetterExchange))
	}
}

// retrace follows a message that was published at some earlier time, and reached a queue, which is "" if it is not known.
// A binding that has been made since the script's first message may be younger than this one. So it counts only if it is
// the one binding that explains the arrival.
func (v *view) retrace(to *vhost, m *broker.Message, queue string) {
	route, _ := v.latest.Route(m) // An error is about an alternate that is not known, and so is not followed.
	arrivals := slices.DeleteFunc(route.Bindings(), func(b broker.Binding) bool {
		return b.To != broker.KindQueue || b.Destination != queue
	})
	if queue != "" && len(arrivals) == 0 && !v.latest.Partial && len(route.Unknown) == 0 {
		return // It came by a way that is no longer there, so today's route is not the one that it took.
	}
	walk{v.latest, to, func(e broker.Edge) bool {
		return e.Source == "" || v.early[e.ID()] || len(arrivals) == 1 && leadsTo(e, queue)
	}}.from(route.From)
}

func leadsTo(e broker.Edge, queue string) bool {
	if e.To == broker.KindQueue {
		return e.Destination == queue
	}
	return slices.ContainsFunc(broker.Route{From: e.Next}.Bindings(), func(b broker.Binding) bool {
		return b.To == broker.KindQueue && b.Destination == queue
	})
}

// walk covers the parts of a route.
type walk struct {
	seen *snapshot.Vhost
	to   *vhost
	// carried reports whether a binding that matches, or an alternate, is known to have carried the message.
	carried func(broker.Edge) bool
}

func (w walk) from(hop *broker.Hop) {
	if hop == nil {
		return
	}
	for _, edge := range hop.Matched {
		if !w.carried(edge) {
			continue
		}
		w.to.cover(bindingPart(edge.Binding))
		if edge.To == broker.KindQueue {
			w.to.cover(queuePart(edge.Destination))
		}
		w.from(edge.Next)
	}
	// A binding that cannot be seen would have ruled out the alternate.
	if edge := hop.Alternate; edge != nil && edge.Why == "" && w.carried(*edge) && w.seen.Lacks(snapshot.Bindings) == "" {
		w.to.cover(alternatePart(hop.Exchange, edge.Destination))
		w.from(edge.Next)
	}
}
