package engine

import (
	"fmt"
	"time"

	"stompsh/gateway/broker"
)

// retry is a message that has returned to a quorum queue, and waits out its delayed retry.
type retry struct {
	entry
	timer
}

// putBack returns a message to the queue, after its delayed retry if it has one.
// failed says whether the return has counted towards the delivery limit.
func (q *queue) putBack(e entry, failed bool) {
	if delay := q.Retry.Delay(failed, int(e.returns().requeues)); delay > 0 {
		q.retryAfter(e, delay)
	} else {
		q.requeue(e, false)
	}
}

func (q *queue) retryAfter(e entry, delay time.Duration) {
	due := q.clock().now.add(delay)
	q.trackAs(e, progress{at: e.expires, retryAt: due})
	q.addRetry(e, due)
	q.report(broker.Delayed, fmt.Sprint("it is retried in ", delay), e.message, nil)
}

func (q *queue) addRetry(e entry, due instant) {
	r := &retry{entry: e}
	r.fire = func() {
		q.removeRetry(r)
		q.requeue(r.entry, false)
		q.dispatch()
	}
	if q.retries == nil {
		q.retries = map[uint64]*retry{}
	}
	q.retries[e.position] = r
	q.retryBytes += q.SizeOf(e.message)
	q.clock().set(&r.timer, due)
}

func (q *queue) removeRetry(r *retry) envelope {
	delete(q.retries, r.position)
	q.retryBytes -= q.SizeOf(r.message)
	q.clock().clear(&r.timer)
	return q.untrack(r.entry)
}

// dropRetries drops the messages that wait for a retry, and returns how many there were.
func (q *queue) dropRetries(reason string) int {
	count := len(q.retries)
	for _, r := range sortedValues(q.retries) {
		q.drop(q.removeRetry(r), reason)
	}
	return count
}
