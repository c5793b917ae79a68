package stompclient

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
)

// acksPerWrite keeps a run of ACKs below the size of a WebSocket message that servers take.
const acksPerWrite = 50

// Acknowledge acknowledges messages of one subscription, without waiting for the broker.
func (s *Session) Acknowledge(subscription string, ids []string) {
	sub := s.subscriptions[subscription]
	if sub == nil || len(ids) == 0 || sub.Ack == adapter.AckAuto && !sub.windowed {
		return
	}
	acks := s.acksFor(sub, ids)
	sub.sinceStop += len(acks)
	for run := range slices.Chunk(acks, acksPerWrite) {
		_ = s.write(run...) // Their headers came from the broker, so they can be encoded.
	}
}

func (s *Session) acksFor(sub *subscription, ids []string) (acks []frames.Frame) {
	if sub.cumulative {
		ids = ids[len(ids)-1:]
	}
	for _, id := range ids {
		if id != "" { // A server that ignores the ack mode gives its messages none.
			acks = append(acks, AckFrame(frames.Ack, s.version, sub.ID, id))
		}
	}
	return acks
}

// AcknowledgeLast acknowledges the last messages of a subscription and ends it at the broker, so that the ACKs fetch no others.
// It reports false, and does nothing, where the server has no way to do that.
//
// ActiveMQ would put those others behind all that have gone back before. But it delivers to no consumer but an exclusive one,
// so one that selects nothing holds the queue still. All goes in one piece, so that nothing here can keep other consumers waiting.
func (s *Session) AcknowledgeLast(subscription string, ids []string) bool {
	sub, exclusive := s.subscriptions[subscription], s.dialect.ExclusiveHeader
	if sub == nil || len(ids) == 0 || !sub.windowed || exclusive == "" || !strings.HasPrefix(sub.Destination, "/queue/") {
		return false
	}
	holder := frames.Header{Name: "id", Value: s.newReceipt()}
	hold := frames.Frame{Command: frames.Subscribe, Headers: frames.Headers{
		holder,
		{Name: "destination", Value: sub.Destination},
		{Name: "ack", Value: string(adapter.AckClient)},
		{Name: exclusive, Value: "true"},
		{Name: "selector", Value: "1 = 0"},
	}}
	ends := []frames.Frame{
		{Command: frames.Unsubscribe, Headers: frames.Headers{{Name: "id", Value: subscription}}},
		{Command: frames.Unsubscribe, Headers: frames.Headers{holder}},
	}
	sub.abandoned = s.write(slices.Concat([]frames.Frame{hold}, s.acksFor(sub, ids), ends)...) == nil
	return sub.abandoned
}

// GiveBack returns messages of a stopped subscription to their queue, in the order given. It reports whether the broker has read that.
func (s *Session) GiveBack(ctx context.Context, subscription string, ids []string) bool {
	sub := s.subscriptions[subscription]
	if sub == nil || !sub.stopped {
		return false
	}
	for run := range slices.Chunk(ids, acksPerWrite) {
		var nacks []frames.Frame
		for _, id := range run {
			nacks = append(nacks, AckFrame(frames.Nack, s.version, subscription, id))
		}
		if s.write(nacks...) != nil {
			return false
		}
	}
	return s.Ping(ctx) == nil
}

// AckFrame returns an ACK or a NACK, with the headers that the version needs.
func AckFrame(command frames.Command, version frames.Version, subscription, id string) frames.Frame {
	if version == frames.V12 {
		return frames.Frame{Command: command, Headers: frames.Headers{{Name: "id", Value: id}}}
	}
	return frames.Frame{Command: command, Headers: frames.Headers{
		{Name: "message-id", Value: id},
		{Name: "subscription", Value: subscription},
	}}
}

// directReplies is a destination that needs no permission, and to which nothing comes unasked.
const directReplies = "/amq/queue/" + broker.DirectReplyTo

// Stop ends a subscription's deliveries, and reports whether it has. Its messages can then be acknowledged,
// in any order, until UNSUBSCRIBE.
//
// STOMP has no frame for that. An ACK before UNSUBSCRIBE makes room for one more message, which spends a delivery unseen,
// and RabbitMQ refuses one afterwards. But all that it asks of an ACK is that a subscription with that id exists.
// So the id is moved to a destination that stays silent.
func (s *Session) Stop(ctx context.Context, id string) bool {
	sub := s.subscriptions[id]
	if sub == nil || !s.CanStop() || s.freeDirectReplies(ctx, sub) != nil {
		return false
	}
	if !s.moveTo(ctx, id, frames.Headers{{Name: "destination", Value: directReplies}}) {
		return false
	}
	sub.stopped = true
	sub.cumulative = false
	sub.sinceStop = 0
	return s.Ping(ctx) == nil // The messages that were on their way come after the receipt.
}

// freeDirectReplies ends any other stopped subscription at the broker, since only one id can be at that destination.
// Subscriptions are stopped one after the other, so the earlier one has had its ACKs.
func (s *Session) freeDirectReplies(ctx context.Context, next *subscription) error {
	for id, sub := range s.subscriptions {
		if sub != next && sub.stopped && !sub.abandoned {
			sub.abandoned = true
			return s.writeAndAwait(ctx, frames.Frame{Command: frames.Unsubscribe, Headers: frames.Headers{{Name: "id", Value: id}}})
		}
	}
	return nil
}

// Resume gives a subscription another prefetch, starts its deliveries again if it was stopped, and reports whether it has.
// RabbitMQ's plugin has one channel, and names a consumer by its id. So a quorum queue sees the same consumer as before.
func (s *Session) Resume(ctx context.Context, id string, window int) bool {
	sub := s.subscriptions[id]
	if sub == nil || sub.Queue.Name == "" {
		return false
	}
	sub.stopped = false
	sub.cumulative = sub.windowed && sub.asked.Get("ack") == string(adapter.AckClient)
	headers := frames.Headers{
		{Name: "destination", Value: "/amq/queue/" + adapter.EscapeSlashes(sub.Queue.Name)},
		{Name: "ack", Value: sub.asked.Get("ack")},
		{Name: "prefetch-count", Value: strconv.Itoa(window)},
	}
	if priority, given := sub.asked.Lookup("x-priority"); given {
		headers.Set("x-priority", priority)
	}
	return s.moveTo(ctx, id, headers)
}

// CanResume reports whether Resume works on this server.
func (s *Session) CanResume() bool { return s.isRabbitMQ() && !s.Unconfirmed() }

// moveTo gives a subscription's id to a SUBSCRIBE with other headers, and reports whether the broker has confirmed that.
func (s *Session) moveTo(ctx context.Context, id string, headers frames.Headers) bool {
	name := frames.Header{Name: "id", Value: id}
	receipt := s.newReceipt()
	s.inbox.expectReceipt(receipt)
	// They go in one piece, so that no message finds the id unused.
	err := s.write(
		frames.Frame{Command: frames.Unsubscribe, Headers: frames.Headers{name}},
		frames.Frame{Command: frames.Subscribe, Headers: slices.Concat(frames.Headers{name}, headers, frames.Headers{{Name: "receipt", Value: receipt}})},
	)
	if err != nil || s.await(ctx, receipt) != nil {
		s.inbox.cancelReceipt(receipt)
		return false
	}
	return true
}

// Abandon leaves a subscription to end with the connection, which must be about to close. The broker is sent no UNSUBSCRIBE for it.
func (s *Session) Abandon(_ context.Context, id string) {
	if sub := s.subscriptions[id]; sub != nil {
		sub.abandoned = true
	}
}

// ShortRun is how many ACKs RabbitMQ is sure to pass to a quorum queue at once. It holds back the rest of a longer run
// until the queue has caught up or the consumer is cancelled, and forgets them if the connection ends first.
const ShortRun = 24

// CatchUp is the time that a quorum queue is given for that.
const CatchUp = 250 * time.Millisecond

// AwaitAcknowledgements lets the ACKs that have followed Stop reach their queue. Nothing tells when they have.
// One that is too late has its message delivered again.
func (s *Session) AwaitAcknowledgements(ctx context.Context, id string) {
	if sub := s.subscriptions[id]; sub != nil && sub.sinceStop > ShortRun && s.Ping(ctx) == nil {
		time.Sleep(CatchUp)
	}
}

// CanStop reports whether Stop works on this server. A connection can have only one subscription to direct replies.
func (s *Session) CanStop() bool {
	for _, sub := range s.subscriptions {
		if sub.Queue.Name == broker.DirectReplyTo {
			return false
		}
	}
	return s.CanResume()
}
