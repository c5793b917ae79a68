package engine

import (
	"cmp"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
)

// maxAnnotations limits the bytes of the annotations that consumers add to one message, since nothing blocks them when memory is short.
const maxAnnotations = 128 << 10

// Modify settles one delivery with the outcome modified of AMQP 1.0. An unknown tag is refused.
// So are annotations that cannot be read or are too large, and the delivery is then settled without them.
func (ch *Channel) Modify(tag uint64, m broker.Modification) error {
	return ch.do(func() error {
		batch, err := ch.unacked.take(tag, false)
		return cmp.Or(err, ch.modify(batch, m))
	})
}

// ModifyRange is Modify for the deliveries that SettleRange would settle.
func (ch *Channel) ModifyRange(first, last uint32, m broker.Modification) error {
	return ch.do(func() error { return ch.modify(ch.takeIDs(first, last), m) })
}

func (ch *Channel) modify(batch []unackedDelivery, m broker.Modification) (err error) {
	head, unreadable := amqp10.ParseMessage(m.Annotations)
	var delay time.Duration
	for i := range batch {
		switch d := &batch[i]; {
		case unreadable != nil:
			err = broker.Refuse(broker.PreconditionFailed, "the annotations cannot be read: %v", unreadable)
		case len(head.Annotations) > 0 && d.queue.kind == broker.Quorum && !d.takenBack:
			err = cmp.Or(err, d.annotate(head.Annotations))
			delay = d.queue.delayAskedBy(head.Annotations)
		}
	}
	ch.applyWithDelay(batch, m.Verdict(), delay)
	return err
}

// annotate replaces this queue's copy of the message. Settling it then saves that.
func (d *unackedDelivery) annotate(annotations amqp10.Map) error {
	meta := d.copyOfMeta()
	meta.past = d.copyOfPast()
	next := envelope{meta: &meta}
	next.message, meta.past.Annotations = convert.Modify(d.message, meta.past.Annotations, annotations)
	if size := len(meta.past.Annotations); size > maxAnnotations {
		return broker.Refuse(broker.PreconditionFailed, "the annotations that consumers have added would take %d bytes, and the limit is %d", size, maxAnnotations)
	}
	d.queue.vhost.engine.memory += next.size() - d.size()
	d.envelope = next
	return nil
}

// delayAskedBy returns how long it is until the time at which a consumer wants the message delivered again, or zero.
func (q *queue) delayAskedBy(annotations amqp10.Map) time.Duration {
	value := annotations.Get(convert.DeliveryTime)
	at, _ := amqp10.Integer(value)
	if timestamp, isTimestamp := value.(amqp10.Timestamp); isTimestamp {
		at = int64(timestamp)
	}
	now := int64(q.clock().now / instant(time.Millisecond))
	return time.Duration(min(max(at, now)-now, maxTTL)) * time.Millisecond
}
