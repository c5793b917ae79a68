package stompclient

import (
	"strings"

	"stompsh/frames"
	"stompsh/gateway/adapter"
)

// Lifetime is what ends the queue that RabbitMQ's plugin declares for a SUBSCRIBE to a /topic or an /exchange.
type Lifetime struct {
	// Exclusive queues go with their connection, and AutoDelete ones with their last consumer.
	Exclusive, AutoDelete bool
	// Anonymous is true if the queue has a random name, so that it has no other consumer.
	Anonymous bool
}

// LifetimeOf follows the plugin's defaults, which are not quite the gateway's. It reports false for any other destination.
func LifetimeOf(subscribe frames.Headers) (Lifetime, bool) {
	destination := subscribe.Get("destination")
	isExchange := strings.HasPrefix(destination, "/exchange/")
	return Lifetime{
		Exclusive:  flag(subscribe, "exclusive", isExchange),
		AutoDelete: flag(subscribe, "auto-delete", true),
		Anonymous:  !subscribe.Has("x-queue-name") && !isDurable(subscribe),
	}, isExchange || strings.HasPrefix(destination, "/topic/")
}

// DeclaresLastingQueue reports whether a SUBSCRIBE is to a /queue, and asks for nothing that would have it deleted.
func DeclaresLastingQueue(subscribe frames.Headers) bool {
	transient := !flag(subscribe, "durable", true) || !flag(subscribe, "persistent", true)
	temporary := flag(subscribe, "auto-delete", transient) || flag(subscribe, "exclusive", transient)
	return strings.HasPrefix(subscribe.Get("destination"), "/queue/") && !temporary
}

func flag(h frames.Headers, name string, fallback bool) bool {
	if value, given := adapter.ParseFlag(h.Get(name)); given {
		return value
	}
	return fallback
}

func isDurable(h frames.Headers) bool {
	return flag(h, "durable", false) || flag(h, "persistent", false)
}

// QueueDeletedBy returns the queue that RabbitMQ deletes for a durable UNSUBSCRIBE from a topic, or "". The plugin takes
// the name from that frame alone, so without the SUBSCRIBE's x-queue-name it is not the subscription's queue.
func QueueDeletedBy(unsubscribe frames.Headers, sub adapter.Subscription) string {
	if !strings.HasPrefix(sub.Destination, "/topic/") || !isDurable(unsubscribe) {
		return ""
	}
	if name, named := unsubscribe.Lookup("x-queue-name"); named {
		return name
	}
	durable := frames.Headers{{Name: "destination", Value: sub.Destination}, {Name: "id", Value: sub.ID}, {Name: "durable", Value: "true"}}
	plan, _ := adapter.Plan(adapter.Request{Frame: frames.Frame{Command: frames.Subscribe, Headers: durable}}) // On an error it names no queue.
	return plan.Queue.Name
}

// endingOf says what an UNSUBSCRIBE that the broker has confirmed did to the subscription's queue.
func (s *Session) endingOf(unsubscribe frames.Headers, sub *subscription) adapter.Ending {
	if !s.isRabbitMQ() {
		return adapter.Ending{}
	}
	deleted := QueueDeletedBy(unsubscribe, sub.Subscription)
	if deleted != "" && deleted != sub.Queue.Name {
		s.client.Hint("RabbitMQ takes the queue to delete from the UNSUBSCRIBE's own id or x-queue-name. That gives " +
			deleted + ", which is not this subscription's queue, and is deleted if it existed")
	}
	return adapter.Ending{Deleted: deleted != "" && deleted == sub.Queue.Name}
}
