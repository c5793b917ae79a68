package graph

import (
	"fmt"
	"strings"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
)

// consumerName is a subscription's id, where the tag is that of the gateway or of RabbitMQ's plugin.
func consumerName(c broker.ConsumerInfo) string {
	name, isSubscription := adapter.SubscriptionID(c.Tag)
	if isSubscription && c.Connection != "main" && !strings.Contains(c.Connection, " ") {
		return c.Connection + "/" + name
	}
	return name
}

// arrivalAt says who would get a message from a queue, and what stands in the way.
func arrivalAt(q broker.QueueInfo, consumers []broker.ConsumerInfo, m *broker.Message) event.Arrival {
	a := event.Arrival{Queue: q.Name, Consumers: []string{}, Obstacles: []string{}}
	obstacle := func(format string, args ...any) { a.Obstacles = append(a.Obstacles, fmt.Sprintf(format, args...)) }
	available := 0
	for _, c := range consumers {
		a.Consumers = append(a.Consumers, consumerName(c))
		switch {
		case !c.Active:
			obstacle("%s is not the active consumer", consumerName(c))
		case c.LacksCredit():
			obstacle("%s is blocked: it has given no credit", consumerName(c))
		case c.PrefetchFull():
			obstacle("%s is blocked: its prefetch is full (%s of %d unacked)", consumerName(c), c.Unacked, c.Prefetch)
		default:
			available++
		}
	}
	switch {
	case q.Outage() != "":
		obstacle("the queue is unavailable: %s", q.Outage())
		return a
	case q.Halt() != "":
		obstacle("the queue is %s, and delivers nothing", q.State)
		available = 0
	case len(consumers) == 0 && !q.Consumers.Known():
		obstacle("its consumers cannot be seen")
	case len(consumers) == 0 && q.Consumers.Is(0):
		obstacle("no consumer: it would wait in the queue")
	case available > 1 && q.Type != broker.Stream:
		obstacle("%d consumers compete: only one of them would get it", available)
	}
	a.Obstacles = append(a.Obstacles, limitsOn(q, m, available > 0)...)
	return a
}

// limitsOn says what a queue's limits would do to one more message. taken is whether a consumer would get it at once.
func limitsOn(q broker.QueueInfo, m *broker.Message, taken bool) (obstacles []string) {
	limits := q.Limits
	if limits == nil {
		return nil
	}
	if limits.MessageTTL != broker.Forever && !taken {
		obstacles = append(obstacles, fmt.Sprintf("it would expire after %d ms", limits.MessageTTL.Milliseconds()))
	}
	size := max(limits.SizeOf(m), 1) // explain has no body, but a real message would.
	depth, counted := q.Depth()
	if !counted && limits.LimitsLength() {
		return append(obstacles, "the queue has a length limit, and whether it is full cannot be seen")
	}
	limit := fmt.Sprint("max-length of ", limits.MaxLength)
	if depth.Messages < limits.MaxLength {
		limit = fmt.Sprint("max-length-bytes of ", limits.MaxBytes)
	}
	if limits.Rejects(depth, size) {
		return append(obstacles, fmt.Sprintf("the queue is at its %s: the publish would be nacked", limit))
	}
	if limits.DropsHead(depth.With(size)) && !taken {
		return append(obstacles, fmt.Sprintf("the queue is at its %s: its oldest message would be dropped", limit))
	}
	return obstacles
}
