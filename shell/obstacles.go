package shell

import (
	"fmt"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/event"
)

// consumerName is a subscription's id, where the tag is that of the gateway or of RabbitMQ's plugin.
func consumerName(c broker.ConsumerInfo) string {
	name, isSubscription := strings.CutPrefix(c.Tag, "T_")
	if isSubscription && c.Connection != "main" && !strings.Contains(c.Connection, " ") {
		return c.Connection + "/" + name
	}
	return name
}

func arrivalAt(q broker.QueueInfo, consumers []broker.ConsumerInfo, size int) event.Arrival {
	a := event.Arrival{Queue: q.Name, Consumers: []string{}, Obstacles: []string{}}
	obstacle := func(format string, args ...any) { a.Obstacles = append(a.Obstacles, fmt.Sprintf(format, args...)) }
	takers := 0
	for _, c := range consumers {
		a.Consumers = append(a.Consumers, consumerName(c))
		// The API gives no count by consumer, but a sole consumer holds all that is unacked.
		if !c.Unacked.Known && len(consumers) == 1 {
			c.Unacked = q.Unacked
		}
		switch {
		case !c.Active:
			obstacle("%s is not the active consumer", consumerName(c))
		case !c.AutoAck && c.Prefetch > 0 && c.Unacked.N >= c.Prefetch:
			obstacle("%s is blocked: its prefetch is full (%d of %d unacked)", consumerName(c), c.Unacked.N, c.Prefetch)
		default:
			takers++
		}
	}
	switch {
	case q.State != broker.Running && q.State != "" && q.State != "idle":
		obstacle("the queue is %s, and delivers nothing", q.State)
		takers = 0
	case len(consumers) == 0 && q.Consumers.N == 0:
		obstacle("no consumer: it would wait in the queue")
	case takers > 1 && q.Type != broker.Stream:
		obstacle("%d consumers compete: only one of them would get it", takers)
	}
	a.Obstacles = append(a.Obstacles, limitsOn(q, size, takers > 0)...)
	return a
}

// limitsOn says what a queue's limits would do to one more message.
func limitsOn(q broker.QueueInfo, size int, taken bool) (obstacles []string) {
	settings := settingsOf(q)
	if ttl, set := settings.Int("message-ttl"); set && !taken {
		obstacles = append(obstacles, fmt.Sprintf("it would expire after %d ms", ttl))
	}
	overflow, _ := settings.Text("overflow")
	rejects := strings.HasPrefix(overflow, "reject-publish") && (q.Type != broker.Quorum || overflow == "reject-publish")
	after := map[string]int{"max-length": q.Ready.N + 1, "max-length-bytes": q.ReadyBytes.N + max(size, 1)}
	if q.Type == broker.Quorum && rejects {
		after = map[string]int{"max-length": q.Ready.N, "max-length-bytes": q.ReadyBytes.N}
	}
	for _, name := range []string{"max-length", "max-length-bytes"} {
		switch limit, set := settings.Int(name); {
		case !set || int64(after[name]) <= limit || q.Type == broker.Stream:
		case rejects:
			return append(obstacles, fmt.Sprintf("the queue is at its %s of %d: the publish would be nacked", name, limit))
		case !taken:
			return append(obstacles, fmt.Sprintf("the queue is at its %s of %d: its oldest message would be dropped", name, limit))
		}
	}
	return obstacles
}

func settingsOf(q broker.QueueInfo) (settings broker.Table) {
	for _, s := range q.Settings {
		settings = append(settings, broker.Field{Name: s.Name, Value: s.Value})
	}
	return settings
}
