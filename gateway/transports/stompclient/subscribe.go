package stompclient

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient/dialect"
)

const requeuedHint = "more messages were on their way when a subscription ended; " +
	"they are not acknowledged, and return to their queue"

// subscription is a SUBSCRIBE that the broker has accepted.
type subscription struct {
	adapter.Subscription
	// windowed is true if the client acknowledges for the user. The broker then sees another mode than ack:auto,
	// under which it would forget each message as it sends it.
	windowed bool
	// asked holds the headers with which the broker got it.
	asked frames.Headers
	// cumulative is true if an ACK covers the messages before it.
	cumulative bool
	// sinceStop counts the ACKs since its start, or since Stop.
	sinceStop int
	// browses is true of ActiveMQ's browser:true, which takes nothing from the queue, and refuses an ACK.
	browses bool
	// stopped is true while its id is at the destination for direct replies.
	stopped bool
	// abandoned is true if the broker is to get no further UNSUBSCRIBE for it.
	abandoned bool
}

func (s *Session) subscribe(ctx context.Context, r adapter.Request) error {
	s.warnIfMisread(r.Frame)
	for _, hint := range s.dialect.Misreadings(r.Headers) {
		s.hintOnce(hint)
	}
	sub := &subscription{Subscription: adapter.Subscription{
		ID:          r.Headers.Get("id"),
		Destination: r.Headers.Get("destination"),
		Ack:         adapter.AckMode(cmp.Or(r.Headers.Get("ack"), "auto")),
	}}
	sub.browses = s.dialect.Browses && r.Headers.Get("browser") == "true"
	if sub.Ack != adapter.AckAuto {
		sub.Prefetch = s.applyPrefetch(&r.Headers)
	}
	findQueue := s.predictQueue(ctx, sub, r)
	s.leaveOpenToAPI(ctx, &r.Headers)
	if r.Window > 0 && !sub.browses && s.dialect.Nack != dialect.Ignores {
		sub.windowed = true
		sub.cumulative = r.InOrder
		s.askForWindow(&r.Headers, r)
	}
	if r.FirstPrefetch > 0 {
		r.Headers = slices.Clone(r.Headers)
		r.Headers.Set("prefetch-count", strconv.Itoa(r.FirstPrefetch))
	}
	sub.asked = slices.Clone(r.Headers)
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

// askForWindow turns an ack:auto SUBSCRIBE into one that the client acknowledges.
func (s *Session) askForWindow(h *frames.Headers, r adapter.Request) {
	mode := adapter.AckIndividual
	if r.InOrder {
		mode = adapter.AckClient
	}
	h.Set("ack", string(mode))
	if s.dialect.WindowHeader != "" {
		h.Set(s.dialect.WindowHeader, "-1")
		return
	}
	h.Set(cmp.Or(s.dialect.PrefetchHeader, "prefetch-count"), strconv.Itoa(r.Window))
}

// leaveOpenToAPI gives a SUBSCRIBE to an exchange the kind of queue that one to a topic has: private by its random name,
// and gone with its consumer, but not exclusive. It leaves one that has its own wishes as it is.
func (s *Session) leaveOpenToAPI(ctx context.Context, h *frames.Headers) {
	lifetime, isBound := LifetimeOf(*h)
	if !isBound || !lifetime.AutoDelete || !lifetime.Anonymous || h.Has("exclusive") || !s.isRabbitMQ() {
		return
	}
	switch {
	case s.subscriptions[h.Get("id")] != nil:
		// RabbitMQ declares the queue before it refuses the id. Unless it is exclusive, it would stay for good without a consumer.
		*h = append(slices.Clip(*h), frames.Header{Name: "exclusive", Value: "true"})
	case lifetime.Exclusive && s.endpoint.UnbindsByAPI != nil && s.endpoint.UnbindsByAPI(ctx):
		*h = append(slices.Clip(*h), frames.Header{Name: "exclusive", Value: "false"})
	}
}

// predictQueue fills in the queue and binding that RabbitMQ will create for a SUBSCRIBE. The caller runs
// findQueue once the SUBSCRIBE has succeeded. If the queue has a random name, findQueue identifies it as
// the one that has been bound in the meantime.
func (s *Session) predictQueue(ctx context.Context, sub *subscription, r adapter.Request) (findQueue func()) {
	nothing := func() {}
	if !s.isRabbitMQ() || !strings.HasPrefix(sub.Destination, "/") {
		return nothing
	}
	plan, err := adapter.Plan(r)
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
	if err := s.Pump(ctx); err != nil {
		return err
	}
	if sub.Ack == adapter.AckAuto && !sub.windowed {
		s.endedAuto = true
	}
	if !sub.abandoned {
		if err := s.writeAndAwait(ctx, f); err != nil {
			return err
		}
	}
	err := s.Pump(ctx)
	if s.subscriptions[sub.ID] == sub {
		delete(s.subscriptions, sub.ID)
		s.client.Ended(sub.Subscription, s.endingOf(f.Headers, sub))
	}
	return err
}

// Pump delivers the frames that have arrived to the client. It fails only if the client's Flush does.
func (s *Session) Pump(context.Context) error {
	s.hintLateRefusal()
	s.hintLateAnswers()
	if s.sawBadText.Load() {
		s.hintOnce(dialect.BadText)
	}
	for _, f := range s.inbox.take() {
		sub := s.subscriptions[f.Headers.Get("subscription")]
		switch {
		case f.Command == frames.Receipt:
			s.client.Reply(f)
		case f.Command == frames.Error:
			s.reportError(f, sub)
		case sub != nil && sub.browses && f.Headers.Get("browser") == "end":
			s.client.Hint(sub.ID + " has shown all that the queue held")
		case f.Command == frames.Message:
			s.client.Message(f, nil)
		}
	}
	return s.client.Flush()
}

// reportError tells the client about an ERROR that is not the answer to any frame.
func (s *Session) reportError(f frames.Frame, sub *subscription) {
	switch {
	case f.Headers.Get("message") == titleCancelled && sub != nil:
		delete(s.subscriptions, sub.ID)
		s.client.Ended(sub.Subscription, adapter.Ending{Cancelled: "its queue was deleted, or its node went down"})
	case isUnsolicited(f) && !s.endedAuto:
		s.hintOnce(requeuedHint)
	case isUnsolicited(f):
		s.hintOnce("messages were on their way when a subscription ended. " +
			"Under ack:auto RabbitMQ has lost them; otherwise they return when the connection closes")
	default:
		s.client.Hint("the broker sent an ERROR: " + s.withoutSecrets(RefusalOf(f).Error()))
	}
}
