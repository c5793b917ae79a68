package server

import (
	"errors"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
)

// senderCredit is how many messages a sender may send ahead. It is renewed when half is used.
// RabbitMQ gives 170, with which a fast sender would spend most of its time waiting.
const senderCredit = 2048

// arrival is a message as its transfers bring it.
type arrival struct {
	id      uint32
	settled bool
	payload []byte
}

func (l *link10) offerCredit() {
	l.credit.Left = senderCredit
	l.session.offer(l.flowOf(l.credit))
}

// handleTransfer returns only an error that ends the session.
func (s *session10) handleTransfer(t *amqp10.Transfer, payload []byte) error {
	s.nextIncoming++
	l, err := s.link(t.Handle)
	switch {
	case err != nil:
		return err
	case l.isReceiver:
		return failSession(amqp10.UnattachedHandle, "a transfer came on the handle %d, which is a receiver's", t.Handle)
	case !l.detached.Load():
		if err := l.receive(t, payload); err != nil {
			s.conn.publishAll()
			l.fail(err)
		}
	}
	// Only the holder of the turn changes offered, so it needs no lock to read it.
	if l.credit.Left <= senderCredit/2 && !l.detached.Load() {
		l.offerCredit()
	} else if s.nextIncoming-s.offered.next >= incomingWindow/2 {
		s.offer(&amqp10.Flow{})
	}
	return nil
}

// receive adds a transfer to its message, and passes that on once it is whole.
func (l *link10) receive(t *amqp10.Transfer, payload []byte) error {
	c := l.session.conn
	in := arrival{id: t.DeliveryID.Value}
	switch {
	case l.partial != nil:
		in = *l.partial
		l.dropPartial()
		if t.DeliveryID.Or(in.id) != in.id {
			return amqp10.Fail(amqp10.InvalidField, "the delivery %d began before %d was complete", t.DeliveryID.Value, in.id)
		}
	case !t.DeliveryID.Present:
		return amqp10.Fail(amqp10.InvalidField, "a message's first transfer needs a delivery-id")
	default:
		l.credit.Spend(1)
	}
	if t.Aborted {
		return nil
	}
	if limit := c.server.engine.MaxBody(); len(in.payload)+len(payload) > limit {
		return failSession(amqp10.MessageSizeExceeded, "the message is larger than the max-message-size of %d bytes", limit)
	}
	in.settled = in.settled || t.Settled
	if t.More {
		in.add(payload)
		l.partial = new(in)
		c.unfinished += len(in.payload)
		return nil
	}
	// The engine counts a message by its length, so it must have no spare capacity to speak of.
	in.payload = slices.Concat(in.payload, payload)
	switch {
	case l.mode != amqp10.SendsMixed && in.settled != (l.mode == amqp10.SendsSettled):
		return amqp10.Fail(amqp10.InvalidField, "the transfer's settled flag is %t, against the link's snd-settle-mode", in.settled)
	case !in.settled && t.ReceiverMode.Value == uint8(amqp10.SettlesSecond):
		return errSettlesSecond
	case l.pair != nil:
		return l.answerRequest(in.payload)
	}
	return l.accept(in)
}

// add doubles the payload's capacity as it grows. Left to append, a large one would leave four times its size as garbage.
func (in *arrival) add(piece []byte) {
	if len(in.payload)+len(piece) > cap(in.payload) {
		in.payload = slices.Grow(in.payload, len(in.payload)+len(piece))
	}
	in.payload = append(in.payload, piece...)
}

func (l *link10) dropPartial() {
	if l.partial != nil {
		l.session.conn.unfinished -= len(l.partial.payload)
		l.partial = nil
	}
}

// accept decodes a whole message, and adds it to those that wait to be published.
func (l *link10) accept(in arrival) error {
	sent, m, err := decodeMessage(in.payload)
	if errors.Is(err, convert.ErrNoBody) {
		return err
	}
	if err != nil {
		return failSession(amqp10.InternalError, "the message cannot be decoded: %s", errorOf(err).Description)
	}
	p := publish{link: l, id: in.id, settled: in.settled, size: len(in.payload), message: m}
	if err := l.address(m, sent); err != nil {
		if !l.target.isAnonymous {
			l.session.conn.publishAll() // The link is about to end, and its earlier messages are good.
		}
		return p.refuse(err)
	}
	l.session.conn.addPublish(p)
	return nil
}

func decodeMessage(payload []byte) (amqp10.Message, *broker.Message, error) {
	sent, err := amqp10.ParseMessage(payload)
	if err != nil {
		return sent, nil, err
	}
	if err := checkAnnotations(sent.Annotations); err != nil {
		return sent, nil, err
	}
	if len(payload)-len(sent.Bare) > messageOverhead {
		// Delivery annotations are not kept, and so not counted. Nothing may point into their bytes.
		sent, _ = amqp10.ParseMessage(sent.Append(nil)) // It has just been decoded.
	}
	m, err := convert.From10(sent)
	return sent, m, err
}

// checkAnnotations refuses the keys that the standard reserves.
func checkAnnotations(annotations amqp10.Map) error {
	for _, p := range annotations {
		if key, _ := p.Key.(amqp10.Symbol); !strings.HasPrefix(string(key), "x-") {
			return amqp10.Fail(amqp10.InternalError, "the annotation %.100s is no symbol that starts with x-", amqp10.Text(p.Key))
		}
	}
	return nil
}

// address gives a message its exchange and its key.
func (l *link10) address(m *broker.Message, sent amqp10.Message) error {
	to := l.target
	if to.isAnonymous || to.bySubject {
		var properties amqp10.Properties
		if sections, _ := amqp10.ParseSections(sent.Bare); sections.Properties != nil { // From10 has checked them.
			properties = *sections.Properties
		}
		to.key = properties.Subject
		if to.isAnonymous {
			var ok bool
			if to, ok = parseV2(properties.To); !ok {
				return amqp10.Fail(amqp10.PreconditionFailed,
					"on a link without a target, a message's to must be /queues/QUEUE or /exchanges/EXCHANGE/KEY, not %.200q", properties.To)
			}
		}
	}
	m.Exchange, m.RoutingKey = to.exchange, to.key
	if cc := sent.Annotations.Get(convert.CC); cc != nil {
		keys, isList := cc.(amqp10.List)
		if !isList || slices.ContainsFunc(keys, func(key amqp10.Value) bool { return amqp10.TypeOf(key) != "string" }) {
			return amqp10.Fail(amqp10.InvalidField, "the annotation x-cc must be a list of strings")
		}
	}
	return nil
}
