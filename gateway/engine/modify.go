package engine

import (
	"cmp"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
)

// Limits on the bytes of the annotations that consumers add, since nothing blocks them when memory is short.
const (
	// maxAnnotations is for one message.
	maxAnnotations = 128 << 10
	// maxAnnotationsAtOnce is for one outcome, which copies its annotations into every message of its range with the engine locked.
	maxAnnotationsAtOnce = 16 << 20
)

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
	copied := 0
	for i := 0; i < len(batch) && err == nil; i++ {
		switch d := &batch[i]; {
		case unreadable != nil:
			err = broker.Refuse(broker.PreconditionFailed, "the annotations cannot be read: %v", unreadable)
		case len(head.Annotations) == 0 || d.queue.kind != broker.Quorum || d.takenBack:
		case copied >= maxAnnotationsAtOnce:
			err = broker.Refuse(broker.PreconditionFailed, "one outcome may add %s of annotations in all", mebibytes(maxAnnotationsAtOnce))
		default:
			err = d.annotate(head.Annotations)
			delay = d.queue.delayAskedBy(head.Annotations)
			copied += len(m.Annotations)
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
	e, growth := d.queue.vhost.engine, next.size()-d.size()
	// A consumer must be able to annotate while publishers are blocked, so its limit lies beyond theirs.
	if growth > 0 && (e.memory+growth)/2 > e.options.MaxMemory {
		return broker.Refuse(broker.ResourceError, "the annotations would take the messages beyond twice the memory limit of %s", mebibytes(e.options.MaxMemory))
	}
	e.memory += growth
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
