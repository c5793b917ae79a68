package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"stompsh/gateway/broker"
)

// messageCopy is one message in one queue.
type messageCopy struct{ queue, body string }

// queueModel counts the copies that have entered a queue, and not yet been seen to leave it.
type queueModel struct {
	engine    *Engine
	conn      broker.Conn
	open      map[messageCopy]int
	consumers []*modelConsumer
	sent      int
}

type modelConsumer struct {
	broker.Consumer
	queue   string
	unacked map[uint64]string
}

func (r *modelConsumer) Deliver(d broker.Delivery) { r.unacked[d.Tag] = string(d.Body) }
func (*modelConsumer) Cancelled(string)            {}
func (*modelConsumer) Backlog() <-chan struct{}    { return nil }

var queueName = rapid.SampledFrom([]string{"a", "b", "c"})

func (model *queueModel) observe(t *rapid.T, e broker.Event) {
	if e.Message == nil {
		return
	}
	if e.Reason == "" || e.Kind == broker.Dropped && len(e.To) > 0 {
		t.Fatalf("%+v gives no reason, or a destination", e)
	}
	if e.Kind != broker.Delayed {
		model.open[messageCopy{e.Name, string(e.Message.Body)}]--
	}
	for _, to := range e.To {
		model.open[messageCopy{to, string(e.Message.Body)}]++
	}
}

func (model *queueModel) declare(t *rapid.T) {
	q := broker.Queue{Name: queueName.Draw(t, "queue"), Durable: true}
	q.AutoDelete = rapid.IntRange(0, 5).Draw(t, "auto-delete") == 5
	candidates := broker.Table{
		{Name: "x-dead-letter-exchange", Value: broker.String("amq.fanout")},
		{Name: "x-max-length", Value: broker.Int(2)},
		{Name: "x-message-ttl", Value: broker.Int(1000)},
		{Name: "x-expires", Value: broker.Int(600_000)},
		{Name: "x-single-active-consumer", Value: broker.Bool(true)},
		{Name: "x-overflow", Value: broker.String(rapid.SampledFrom([]string{dropHead, rejectPublish, rejectPublishDLX}).Draw(t, "overflow"))},
		rapid.SampledFrom(broker.Table{
			{Name: "x-max-priority", Value: broker.Int(3)},
			{Name: "x-queue-type", Value: broker.String("quorum")},
		}).Draw(t, "kind"),
	}
	for _, f := range candidates {
		if rapid.Bool().Draw(t, f.Name) {
			q.Arguments = append(q.Arguments, f)
		}
	}
	if rapid.Bool().Draw(t, "keeps messages back") {
		q.AutoDelete = false
		q.Arguments = tableOf("x-queue-type=quorum x-dead-letter-exchange=amq.fanout x-dead-letter-strategy=at-least-once " +
			"x-overflow=reject-publish x-max-length=3 x-delivery-limit=1 x-delayed-retry-type=all x-delayed-retry-min=2000")
	}
	if _, err := model.conn.DeclareQueue(context.Background(), q); err == nil && rapid.Bool().Draw(t, "bound") {
		_ = model.conn.Bind(context.Background(), broker.Binding{Source: "amq.fanout", Destination: q.Name})
	}
}

func (model *queueModel) publish(t *rapid.T) {
	model.sent++
	m := &broker.Message{
		Exchange:   rapid.SampledFrom([]string{"", "amq.fanout"}).Draw(t, "exchange"),
		RoutingKey: queueName.Draw(t, "key"),
		Body:       fmt.Append(nil, model.sent),
	}
	m.Priority = rapid.Uint8Max(6).Draw(t, "priority")
	m.DeliveryMode = rapid.Uint8Max(2).Draw(t, "mode")
	m.Expiration = rapid.SampledFrom([]string{"", "0", "500"}).Draw(t, "expiration")
	model.conn.Publish(context.Background(), m, func(o broker.Outcome) {
		for _, queue := range o.Queues {
			model.open[messageCopy{queue, string(m.Body)}]++
		}
	})
}

func (model *queueModel) consume(t *rapid.T) {
	r := &modelConsumer{queue: queueName.Draw(t, "queue"), unacked: map[uint64]string{}}
	spec := broker.Consumption{Queue: r.queue, Prefetch: rapid.IntRange(0, 2).Draw(t, "prefetch")}
	consumer, err := model.conn.Consume(context.Background(), spec, r)
	if err != nil {
		return
	}
	r.Consumer = consumer
	model.consumers = append(model.consumers, r)
}

func (model *queueModel) settle(t *rapid.T) {
	for _, r := range model.consumers {
		if len(r.unacked) == 0 || rapid.Bool().Draw(t, "passed over") {
			continue
		}
		tag := rapid.SampledFrom(slices.Sorted(maps.Keys(r.unacked))).Draw(t, "tag")
		verdict := broker.Verdict(rapid.IntRange(0, 2).Draw(t, "verdict"))
		body := r.unacked[tag]
		delete(r.unacked, tag)
		takenBack := slices.ContainsFunc(r.Consumer.(soleConsumer).channel.unacked.items, func(d unackedDelivery) bool {
			return d.tag == tag && d.takenBack
		})
		if err := r.Settle(tag, false, verdict); err == nil && verdict == broker.Ack && !takenBack {
			model.open[messageCopy{r.queue, body}]--
		}
	}
}

func itemsOf[T any](f fifo[T]) (items []T) {
	for c := f.head; c != nil; c = c.next {
		items = append(items, c.items[c.taken:]...)
	}
	return items
}

// keptBack returns a queue's dead letters and delayed retries. Each must have a timer that will move it on.
func keptBack(t *rapid.T, q *queue) (entries []entry) {
	for _, r := range q.retries {
		entries = append(entries, r.entry)
	}
	if q.held == nil {
		return entries
	}
	letters := slices.Concat(q.held.forwarding, itemsOf(q.held.waiting))
	if q.held.retryTimer.isSet() != (len(letters) > 0) {
		t.Fatalf("%s holds %d dead letters, and its timer does not agree", q.Name, len(letters))
	}
	return append(entries, mapSlice(letters, func(h *heldLetter) entry { return h.entry })...)
}

// audit finds every copy that the engine holds, and compares them with the model.
func (model *queueModel) audit(t *rapid.T) {
	found := map[messageCopy]int{}
	memory := 0
	for _, q := range model.engine.vhosts["/"].queues {
		entries := keptBack(t, q)
		for _, l := range q.ready.levels {
			entries = slices.Concat(entries, l.requeued, itemsOf(l.fresh))
		}
		for _, e := range entries {
			found[messageCopy{q.Name, string(e.message.Body)}]++
			memory += e.size()
		}
		if q.backlog().Messages != len(entries) {
			t.Fatalf("%s has %d messages, but counts %d", q.Name, len(entries), q.backlog().Messages)
		}
	}
	for _, ch := range model.conn.(*Conn).channels {
		for _, h := range ch.unacked.items {
			if h.queue != nil && !h.takenBack {
				found[messageCopy{h.queue.Name, string(h.message.Body)}]++
				memory += h.size()
			}
		}
	}
	if memory != model.engine.memory {
		t.Fatalf("messages weigh %d, but %d is counted", memory, model.engine.memory)
	}
	model.auditTopology(t)
	maps.DeleteFunc(model.open, func(_ messageCopy, n int) bool { return n == 0 })
	if !maps.Equal(found, model.open) {
		t.Fatalf("the engine holds %v, but the model has %v", found, model.open)
	}
}

// auditTopology compares the count of the topology's memory with the cost of all that the engine holds.
func (model *queueModel) auditTopology(t *rapid.T) {
	v := model.engine.vhosts["/"]
	cost := 0
	for _, x := range v.exchanges {
		cost += exchangeCost(x.Exchange)
		for _, b := range x.outgoing {
			cost += bindingCost(b.Binding)
		}
	}
	queues := map[*queue]bool{}
	for _, q := range v.queues {
		queues[q] = true
	}
	for ch := range model.engine.channels {
		for _, c := range ch.consumers {
			cost += c.cost()
		}
		for _, d := range ch.unacked.items {
			if d.queue != nil && !d.takenBack {
				queues[d.queue] = true // It may have been deleted.
			}
		}
	}
	for q := range queues {
		cost += q.cost()
	}
	if cost != model.engine.topologyMemory {
		t.Fatalf("the topology costs %d, but %d is counted", cost, model.engine.topologyMemory)
	}
}

// Each copy is ready, unacked, kept back, acknowledged, dead-lettered or dropped for a reason: one of them, and only one.
func TestEveryCopyIsInExactlyOnePlace(t *testing.T) {
	t.Parallel()
	ctx := context.Background()
	rapid.Check(t, func(t *rapid.T) {
		options := Options{StopClock: true, RabbitMQ43: rapid.Bool().Draw(t, "4.3")}
		model := &queueModel{engine: New(options), open: map[messageCopy]int{}}
		model.engine.Observe(func(e broker.Event) { model.observe(t, e) })
		reconnect := func() { model.conn, _ = model.engine.Connect(ctx, broker.Login{}, broker.NoWatcher{}) }
		reconnect()
		for range 3 {
			model.declare(t)
		}
		t.Repeat(map[string]func(*rapid.T){
			"":             model.audit,
			"declare":      model.declare,
			"consume":      model.consume,
			"settle":       model.settle,
			"settle again": model.settle,
			"publish": func(t *rapid.T) {
				for range 3 {
					model.publish(t)
				}
			},
			"wait": func(t *rapid.T) {
				model.engine.Advance(rapid.SampledFrom([]time.Duration{time.Second, time.Hour}).Draw(t, "time"))
			},
			"upset": func(t *rapid.T) {
				queue := queueName.Draw(t, "queue")
				switch rapid.IntRange(0, 4).Draw(t, "how") {
				case 0:
					_, _ = model.conn.PurgeQueue(ctx, queue)
				case 1:
					_, _ = model.conn.DeleteQueue(ctx, queue, broker.Condition{})
				case 2:
					limit := broker.Table{{Name: "max-length", Value: broker.Int(1)}}
					if rapid.Bool().Draw(t, "ends at-least-once") {
						limit = limit.With("overflow", broker.String(dropHead))
					}
					policy := broker.Policy{Name: "p", Pattern: queue, Definition: limit}
					_ = model.engine.View("/").SetPolicy(ctx, policy)
				case 3:
					model.conn.Drop()
					reconnect()
				case 4:
					model.engine.Restart()
					reconnect()
				}
			},
		})
	})
}
