package stompclient

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"stompsh/frames"
	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/dialect"
)

// autoPrefetch is the prefetch of a subscription that this side acknowledges for the user.
const autoPrefetch = 100

const requeuedHint = "more messages were on their way when a subscription ended; " +
	"they are not acknowledged, and return to their queue, which counts as a delivery"

// subscription is a SUBSCRIBE that the broker has accepted.
//
// Under ack:auto a broker forgets a message as it sends it, so any message that the shell does not print
// is lost. Where that matters, the session subscribes with ack:client and a prefetch instead. It then
// acknowledges each message itself, once the client has received and flushed it.
type subscription struct {
	gateway.Subscription
	// window is the prefetch of a subscription that the session acknowledges itself, and otherwise zero.
	window int
	// browses is true of ActiveMQ's browser:true, which takes nothing from the queue, and refuses an ACK.
	browses bool
	// limit is the most messages that may be delivered to the client.
	limit int
	// delivered and acknowledged count messages since the subscription began.
	delivered, acknowledged int
	// pendingAcks holds an ACK frame for each message that is delivered but not yet acknowledged.
	pendingAcks []frames.Frame
}

func (s *Session) subscribe(ctx context.Context, r gateway.Request) error {
	s.warnIfMisread(r.Frame)
	for _, hint := range s.dialect.Misreadings(r.Headers) {
		s.hintOnce(hint)
	}
	sub := &subscription{Subscription: gateway.Subscription{
		ID:          r.Headers.Get("id"),
		Destination: r.Headers.Get("destination"),
		Ack:         gateway.AckMode(cmp.Or(r.Headers.Get("ack"), "auto")),
	}}
	sub.limit = cmp.Or(r.Limit, math.MaxInt)
	sub.browses = s.dialect.Browses && r.Headers.Get("browser") == "true"
	if sub.Ack != gateway.AckAuto {
		sub.Prefetch = s.applyPrefetch(&r.Headers)
	}
	findQueue := s.predictQueue(ctx, sub, r)
	if sub.Ack == gateway.AckAuto && (r.Limit > 0 || keepsMessages(r.Headers)) {
		sub.window = min(sub.limit, autoPrefetch)
	}
	if sub.window > 0 && !sub.browses {
		s.askForWindow(&r.Headers, sub.window)
	}
	delete(s.endedWindows, sub.ID)
	s.subscribing = true
	err := s.writeAndAwait(ctx, r.Frame)
	s.subscribing = false
	if err != nil {
		return err
	}
	findQueue()
	s.subscriptions[sub.ID] = sub
	s.client.Subscribed(sub.Subscription)
	return nil
}

// applyPrefetch writes a SUBSCRIBE's prefetch in the server's own header. It returns the prefetch, or 0 if none is known to hold.
func (s *Session) applyPrefetch(h *frames.Headers) int {
	asked, own := h.Get("prefetch-count"), s.dialect.PrefetchHeader
	if own == "" {
		if asked != "" {
			s.hintOnce(s.dialect.Title + " is not known to limit unsettled messages by their number, so the prefetch may not hold")
		}
		return 0
	}
	if asked != "" && !h.Has(own) {
		h.Set(own, asked)
	}
	prefetch, _ := strconv.Atoi(h.Get(own)) // The broker validates the header.
	return prefetch
}

// askForWindow turns an ack:auto SUBSCRIBE into one that the session acknowledges itself.
func (s *Session) askForWindow(h *frames.Headers, window int) {
	if s.dialect.Nack == dialect.Ignores {
		return
	}
	h.Set("ack", string(gateway.AckClient))
	if s.dialect.WindowHeader != "" {
		h.Set(s.dialect.WindowHeader, "-1")
		return
	}
	h.Set(cmp.Or(s.dialect.PrefetchHeader, "prefetch-count"), strconv.Itoa(window))
}

// keepsMessages reports whether a SUBSCRIBE reads from something that outlives it: a queue, or a
// durable subscription.
func keepsMessages(h frames.Headers) bool {
	destination := h.Get("destination")
	temporary := strings.HasSuffix(destination, broker.DirectReplyTo) || strings.HasPrefix(destination, "/temp-")
	if temporary || h.Has("browser") {
		return false
	}
	if !strings.HasPrefix(destination, "/topic/") && !strings.HasPrefix(destination, "/exchange/") {
		return true
	}
	return dialect.DurableHeaderIn(h) != ""
}

// predictQueue fills in the queue and binding that RabbitMQ will create for a SUBSCRIBE. The caller runs
// findQueue once the SUBSCRIBE has succeeded. If the queue has a random name, findQueue identifies it as
// the one that has been bound in the meantime.
func (s *Session) predictQueue(ctx context.Context, sub *subscription, r gateway.Request) (findQueue func()) {
	nothing := func() {}
	if !s.isRabbitMQ() || !strings.HasPrefix(sub.Destination, "/") {
		return nothing
	}
	plan, err := gateway.Plan(r)
	if err != nil {
		return nothing // the broker will say what is wrong
	}
	sub.Queue.Name = plan.Queue.Name
	sub.Queue.AutoDelete = plan.Queue.AutoDelete
	sub.Binding = plan.Binding
	sub.Declared = plan.Declared
	if sub.Binding != nil && strings.HasSuffix(sub.Destination, ">") {
		// Plan reads > as a wildcard, but the plugin binds it as a plain character.
		sub.Binding.Key = strings.TrimSuffix(sub.Binding.Key, "#") + ">"
	}
	if sub.Queue.Name != "" || s.endpoint.BindingsFrom == nil {
		return nothing
	}
	before := s.pluginQueues(ctx, sub.Binding)
	return func() {
		after := s.pluginQueues(ctx, sub.Binding)
		added := slices.DeleteFunc(after, func(q string) bool { return slices.Contains(before, q) })
		if len(added) != 1 {
			return
		}
		// The plugin's queue behind /topic is not exclusive, but its random name keeps it private.
		sub.Queue = broker.Queue{Name: added[0], AutoDelete: plan.Queue.AutoDelete, Exclusive: plan.Queue.Exclusive}
		sub.Binding.Destination = added[0]
	}
}

// pluginQueues lists the queues named by RabbitMQ's plugin that are bound with this exchange and key.
func (s *Session) pluginQueues(ctx context.Context, like *broker.Binding) (queues []string) {
	for _, b := range s.endpoint.BindingsFrom(ctx, like.Source) {
		if b.Key == like.Key && strings.HasPrefix(b.Destination, "stomp-subscription-") {
			queues = append(queues, b.Destination)
		}
	}
	return queues
}

func (s *Session) unsubscribe(ctx context.Context, f frames.Frame) error {
	sub := s.subscriptions[f.Headers.Get("id")]
	if sub == nil {
		return s.writeAndAwait(ctx, f)
	}
	// RabbitMQ accepts no ACK after UNSUBSCRIBE, so what has arrived is delivered and acknowledged first.
	if err := s.Pump(ctx); err != nil {
		return err
	}
	if sub.Ack == gateway.AckAuto && sub.window == 0 {
		s.endedAuto = true
	}
	s.acknowledge(sub, sub.delivered)
	sub.limit = min(sub.limit, sub.delivered)
	if err := s.writeAndAwait(ctx, f); err != nil {
		return err
	}
	err := s.Pump(ctx)
	if s.subscriptions[sub.ID] == sub {
		delete(s.subscriptions, sub.ID)
		if sub.window > 0 {
			s.endedWindows[sub.ID] = true
		}
		s.client.Ended(sub.Subscription, s.endingOf(f.Headers, sub))
	}
	return err
}

// Pump delivers the frames that have arrived to the client. It fails only if the client's Flush does.
func (s *Session) Pump(context.Context) error {
	s.hintLateRefusal()
	if s.sawBadText.Load() {
		s.hintOnce(dialect.BadText)
	}
	var toAcknowledge []*subscription
	for _, f := range s.inbox.take() {
		sub := s.subscriptions[f.Headers.Get("subscription")]
		switch {
		case f.Command == frames.Receipt:
			s.client.Reply(f)
		case f.Command == frames.Error:
			s.reportError(f, sub)
		case s.endedWindows[f.Headers.Get("subscription")]:
			s.hintOnce(requeuedHint) // ActiveMQ may go on sending after UNSUBSCRIBE's receipt.
		case sub != nil && sub.browses && f.Headers.Get("browser") == "end":
			s.client.Hint(sub.ID + " has shown all that the queue held")
		case sub != nil && sub.browses && sub.delivered >= sub.limit:
			// The message is still in its queue, so there is nothing to tell.
		case sub != nil && sub.window > 0:
			if sub.delivered >= sub.limit {
				s.hintOnce(requeuedHint)
				continue
			}
			sub.delivered++
			sub.pendingAcks = append(sub.pendingAcks, s.ackOf(f))
			toAcknowledge = append(toAcknowledge, sub)
			// The user asked for ack:auto, whose messages have no ack header.
			f.Headers = slices.DeleteFunc(f.Headers, func(h frames.Header) bool { return h.Name == "ack" })
			s.client.Message(f, nil)
		case f.Command == frames.Message:
			s.client.Message(f, nil)
		}
	}
	if err := s.client.Flush(); err != nil {
		for _, sub := range toAcknowledge {
			sub.acknowledged = math.MaxInt // never ACK again: it would cover the unflushed messages too
		}
		return err
	}
	for _, sub := range toAcknowledge {
		// The last window of messages is acknowledged only at UNSUBSCRIBE. The prefetch then stays full,
		// so the broker sends nothing beyond the limit.
		s.acknowledge(sub, min(sub.delivered, sub.limit-sub.window))
	}
	return nil
}

func (s *Session) ackOf(message frames.Frame) frames.Frame {
	h := message.Headers
	if s.version == frames.V12 {
		return frames.Frame{Command: frames.Ack, Headers: frames.Headers{{Name: "id", Value: h.Get("ack")}}}
	}
	return frames.Frame{Command: frames.Ack, Headers: frames.Headers{
		{Name: "message-id", Value: h.Get("message-id")},
		{Name: "subscription", Value: h.Get("subscription")},
	}}
}

// acknowledge sends one cumulative ACK that covers the subscription's first upTo messages.
func (s *Session) acknowledge(sub *subscription, upTo int) {
	count := upTo - sub.acknowledged
	if count <= 0 || sub.window <= 0 || sub.browses {
		return
	}
	// A server that ignores ack:client gives its messages no ack header.
	if ack := sub.pendingAcks[count-1]; s.dialect.Nack != dialect.Ignores && ack.Headers[0].Value != "" {
		_ = s.write(ack) // Its headers came from the broker, so they can be encoded.
	}
	sub.pendingAcks = sub.pendingAcks[count:]
	sub.acknowledged = upTo
}

// reportError tells the client about an ERROR that is not the answer to any frame.
func (s *Session) reportError(f frames.Frame, sub *subscription) {
	switch {
	case f.Headers.Get("message") == titleCancelled && sub != nil:
		delete(s.subscriptions, sub.ID)
		s.client.Ended(sub.Subscription, gateway.Ending{Cancelled: "its queue was deleted, or its node went down"})
	case isUnsolicited(f) && !s.endedAuto:
		s.hintOnce(requeuedHint)
	case isUnsolicited(f):
		s.hintOnce("messages were on their way when a subscription ended. " +
			"Under ack:auto RabbitMQ has lost them; otherwise they return when the connection closes")
	default:
		s.client.Hint("the broker sent an ERROR: " + s.hideSecrets(RefusalOf(f).Error()))
	}
}
