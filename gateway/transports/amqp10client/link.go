package amqp10client

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
)

// maxMessageSize is the most that RabbitMQ can be set to take, with room for what it adds.
const maxMessageSize = 513 << 20

// link carries messages one way.
type link struct {
	session    *session
	name       string
	handle     uint32
	isReceiver bool
	// answer is the broker's attach, or nil until that has come.
	answer      *amqp10.Attach
	isDetaching bool
	// err is why the link has ended.
	err error

	// count is the link's delivery-count, and credit how many more messages the sender may send.
	count, credit uint32
	// flows counts the broker's flows for a link that we receive on.
	flows int

	// partial holds the frames so far of the delivery partialID.
	partial   []byte
	partialID uint32
	// onMessage may keep the payload. It is nil for a sender.
	onMessage func(id uint32, payload []byte)
	// onEnd may be nil.
	onEnd func(cause error)
}

// attach opens a link, and returns the broker's refusal if there is one.
func (s *session) attach(ctx context.Context, l *link, a amqp10.Attach) error {
	l.session = s
	l.name = a.Name
	l.isReceiver = a.IsReceiver
	for s.links[l.handle] != nil {
		l.handle++
	}
	s.links[l.handle] = l
	a.Handle = l.handle
	if !a.IsReceiver {
		a.InitialDeliveryCount = amqp10.Some[uint32](0)
	}
	s.send(&a)
	// A refusal is an attach without the broker's terminus, and the detach that follows it has the reason.
	err := l.await(ctx, func() bool {
		return l.answer != nil && (l.isReceiver && l.answer.Source != nil || !l.isReceiver && l.answer.Target != nil)
	})
	if err != nil {
		l.detach()
	}
	return err
}

// await is wire.await, and fails if the link ends first.
func (l *link) await(ctx context.Context, isDone func() bool) error {
	err := l.session.await(ctx, func() bool { return isDone() || l.err != nil })
	if isDone() {
		return nil
	}
	return cmp.Or(err, l.err)
}

func (l *link) isOpen() bool { return l.err == nil && !l.isDetaching && l.session.isOpen() }

// detach asks the broker to end the link, and does not wait.
func (l *link) detach() {
	if l.isOpen() {
		l.session.send(&amqp10.Detach{Handle: l.handle, Closed: true})
	}
	l.isDetaching = true
}

func (l *link) fail(cause error) {
	if l.err != nil {
		return
	}
	l.err = cause
	if l.onEnd != nil {
		l.onEnd(cause)
	}
}

func (l *link) takeAttach(a *amqp10.Attach) {
	l.answer = a
	if l.isReceiver {
		l.count = a.InitialDeliveryCount.Value
	}
}

func (l *link) takeFlow(f *amqp10.Flow) {
	if !l.isReceiver {
		l.credit = f.LinkCredit.Value - min(f.LinkCredit.Value, l.count-f.DeliveryCount.Value)
		return
	}
	l.flows++
	l.count = f.DeliveryCount.Or(l.count)
	l.credit = f.LinkCredit.Value
}

// grant sets the credit of a link that we receive on.
func (l *link) grant(credit uint32, f amqp10.Flow) {
	if !l.isOpen() {
		return // RabbitMQ would end the session.
	}
	l.credit = credit
	f.Handle = amqp10.Some(l.handle)
	f.DeliveryCount = amqp10.Some(l.count)
	f.LinkCredit = amqp10.Some(credit)
	l.session.flow(f)
}

func (l *link) takeTransfer(t *amqp10.Transfer, payload []byte) error {
	if len(l.partial)+len(payload) > maxMessageSize {
		return fmt.Errorf("%w: the broker sent a message of more than %d bytes", broker.ErrClosed, maxMessageSize)
	}
	l.partialID = t.DeliveryID.Or(l.partialID)
	l.partial = append(l.partial, payload...)
	if t.More && !t.Aborted {
		return nil
	}
	whole := l.partial
	l.partial = nil
	l.count++
	l.credit -= min(1, l.credit)
	if !t.Aborted {
		l.onMessage(l.partialID, whole)
	}
	return nil
}

// transfer sends a message, as the delivery session.nextDeliveryID. It calls wait whenever it lacks credit or room.
// Only one transfer may be under way on a session.
func (l *link) transfer(head, bare []byte, settled bool, wait func(isReady func() bool) error) error {
	s := l.session
	w := s.wire
	t := amqp10.Transfer{
		Handle:        l.handle,
		DeliveryID:    amqp10.Some(s.nextDeliveryID),
		DeliveryTag:   binary.BigEndian.AppendUint32(nil, s.nextDeliveryID),
		MessageFormat: amqp10.Some[uint32](0),
		Settled:       settled,
	}
	for isFirst := true; isFirst || t.More; isFirst = false {
		err := wait(func() bool { return !l.isOpen() || s.room > 0 && (l.credit > 0 || !isFirst) })
		if err == nil && !l.isOpen() {
			err = cmp.Or(l.err, s.err, broker.ErrClosed)
		}
		if err != nil {
			return err
		}
		if isFirst {
			s.nextDeliveryID++
			l.count++
			l.credit--
		}
		s.room--
		s.nextOutgoingID++
		start, before := len(w.out.Bytes), len(head)+len(bare)
		head, bare = w.out.Transfer(s.channel, &t, head, bare, w.frameMax)
		payloadAt := max(start, len(w.out.Bytes)-(before-len(head)-len(bare)))
		w.trace(true, amqp10.Frame{Channel: s.channel, Performative: &t, Payload: w.out.Bytes[payloadAt:]})
		w.wakeWriter()
	}
	return nil
}
