package snapshot

import (
	"slices"
	"strings"

	"stompsh/gateway/broker"
)

func (v *Vhost) indexConsumers() {
	// The list is some seconds old, and a queue that has just been counted may show that its consumers have left since.
	v.Consumers = slices.DeleteFunc(v.Consumers, func(c broker.ConsumerInfo) bool {
		q := v.queues[c.Queue]
		return q != nil && q.Consumers.Is(0) && !q.Consumers.Lagging()
	})
	v.readers = map[string][]broker.ConsumerInfo{}
	for _, c := range v.Consumers {
		v.readers[c.Queue] = append(v.readers[c.Queue], c)
	}
	for name, readers := range v.readers {
		if q := v.queues[name]; q != nil && q.Type != broker.Stream {
			creditSoleConsumer(*q, readers)
		}
	}
}

// creditSoleConsumer gives all that a queue has out to its only active consumer. The API has no count by consumer, or an older one.
// That is of no use for a stream, of which RabbitMQ always says that it has nothing out.
func creditSoleConsumer(q broker.QueueInfo, readers []broker.ConsumerInfo) {
	isActive := func(c broker.ConsumerInfo) bool { return c.Active }
	at := slices.IndexFunc(readers, isActive)
	if at < 0 || slices.ContainsFunc(readers[at+1:], isActive) || q.Consumers.Exceeds(len(readers)) {
		return
	}
	if own := readers[at].Unacked; !own.Known() || own.Lagging() {
		readers[at].Unacked = q.Unacked.Else(own)
	}
}

// ConsumersOf returns those of a queue's consumers that can be seen.
func (v *Vhost) ConsumersOf(queue string) []broker.ConsumerInfo { return v.readers[queue] }

// ClientName drops the broker's end from a connection that RabbitMQ has named by its two addresses.
func ClientName(connection string) string {
	client, _, _ := strings.Cut(connection, " -> ")
	return client
}
