package inspect

import (
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/snapshot"
)

// addQueueList gives a snapshot a whole list of queues, but keeps those that it has, which were counted with more care.
func addQueueList(to *snapshot.Vhost, listed []broker.QueueInfo) {
	for i, q := range listed {
		if kept := to.Queue(q.Name); kept != nil {
			listed[i] = *kept
		}
	}
	to.Queues = listed
}

// replaceQueue puts a queue in place of the one with its name, or adds it. If q is nil, the queue is gone.
func replaceQueue(in *snapshot.Vhost, name string, q *broker.QueueInfo) {
	at := slices.IndexFunc(in.Queues, func(other broker.QueueInfo) bool { return other.Name == name })
	switch {
	case q != nil && at >= 0:
		in.Queues[at] = *q
	case q != nil:
		in.Queues = append(in.Queues, *q)
	case at >= 0:
		in.Queues = slices.Delete(in.Queues, at, at+1)
	}
}

// perQueue are the parts that addQueues loads for its queues alone.
const perQueue = snapshot.Queues | snapshot.Counts | snapshot.Rates | snapshot.Bindings
