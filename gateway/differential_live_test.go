//go:build live

package gateway_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
)

var sequences = flag.Int("sequences", 40, "how many random sequences TestLiveDifferential runs")

// corners are seeds that reach a quorum queue's waiting and cancelled consumers, its priorities after a purge,
// and a priority queue's order of dead-lettering.
var corners = []int{107, 416, 947, 1122}

// TestLiveDifferential applies the same random operations to the engine and to RabbitMQ. After each
// it compares the reply, every consumer's deliveries, and every queue's depth.
func TestLiveDifferential(t *testing.T) {
	for seed := range max(*sequences, slices.Max(corners)+1) {
		if seed >= *sequences && !slices.Contains(corners, seed) {
			continue
		}
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			s := &sequence{t: t, random: rand.New(rand.NewPCG(uint64(seed), 0)), prefix: unique() + "-"}
			s.sides = [2]*side{{broker: newEngine(t, gateway.EngineOptions{})}, {broker: rabbitMQ(t)}}
			s.run()
		})
	}
}

// side is one of the two brokers. The first is the engine.
type side struct {
	broker    broker.Broker
	conns     [2]broker.Conn
	consumers []broker.Consumer
	logs      []*deliveryLog
}

type deliveryLog struct {
	mu    sync.Mutex
	lines []string
}

func (l *deliveryLog) add(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, line)
}

func (l *deliveryLog) read() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.lines)
}

func (l *deliveryLog) Deliver(d broker.Delivery) {
	l.add(fmt.Sprint(string(d.Body), " key=", d.RoutingKey, " redelivered=", d.Redelivered,
		" count=", d.Headers.Get("x-delivery-count"), " died=", d.Headers.Get("x-first-death-reason")))
}

func (l *deliveryLog) Cancelled(string)       { l.add("cancelled") }
func (*deliveryLog) Backlog() <-chan struct{} { return nil }

// reader is what the sequence knows of a consumer.
type reader struct {
	conn    int
	settled map[uint64]bool
	closed  bool
}

type sequence struct {
	t       *testing.T
	random  *rand.Rand
	prefix  string
	sides   [2]*side
	readers []*reader
	history []string
}

const (
	sequenceLength = 60
	queueCount     = 3
)

func pick[T any](s *sequence, from ...T) T { return from[s.random.IntN(len(from))] }

func (s *sequence) oneIn(n int) bool { return s.random.IntN(n) == 0 }

func (s *sequence) queue() string { return fmt.Sprint(s.prefix, "q", s.random.IntN(queueCount)) }

func (s *sequence) exchange() string { return s.prefix + pick(s, "x0", "x1") }

// allQueues has a dead-letter queue for each queue, so that no two race to fill one.
func (s *sequence) allQueues() (names []string) {
	for i := range queueCount {
		names = append(names, fmt.Sprint(s.prefix, "q", i), fmt.Sprint(s.prefix, "q", i, "-dead"))
	}
	return names
}

func (s *sequence) run() {
	ctx := s.t.Context()
	for _, side := range s.sides {
		for i := range side.conns {
			side.conns[i] = brokertest.Must(side.broker.Connect(ctx, broker.Login{}, brokertest.NewInbox()))
		}
		defer s.cleanUp(side)
		for _, name := range s.allQueues() {
			if strings.HasSuffix(name, "-dead") {
				brokertest.Must(side.conns[0].DeclareQueue(ctx, broker.Queue{Name: name, Durable: true}))
			}
		}
	}
	for range 2 {
		s.declareExchange()
		s.declareQueue()
		s.declareQueue()
		s.bind()
	}
	for range sequenceLength {
		pick(s, s.declareQueue, s.declareExchange, s.bind, s.bind, s.remove, s.disconnect, s.consume, s.consume, s.cancel,
			s.publish, s.publish, s.publish, s.publish, s.publish, s.publish, s.publish, s.settle, s.settle, s.settle, s.settle)()
	}
	for _, name := range s.allQueues() {
		s.start(0, broker.Consumption{Queue: name, Tag: "last"})
	}
}

func (s *sequence) cleanUp(side *side) {
	ctx := context.Background()
	for _, name := range s.allQueues() {
		for _, conn := range side.conns {
			_, _ = conn.DeleteQueue(ctx, name, broker.Condition{}) // one of the two may be locked out
		}
	}
	brokertest.Check(s.t, side.conns[0].DeleteExchange(ctx, s.prefix+"x0", broker.Condition{}))
	brokertest.Check(s.t, side.conns[0].DeleteExchange(ctx, s.prefix+"x1", broker.Condition{}))
	for _, conn := range side.conns {
		brokertest.Check(s.t, conn.Close(ctx))
	}
}

func reply(err error) string {
	if refusal, ok := errors.AsType[*broker.Refusal](err); ok {
		return fmt.Sprint("refused ", int(refusal.Code))
	}
	return fmt.Sprint(err)
}

// both runs an operation on each side, and compares.
func (s *sequence) both(what string, operation func(context.Context, *side) string) string {
	want := operation(s.t.Context(), s.sides[0])
	s.history = append(s.history, what+" → "+want)
	if got := operation(s.t.Context(), s.sides[1]); got != want {
		s.differ(want, got)
	}
	// RabbitMQ works in the background, so its state is asked for until it has caught up.
	wantState := s.state(s.sides[0])
	for deadline := time.Now().Add(10 * time.Second); ; {
		if got := s.state(s.sides[1]); got == wantState {
			return want
		} else if time.Now().After(deadline) {
			s.differ(wantState, got)
		}
	}
}

func (s *sequence) differ(engine, rabbit string) {
	s.t.Fatal(strings.ReplaceAll(fmt.Sprintf("after\n%s\nthe engine: %s\nRabbitMQ: %s", strings.Join(s.history, "\n"), engine, rabbit), s.prefix, ""))
}

func (s *sequence) state(side *side) (state string) {
	for _, name := range s.allQueues() {
		status, err := side.conns[0].CheckQueue(s.t.Context(), name)
		if broker.CodeOf(err) == broker.ResourceLocked {
			status, err = side.conns[1].CheckQueue(s.t.Context(), name)
		}
		state += fmt.Sprintf("\n  %s: %d ready, %d consumers, %s", name, status.Ready, status.Consumers, reply(err))
	}
	for i, log := range side.logs {
		state += fmt.Sprintf("\n  consumer %d: %q", i, log.read())
	}
	return state
}

func (s *sequence) declareQueue() {
	q := broker.Queue{Name: s.queue(), Durable: !s.oneIn(8), Exclusive: s.oneIn(10), AutoDelete: s.oneIn(8)}
	maybe := func(n int, name string, value broker.Value) {
		if s.oneIn(n) {
			q.Arguments = q.Arguments.With(name, value)
		}
	}
	maybe(2, "x-dead-letter-exchange", broker.String(""))
	if len(q.Arguments) > 0 {
		maybe(1, "x-dead-letter-routing-key", broker.String(q.Name+"-dead"))
	}
	maybe(3, "x-max-length", broker.Int(s.random.IntN(4)))
	maybe(8, "x-max-length-bytes", broker.Int(s.random.IntN(10)))
	maybe(3, "x-overflow", pick[broker.String](s, "drop-head", "reject-publish", "reject-publish-dlx"))
	maybe(4, "x-max-priority", broker.Int(2))
	maybe(6, "x-single-active-consumer", broker.Bool(true))
	maybe(12, "x-message-ttl", broker.Int(600_000))
	maybe(6, "x-queue-type", broker.String("quorum"))
	if q.Arguments.Get("x-queue-type") != nil {
		maybe(2, "x-delivery-limit", broker.Int(s.random.IntN(3)))
		// When a full quorum queue starts and stops refusing depends on timing.
		q.Arguments = q.Arguments.Without("x-overflow")
	}
	conn := s.random.IntN(2)
	s.both(fmt.Sprintf("%d: declare %+v", conn, q), func(ctx context.Context, side *side) string {
		status, err := side.conns[conn].DeclareQueue(ctx, q)
		return fmt.Sprint(status.Created, " ", reply(err))
	})
}

func (s *sequence) declareExchange() {
	x := broker.Exchange{Name: s.exchange(), Type: pick(s, broker.Direct, broker.Fanout, broker.Topic, broker.Headers), Durable: true, AutoDelete: s.oneIn(6)}
	if s.oneIn(3) {
		x.Arguments = x.Arguments.With("alternate-exchange", broker.String(s.exchange()))
	}
	s.both(fmt.Sprintf("declare %+v", x), func(ctx context.Context, side *side) string {
		_, err := side.conns[0].DeclareExchange(ctx, x)
		return reply(err)
	})
}

func (s *sequence) bind() {
	b := broker.Binding{Source: s.exchange(), Destination: s.queue(), To: broker.KindQueue, Key: pick(s, "a", "a.b", "#", "*.b", "")}
	if s.oneIn(5) {
		b.Destination, b.To = s.exchange(), broker.KindExchange
	}
	if s.oneIn(3) {
		b.Arguments = b.Arguments.With("x-match", pick[broker.String](s, "all", "any")).With("h", broker.Int(1))
	}
	conn, undo := s.random.IntN(2), s.oneIn(5)
	s.both(fmt.Sprintf("%d: bind %+v, undo %v", conn, b, undo), func(ctx context.Context, side *side) string {
		if undo {
			return reply(side.conns[conn].Unbind(ctx, b))
		}
		return reply(side.conns[conn].Bind(ctx, b))
	})
}

func (s *sequence) publish() {
	m := &broker.Message{RoutingKey: s.queue(), Body: fmt.Append(nil, "m", len(s.history))}
	if s.oneIn(3) {
		m.Exchange, m.RoutingKey = s.exchange(), pick(s, "a", "a.b", "", "c")
	}
	m.Priority, m.Headers = pick[uint8](s, 0, 0, 1, 2, 7), broker.Table{{Name: "h", Value: broker.Int(s.random.IntN(2))}}
	s.both(fmt.Sprintf("publish %s to %q %q, priority %d, %v", m.Body, m.Exchange, m.RoutingKey, m.Priority, m.Headers), func(_ context.Context, side *side) string {
		outcome := brokertest.Wrap(s.t, side.conns[0]).Send(m)
		return fmt.Sprint(outcome.Routed && outcome.Err == nil, " ", reply(outcome.Err))
	})
}

func (s *sequence) consume() {
	spec := broker.Consumption{Queue: s.queue(), Tag: "tag", Prefetch: s.random.IntN(3), Exclusive: s.oneIn(10)}
	if s.oneIn(4) {
		spec.Arguments = broker.Table{{Name: "x-priority", Value: broker.Int(s.random.IntN(3) - 1)}}
	}
	s.start(s.random.IntN(2), spec)
}

func (s *sequence) start(conn int, spec broker.Consumption) {
	answer := s.both(fmt.Sprintf("%d: consumer %d %+v", conn, len(s.readers), spec), func(ctx context.Context, side *side) string {
		log := &deliveryLog{}
		consumer, err := side.conns[conn].Consume(ctx, spec, log)
		if err == nil {
			side.consumers, side.logs = append(side.consumers, consumer), append(side.logs, log)
		}
		return reply(err)
	})
	if answer == reply(nil) {
		s.readers = append(s.readers, &reader{conn: conn, settled: map[uint64]bool{}})
	}
}

func (s *sequence) settle() {
	type delivery struct {
		consumer int
		tag      uint64
	}
	var open []delivery
	for i, r := range s.readers {
		for n, line := range s.sides[0].logs[i].read() {
			if tag := uint64(n + 1); !r.closed && !r.settled[tag] && line != "cancelled" {
				open = append(open, delivery{i, tag})
			}
		}
	}
	if len(open) == 0 {
		return
	}
	d, multiple, verdict := pick(s, open...), s.oneIn(4), pick(s, broker.Ack, broker.Requeue, broker.Reject)
	for tag := uint64(1); tag <= d.tag; tag++ {
		s.readers[d.consumer].settled[tag] = s.readers[d.consumer].settled[tag] || multiple || tag == d.tag
	}
	s.both(fmt.Sprintf("settle %+v, multiple %v, verdict %d", d, multiple, verdict), func(ctx context.Context, side *side) string {
		return reply(errors.Join(side.consumers[d.consumer].Settle(d.tag, multiple, verdict), side.consumers[d.consumer].Sync(ctx)))
	})
}

func (s *sequence) cancel() {
	if len(s.readers) > 0 {
		s.stop(s.random.IntN(len(s.readers)), s.oneIn(2))
	}
}

func (s *sequence) stop(consumer int, closeChannel bool) {
	if r := s.readers[consumer]; !r.closed {
		r.closed = closeChannel
		s.both(fmt.Sprintf("cancel consumer %d, close %v", consumer, closeChannel), func(ctx context.Context, side *side) string {
			if closeChannel {
				return reply(side.consumers[consumer].Close(ctx))
			}
			return reply(side.consumers[consumer].Cancel(ctx))
		})
	}
}

// disconnect leaves one channel for the connection to take with it: RabbitMQ ends several in no fixed order.
func (s *sequence) disconnect() {
	conn, kept := s.random.IntN(2), false
	for i, r := range slices.Backward(s.readers) {
		if r.conn == conn && !r.closed {
			if kept {
				s.stop(i, true)
			}
			kept = true
		}
	}
	for _, r := range s.readers {
		r.closed = r.closed || r.conn == conn
	}
	s.both(fmt.Sprint(conn, ": disconnect"), func(ctx context.Context, side *side) string {
		err := side.conns[conn].Close(ctx)
		side.conns[conn] = brokertest.Must(side.broker.Connect(ctx, broker.Login{}, brokertest.NewInbox()))
		return reply(err)
	})
}

func (s *sequence) remove() {
	queue, exchange, conn, what := s.queue(), s.exchange(), s.random.IntN(2), pick(s, "delete", "purge", "exchange")
	only := broker.Condition{IfUnused: s.oneIn(2), IfEmpty: s.oneIn(3)}
	s.both(fmt.Sprintf("%d: %s %s %s %+v", conn, what, queue, exchange, only), func(ctx context.Context, side *side) string {
		switch c := side.conns[conn]; what {
		case "delete":
			count, err := c.DeleteQueue(ctx, queue, only)
			return fmt.Sprint(count, " ", reply(err))
		case "purge":
			count, err := c.PurgeQueue(ctx, queue)
			return fmt.Sprint(count, " ", reply(err))
		default:
			return reply(c.DeleteExchange(ctx, exchange, only))
		}
	})
}
