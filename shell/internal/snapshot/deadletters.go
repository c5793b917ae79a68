package snapshot

import (
	"slices"

	"stompsh/gateway/broker"
)

// DeadLetterRoute returns the way that a queue's dead letters take. known is false unless the queue sets their key, and that decides it.
func (v *Vhost) DeadLetterRoute(q broker.QueueInfo) (_ broker.Route, known bool) {
	if q.Limits == nil || q.Limits.DeadLetterExchange == nil || q.Limits.DeadLetterKey == nil {
		return broker.Route{}, false
	}
	route, err := v.Route(&broker.Message{Exchange: *q.Limits.DeadLetterExchange, RoutingKey: *q.Limits.DeadLetterKey})
	return route, err == nil && route.DecidedByKey()
}

// maxKeysTried limits the keys of a queue's bindings that its dead letters are followed with.
const maxKeysTried = 20

// keysIn returns keys that a queue's messages can have: its name, and some that it is bound by.
func (v *Vhost) keysIn(queue string) []string {
	keys := []string{queue}
	bindings := v.BindingsTo(broker.KindQueue, queue)
	for _, b := range bindings[:min(len(bindings), maxKeysTried)] {
		keys = append(keys, b.Key)
	}
	return keys
}

// passOn follows the dead letters of a queue whose messages have these keys. It returns the queues that they are
// seen to reach, and the keys that they then have.
func (v *Vhost) passOn(q *broker.QueueInfo, keys []string) (reached, _ []string) {
	if q == nil || q.Limits == nil || q.Limits.DeadLetterExchange == nil {
		return nil, nil
	}
	if key := q.Limits.DeadLetterKey; key != nil {
		keys = []string{*key}
	}
	for _, key := range keys {
		route, _ := v.Route(&broker.Message{Exchange: *q.Limits.DeadLetterExchange, RoutingKey: key}) // What is unknown adds none.
		reached = append(reached, route.Queues...)
	}
	slices.Sort(reached)
	return slices.Compact(reached), keys
}

// RetryPath returns the queues through which a queue's dead letters expire back into it. loops is false if they are not seen to return.
func (v *Vhost) RetryPath(queue string) (path []string, loops bool) {
	passed := map[string]bool{}
	var follow func(from string, keys []string) bool
	follow = func(from string, keys []string) bool {
		reached, keys := v.passOn(v.Queue(from), keys)
		if slices.Contains(reached, queue) {
			return true
		}
		for _, next := range reached {
			if !passed[next] {
				passed[next] = true
				if follow(next, keys) {
					path = slices.Insert(path, 0, next)
					return true
				}
			}
		}
		return false
	}
	loops = follow(queue, v.keysIn(queue))
	return path, loops
}

// DeadLetterSources returns the queues whose dead letters are seen to reach this one.
func (v *Vhost) DeadLetterSources(queue string) []string {
	if v.feeders == nil {
		v.feeders = map[string][]string{}
		for i, q := range v.Queues {
			reached, _ := v.passOn(&v.Queues[i], v.keysIn(q.Name))
			for _, name := range reached {
				v.feeders[name] = append(v.feeders[name], q.Name)
			}
		}
	}
	return v.feeders[queue]
}
