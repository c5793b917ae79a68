package engine

import (
	"time"

	"stompsh/gateway/broker"
)

// channelTick is how often RabbitMQ looks for an overdue acknowledgement.
const channelTick = time.Minute

// watch makes sure that the channel is looked at on its first tick after the deadline.
func (ch *Channel) watch(deadline instant) {
	if deadline == endOfTime || ch.overdue.slot != 0 && ch.overdue.at <= deadline.add(channelTick) {
		return
	}
	ticks := (deadline-ch.opened)/instant(channelTick) + 1
	ch.conn.vhost.engine.clock.set(&ch.overdue, ch.opened.add(time.Duration(ticks)*channelTick))
}

// checkOverdue closes the channel if its oldest delivery has waited too long for a verdict.
func (ch *Channel) checkOverdue() {
	if ch.unsettled.count == 0 {
		return
	}
	oldest, now := ch.unsettled.items[ch.unsettled.first], ch.conn.vhost.engine.clock.now
	timeout := oldest.queue.consumerTimeout
	if oldest.since.add(timeout) >= now {
		ch.watch(now)
		return
	}
	ch.close()
	ch.outlet.Closed(broker.Refuse(broker.PreconditionFailed,
		"delivery acknowledgement on a channel timed out. Timeout value used: %d ms. This timeout value can be configured with x-consumer-timeout", timeout.Milliseconds()))
}
