package cleanup

import (
	"context"
	"hash/maphash"
	"slices"
	"sync"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/intercept"
)

// Authorship tells a test's messages and bindings from those of other clients. One serves all of a test's
// brokers, since two addresses may lead to the same one. It is safe for concurrent use.
type Authorship struct {
	seed maphash.Seed

	mu sync.Mutex // guards the rest
	// bodies counts the test's messages by the hash of their bodies, and total counts them all.
	bodies map[uint64]int
	total  int
	// direct counts those that were sent straight to each queue, and routed those that were sent to any exchange.
	direct map[placed]int
	routed int
	// sendings counts them by their addresses, and stocks holds what else has changed each queue's depth.
	sendings map[sending]int
	stocks   map[placed]stock
	era      int
	// forwards is true once the test has taken another client's message, in a step that may publish it again.
	forwards bool
	// bindings holds, by ID, those that were not there before.
	bindings map[placed]broker.Binding
}

// placed is a name within a vhost.
type placed struct{ vhost, name string }

// NewAuthorship returns the record of a test that has done nothing yet.
func NewAuthorship() *Authorship {
	return &Authorship{
		seed:     maphash.MakeSeed(),
		bodies:   map[uint64]int{},
		direct:   map[placed]int{},
		sendings: map[sending]int{},
		stocks:   map[placed]stock{},
		bindings: map[placed]broker.Binding{},
	}
}

func (a *Authorship) hash(body []byte) uint64 { return maphash.Bytes(a.seed, body) }

// publish counts a message as the test's, unless it may be one that the test only passes on.
func (a *Authorship) publish(vhost string, m *broker.Message, composed bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	body := a.hash(m.Body)
	if !composed && a.forwards && a.bodies[body] == 0 {
		return
	}
	a.bodies[body]++
	a.total++
	a.sendings[sending{vhost, m.Exchange, m.RoutingKey, a.era}]++
	if m.Exchange == "" {
		a.direct[placed{vhost, m.RoutingKey}]++
	} else {
		a.routed++
	}
}

func (a *Authorship) take(deliveries ...*broker.Delivery) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, d := range deliveries {
		if a.bodies[a.hash(d.Body)] == 0 {
			a.forwards = true
		}
	}
}

// HasSent reports whether the test has sent a message with this body.
func (a *Authorship) HasSent(body []byte) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.bodies[a.hash(body)] > 0
}

// sent returns how many messages the test has sent in all, how many of them straight to a queue, and how many to exchanges.
func (a *Authorship) sent(vhost, queue string) (total, direct, routed int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.total, a.direct[placed{vhost, queue}], a.routed
}

func (a *Authorship) hasForwarded() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.forwards
}

// recognizer returns a function that is given the messages of one queue in turn, and reports whether each is the test's.
func (a *Authorship) recognizer() func(*broker.Message) bool {
	met := map[uint64]int{}
	return func(m *broker.Message) bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		body := a.hash(m.Body)
		// The copies of one message in several queues can all die into the same one.
		if m.Headers.Get("x-death") != nil {
			return a.bodies[body] > 0
		}
		met[body]++
		return met[body] <= a.bodies[body]
	}
}

func (a *Authorship) bind(vhost string, b broker.Binding) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.bindings[placed{vhost, b.ID()}] = b
	if s := a.stocks[placed{vhost, b.Destination}]; s.bound == 0 && b.To != broker.KindExchange {
		a.era++
		s.bound = a.era
		a.stocks[placed{vhost, b.Destination}] = s
	}
}

func (a *Authorship) unbind(vhost string, b broker.Binding) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.bindings, placed{vhost, b.ID()})
}

func (a *Authorship) bound(vhost string, b broker.Binding) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	_, own := a.bindings[placed{vhost, b.ID()}]
	return own
}

func (a *Authorship) bindingsIn(vhost string) (all []broker.Binding) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for where, b := range a.bindings {
		if where.vhost == vhost {
			all = append(all, b)
		}
	}
	return all
}

type frameKey struct{}

// ForFrame returns a context for the operations that carry out a frame. What those publish, the test has composed.
func ForFrame(ctx context.Context) context.Context { return context.WithValue(ctx, frameKey{}, true) }

func isForFrame(ctx context.Context) bool { return ctx.Value(frameKey{}) != nil }

// Messaging records which messages are the test's own. Those that it moves are not, unless they were before.
func (t *Tracker) Messaging(inner intercept.Messaging) intercept.Messaging {
	return messagingTracker{inner, t.broker.authorship, t.vhost}
}

type messagingTracker struct {
	intercept.Messaging
	authorship *Authorship
	vhost      string
}

func (t messagingTracker) Publish(ctx context.Context, m *broker.Message, confirm func(broker.Outcome)) {
	t.authorship.publish(t.vhost, m, isForFrame(ctx))
	t.Messaging.Publish(ctx, m, confirm)
}

func (t messagingTracker) Consume(ctx context.Context, spec broker.Consumption, to broker.Receiver) (broker.Consumer, error) {
	if !isForFrame(ctx) {
		to = receiverTracker{to, t.authorship}
	}
	return t.Messaging.Consume(ctx, spec, to)
}

func (t messagingTracker) Fetch(ctx context.Context, queue string) (broker.Fetcher, error) {
	fetcher, err := t.Messaging.Fetch(ctx, queue)
	if err != nil {
		return nil, err
	}
	// Only a live broker is cleaned up, and its fetchers all take batches.
	return &fetcherTracker{Settler: fetcher, inner: fetcher.(broker.BatchFetcher), authorship: t.authorship, from: placed{t.vhost, queue}}, nil
}

type receiverTracker struct {
	broker.Receiver
	authorship *Authorship
}

func (t receiverTracker) Deliver(d broker.Delivery) {
	t.authorship.take(&d)
	t.Receiver.Deliver(d)
}

// fetcherTracker spells out each way of taking, so that it no longer compiles if a fetcher gains another.
type fetcherTracker struct {
	broker.Settler
	inner      broker.BatchFetcher
	authorship *Authorship
	from       placed

	mu sync.Mutex // guards held, since a batch may be taken in the background
	// held has the tags of the unsettled messages, in ascending order.
	held []uint64
}

var _ broker.BatchFetcher = &fetcherTracker{}

func (t *fetcherTracker) Next(ctx context.Context) (*broker.Delivery, error) {
	d, err := t.inner.Next(ctx)
	if d != nil {
		t.hold(d)
	}
	return d, err
}

func (t *fetcherTracker) NextBatch(ctx context.Context, n int) ([]*broker.Delivery, error) {
	return t.took(t.inner.NextBatch(ctx, n))
}

func (t *fetcherTracker) ConsumeBatch(ctx context.Context, n int) ([]*broker.Delivery, error) {
	return t.took(t.inner.ConsumeBatch(ctx, n))
}

func (t *fetcherTracker) ConsumeInOrder(ctx context.Context, n int) ([]*broker.Delivery, error) {
	return t.took(t.inner.ConsumeInOrder(ctx, n))
}

func (t *fetcherTracker) took(batch []*broker.Delivery, err error) ([]*broker.Delivery, error) {
	t.hold(batch...)
	return batch, err
}

func (t *fetcherTracker) hold(batch ...*broker.Delivery) {
	t.authorship.take(batch...)
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, d := range batch {
		t.held = append(t.held, d.Tag)
	}
}

func (t *fetcherTracker) Settle(tag uint64, multiple bool, v broker.Verdict) error {
	t.authorship.settled(t.from.vhost, t.from.name, v, t.release(tag, multiple))
	return t.Settler.Settle(tag, multiple, v)
}

// release forgets the messages that a verdict covers, and counts them.
func (t *fetcherTracker) release(tag uint64, multiple bool) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	first, _ := slices.BinarySearch(t.held, tag)
	end, _ := slices.BinarySearch(t.held, tag+1)
	if multiple {
		first = 0
	}
	if multiple && tag == 0 {
		end = len(t.held) // The tag zero stands for all.
	}
	t.held = slices.Delete(t.held, first, end)
	return end - first
}
