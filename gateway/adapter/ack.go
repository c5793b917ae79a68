package adapter

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/broker"
)

// acknowledge handles ACK and NACK.
func (s *Session) acknowledge(ctx context.Context, f Request) error {
	header := "message-id"
	if s.version == frames.V12 {
		header = "id"
	}
	id, given := f.Headers.Lookup(header)
	if !given {
		return refuse("Missing header", "%s must include the '%s' header in STOMP %s", f.Command, header, s.version)
	}
	serial, tag, ok := s.parseMessageID(id)
	if !ok {
		return refuse("Invalid header",
			"%s must include a valid '%s' header, and '%s' was not given to this connection", f.Command, header, id)
	}
	verdict := broker.Ack
	if f.Command == frames.Nack {
		verdict = broker.Requeue
		if requeue, given := ParseFlag(f.Headers.Get("requeue")); given && !requeue {
			verdict = broker.Reject
		}
	}
	if name, ok := f.Headers.Lookup("transaction"); ok {
		return s.addToTransaction(name, 0, func(ctx context.Context) error {
			return s.settle(ctx, serial, tag, verdict, f.Modification, true)
		})
	}
	wait := f.Headers.Has("receipt") || s.ConfirmAcks
	return s.settle(ctx, serial, tag, verdict, f.Modification, wait)
}

// LeaveAcksToClient has an ack:auto subscription acknowledge no later message by itself, as if its request had had a Window.
// It returns that window, or 0 if there is no such subscription.
func (s *Session) LeaveAcksToClient(subscription string) (window int) {
	s.handleMu.Lock()
	defer s.handleMu.Unlock()
	sub := s.lookup(ConsumerTag(subscription))
	if sub == nil {
		return 0
	}
	s.pumpMu.Lock()
	defer s.pumpMu.Unlock()
	sub.window = sub.brokerPrefetch
	return sub.window
}

// Acknowledge acknowledges messages of one subscription, without waiting for the broker.
//
// One acknowledgement stands for as many as it can. RabbitMQ holds back a long run of single ones on their way
// to a quorum queue, and forgets them if the channel then closes.
func (s *Session) Acknowledge(subscription string, ids []string) {
	s.handleMu.Lock()
	defer s.handleMu.Unlock()
	sub := s.lookup(ConsumerTag(subscription))
	if sub == nil || len(ids) == 0 {
		return
	}
	upTo, later := s.takeUnsettled(sub, ids)
	// These fail only if the channel has closed, which is reported separately.
	if upTo > 0 {
		_ = sub.consumer.Settle(upTo, true, broker.Ack)
	}
	for _, tag := range later {
		_ = sub.consumer.Settle(tag, false, broker.Ack)
	}
}

// takeUnsettled marks messages as settled. It returns the last of their tags before which nothing is left unsettled,
// or zero, and the tags after it.
func (s *Session) takeUnsettled(sub *subscription, ids []string) (upTo uint64, later []uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var newest uint64
	tags := make([]uint64, 0, len(ids))
	for _, id := range ids {
		tag, _ := strconv.ParseUint(strings.TrimPrefix(id, sub.idPrefix), 10, 64) // No message has the tag zero.
		if _, open := sub.unsettled[tag]; open {
			delete(sub.unsettled, tag)
			tags = append(tags, tag)
			newest = max(newest, tag)
		}
	}
	// Tags count up from 1, so this passes each of them only once.
	for sub.settledUpTo < newest {
		if _, open := sub.unsettled[sub.settledUpTo+1]; open {
			break
		}
		sub.settledUpTo++
	}
	for _, tag := range tags {
		if tag <= sub.settledUpTo {
			upTo = max(upTo, tag)
		} else {
			later = append(later, tag)
		}
	}
	return upTo, later
}

// parseMessageID reads an id of the form CONSUMER-TAG@@SESSION.SERIAL@@DELIVERY-TAG. It searches from
// the right, because the consumer tag holds the subscription's id, which may itself contain @@.
func (s *Session) parseMessageID(id string) (serial int, tag uint64, ok bool) {
	marker := "@@" + s.id + "."
	at := strings.LastIndex(id, marker)
	if at < 0 {
		return 0, 0, false
	}
	serialText, tagText, _ := strings.Cut(id[at+len(marker):], "@@")
	serial, serialErr := strconv.Atoi(serialText)
	tag, tagErr := strconv.ParseUint(tagText, 10, 64)
	return serial, tag, serialErr == nil && tagErr == nil
}

// settle sends a verdict to the broker. If wait is true, it returns only once the broker has handled it.
func (s *Session) settle(ctx context.Context, serial int, tag uint64, verdict broker.Verdict, m *broker.Modification, wait bool) error {
	var covered []uint64
	if m != nil {
		covered = s.coveredBy(serial, tag)
	}
	sub, err := s.markSettled(serial, tag)
	if err != nil {
		return err
	}
	if m != nil {
		err = modify(sub.consumer, covered, *m)
	} else {
		err = sub.consumer.Settle(tag, sub.Ack == AckClient, verdict)
	}
	if err != nil || !wait {
		return err
	}
	return sub.consumer.Sync(ctx)
}

// coveredBy returns the tags that an ACK or NACK of one would settle, in order.
func (s *Session) coveredBy(serial int, tag uint64) []uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	sub := s.bySerial[serial]
	if sub == nil || sub.Ack != AckClient {
		return []uint64{tag}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(sub.unsettled)), func(open uint64) bool { return open > tag })
}

func modify(consumer broker.Consumer, tags []uint64, m broker.Modification) error {
	modifier, canModify := consumer.(broker.Modifier)
	if !canModify {
		return broker.Refuse(broker.NotImplemented, "only AMQP 1.0 has the outcome modified")
	}
	for _, tag := range tags {
		if err := modifier.Modify(tag, m); err != nil {
			return err
		}
	}
	return nil
}

// markSettled removes the tags that an ACK or NACK covers from the subscription's unsettled set.
// An unknown tag is refused here, because the broker would close the channel and so requeue the
// subscription's other messages.
func (s *Session) markSettled(serial int, tag uint64) (*subscription, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sub := s.bySerial[serial]
	if sub == nil {
		return nil, refuse("Subscription not found",
			"the message's subscription has ended, so it can no longer be settled")
	}
	if _, open := sub.unsettled[tag]; !open {
		return nil, broker.Refuse(broker.PreconditionFailed,
			"unknown delivery tag %d: the message is already settled", tag)
	}
	delete(sub.unsettled, tag)
	if sub.Ack == AckClient {
		// In this mode an ACK or NACK also covers every earlier message.
		for sub.settledUpTo < tag {
			sub.settledUpTo++
			delete(sub.unsettled, sub.settledUpTo)
		}
	}
	return sub, nil
}
