package engine

import (
	"cmp"
	"slices"

	"stompsh/gateway/broker"
)

// router finds the queues that a message reaches. Its slices are scratch space, reused from message to message.
type router struct {
	// mark is new for each message. Exchanges and queues are stamped with it, so that none is visited twice.
	mark uint64
	keys []string
	subject
	exchanges []*exchange
	matches   []*binding
	// tookAlternate holds the exchanges that passed the message to their alternate exchange.
	tookAlternate []*exchange
	queues        []*queue
	// unsupported is an exchange on the last route whose type the engine cannot model, if there was one.
	unsupported *exchange
	// visit, if it is set, sees each exchange with the bindings that matched there.
	visit func(*exchange, []*binding)
}

// route returns the queues that a message reaches, each once and the oldest first.
// The slice is valid until the next call.
func (v *vhost) route(from *exchange, keys []string, m *broker.Message) []*queue {
	r := &v.engine.router
	r.reset()
	r.subject.keys = keys
	r.Message = m
	r.reachExchange(from)
	for i := 0; i < len(r.exchanges); i++ {
		x := r.exchanges[i]
		earlier := len(r.matches)
		if len(x.outgoing) > 0 {
			r.matches = x.matcher.match(&r.subject, r.matches)
		}
		matches := r.matches[earlier:]
		if r.visit != nil {
			r.visit(x, matches)
		}
		if x.unsupported {
			r.unsupported = x
			continue
		}
		if x.Name == "" {
			for _, key := range keys {
				r.reachQueue(v.queues[key])
			}
		}
		for _, b := range matches {
			r.reachQueue(b.queue)
			r.reachExchange(b.exchange)
		}
		// A matching binding suppresses the alternate even if it leads to no queue.
		if len(matches) == 0 && x.hasAlternate {
			r.tookAlternate = append(r.tookAlternate, x)
			r.reachExchange(v.exchanges[x.alternate])
		}
	}
	if len(r.queues) > 1 {
		slices.SortFunc(r.queues, func(a, b *queue) int { return cmp.Compare(a.serial, b.serial) })
	}
	return r.queues
}

func (r *router) reset() {
	r.mark++
	r.exchanges = r.exchanges[:0]
	r.matches = r.matches[:0]
	r.tookAlternate = r.tookAlternate[:0]
	r.queues = r.queues[:0]
	r.unsupported = nil
}

func (r *router) reachExchange(x *exchange) {
	if x != nil && x.visited != r.mark {
		x.visited = r.mark
		r.exchanges = append(r.exchanges, x)
	}
}

func (r *router) reachQueue(q *queue) {
	if q != nil && q.visited != r.mark {
		q.visited = r.mark
		r.queues = append(r.queues, q)
	}
}
