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
			r.matchAt(x)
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

// matchAt adds the bindings of an exchange that match. However many keys the message has, each binding is added once.
func (r *router) matchAt(x *exchange) {
	keys := r.subject.keys
	if len(keys) == 1 || !matchesEachKey(x) {
		r.matches = x.matcher.match(&r.subject, r.matches)
		return
	}
	one := r.subject
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		one.keys = []string{key}
		earlier := len(r.matches)
		r.matches = x.matcher.match(&one, r.matches)
		fresh := slices.DeleteFunc(r.matches[earlier:], func(b *binding) bool {
			seen := b.visited == r.mark
			b.visited = r.mark
			return seen
		})
		r.matches = r.matches[:earlier+len(fresh)]
	}
}

// matchesEachKey reports whether the exchange tries a message's keys one by one, so that several may find one binding.
func matchesEachKey(x *exchange) bool {
	kind := routingType(x.Exchange)
	return kind == broker.Direct || kind == broker.Topic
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
