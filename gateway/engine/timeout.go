package engine

import (
	"fmt"
	"time"

	"stompsh/gateway/broker"
)

// channelTick is how often RabbitMQ looks for an overdue acknowledgement, before 4.3.
const channelTick = time.Minute

// deadline returns when the delivery is overdue.
func (d *unackedDelivery) deadline() instant {
	if d.queue.vhost.engine.flavor.quorumTimeouts {
		return d.since.add(d.consumer.timeout)
	}
	return d.since.add(d.queue.consumerTimeout)
}

// scheduleAckTimeout sets ackTimer for the first check after the deadline, unless it is already set to fire by then.
func (ch *Channel) scheduleAckTimeout(deadline instant) {
	if deadline == never {
		return
	}
	e := ch.conn.vhost.engine
	if !e.flavor.quorumTimeouts {
		ticks := (deadline-ch.opened)/instant(channelTick) + 1
		deadline = ch.opened.add(time.Duration(ticks) * channelTick)
	}
	if !ch.ackTimer.isSet() || deadline < ch.ackTimer.at {
		e.clock.set(&ch.ackTimer, deadline)
	}
}

// checkAckTimeout closes the channel if its oldest unacked delivery is older than the consumer timeout.
func (ch *Channel) checkAckTimeout() {
	if ch.conn.vhost.engine.flavor.quorumTimeouts {
		ch.takeBackOverdue()
		return
	}
	if ch.unacked.count == 0 {
		return
	}
	oldest := ch.unacked.items[ch.unacked.first]
	now := ch.conn.vhost.engine.clock.now
	if oldest.deadline() >= now {
		ch.scheduleAckTimeout(now)
		return
	}
	ch.closeForTimeout(oldest.queue.consumerTimeout)
}

func (ch *Channel) closeForTimeout(timeout time.Duration) {
	ch.close()
	ch.outlet.Closed(broker.Refuse(broker.PreconditionFailed,
		"delivery acknowledgement on a channel timed out. Timeout value used: %d ms. "+
			"This timeout value can be configured with x-consumer-timeout", timeout.Milliseconds()))
}

// takeBackOverdue is the consumer timeout of RabbitMQ 4.3. The overdue messages return to their queues, and their
// consumers are cancelled. The channel is closed only if there is no consumer to cancel, or no way to say so.
func (ch *Channel) takeBackOverdue() {
	overdue := ch.markOverdue()
	var untold *consumer
	var cancelled []*consumer
	for _, d := range overdue {
		switch c := d.consumer; {
		case c.timedOut:
		case c.cancelled || !ch.outlet.HearsCancels():
			untold = c
		default:
			c.timedOut = true
			c.cancel()
			cancelled = append(cancelled, c)
		}
	}
	if untold != nil {
		ch.stalled = true // It must not be given the messages again as it closes.
	}
	for _, c := range cancelled {
		reason := fmt.Sprintf("it left a message unacknowledged for its consumer timeout of %v", c.timeout)
		if c.link != nil {
			c.link.timedOut(reason)
		} else {
			ch.outlet.Cancelled(c.Tag, reason)
		}
	}
	ch.apply(overdue, broker.TimeOut)
	if untold != nil {
		ch.closeForTimeout(untold.timeout)
	}
}

// markOverdue returns the overdue deliveries, marks their tags as taken back, and schedules the next check.
func (ch *Channel) markOverdue() (overdue []unackedDelivery) {
	// A check looks at every delivery, so many that fall due one after another are left to gather.
	const leastPause = 20 * time.Millisecond
	now := ch.conn.vhost.engine.clock.now
	mark := func(deliveries []unackedDelivery) {
		for i := range deliveries {
			switch d := &deliveries[i]; {
			case d.queue == nil || d.takenBack || d.queue.state == broker.Deleted:
			case d.deadline() > now:
				ch.scheduleAckTimeout(max(d.deadline(), now.add(leastPause)))
			default:
				overdue = append(overdue, *d)
				d.entry = entry{}
				d.takenBack = true
			}
		}
	}
	for _, p := range ch.postponed {
		mark(p.batch)
	}
	mark(ch.unacked.items)
	return overdue
}
