package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient"
	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

// This file works out what a subscription does to its queue and its exchange.

// subscribing returns a SUBSCRIBE's effect. It asks to be a consumer like any other, so only the harm that is seen
// counts, unless the broker is read-only.
func (g Guard) subscribing(ctx context.Context, s Subscribing) (Effect, Source) {
	destination := s.Headers.Get("destination")
	plan, err := adapter.Plan(s.Request)
	if !s.Dialect.Exchanges || err != nil {
		// The server says what is wrong with a frame that has no plan.
		e := Effect{Does: "take messages from " + destination, Private: g.Vhost.Target.Can(target.AMQP) || isPlainTopic(s.Request)}
		return e, Source{Copies: takesCopies(s.Headers)}
	}
	if !g.readOnly() {
		g.Vhost = g.Vhost.IfNear(ctx)
	}
	e, source := g.consuming(ctx, s, plan)
	if plan.Binding != nil && !stepOf(ctx).cleared {
		temporary := plan.Queue.Exclusive || plan.Queue.AutoDelete || g.History.CleansUp()
		e.Does += fmt.Sprintf(", bound to %s", plan.Binding.Source) + wording.If(plan.Binding.Key != "", " by %s", plan.Binding.Key)
		e.Risks = append(e.Risks, g.risksOfBindings(ctx, plan.Binding.Source, []broker.Binding{*plan.Binding}, temporary)...)
	}
	if !g.readOnly() {
		e.Risks = onlySeen(e.Risks)
	}
	return e, source
}

func onlySeen(risks []Risk) (seen []Risk) {
	for _, r := range risks {
		if r.Unseen == "" {
			seen = append(seen, r)
		}
	}
	return seen
}

// lastingHeader returns a header that makes a subscription's queue shared or lasting, or lets it publish, or "".
func lastingHeader(h frames.Headers) string {
	for _, name := range []string{"x-queue-name", "auto-delete", "x-dead-letter-exchange", "x-overflow"} {
		if h.Has(name) {
			return name
		}
	}
	return dialect.DurableHeaderIn(h)
}

// isTopic reports whether a destination is a topic or an exchange, and nothing else.
func isTopic(destination string) bool {
	// ActiveMQ reads "/topic/a,/queue/b" and "/topic/a,queue://b" as two destinations.
	isList := strings.Contains(destination, ",") || strings.Contains(destination, "://")
	// Artemis reads "/topic/a::q" as the queue q.
	namesQueue := strings.Contains(destination, "::")
	return !isList && !namesQueue && (strings.HasPrefix(destination, "/topic/") || strings.HasPrefix(destination, "/exchange/"))
}

// isPlainTopic reports whether a SUBSCRIBE gives its client only copies, and leaves nothing behind on a STOMP server.
func isPlainTopic(r adapter.Request) bool {
	return isTopic(r.Headers.Get("destination")) && lastingHeader(r.Headers) == ""
}

// takesCopies reports whether a SUBSCRIBE to a STOMP server takes nothing that would outlive it.
func takesCopies(h frames.Headers) bool {
	destination := h.Get("destination")
	temporary := strings.HasSuffix(destination, broker.DirectReplyTo) || strings.HasPrefix(destination, "/temp-")
	return temporary || isTopic(destination) && dialect.DurableHeaderIn(h) == ""
}

// consuming returns what a subscription does to its queue.
func (g Guard) consuming(ctx context.Context, s Subscribing, plan adapter.Subscription) (Effect, Source) {
	name := plan.Queue.Name
	overAMQP := g.Vhost.Target.Can(target.AMQP)
	_, hasOwnQueue := stompclient.LifetimeOf(s.Headers)
	switch {
	case !overAMQP && isPlainTopic(s.Request), !plan.Declared && (g.isPrivate(name) || name == broker.DirectReplyTo):
		return Effect{Does: "take messages from a private queue", Private: true}, Source{Copies: true}
	case overAMQP && plan.Declared && plan.Queue.Exclusive && !g.isShared(ctx, name):
		e := g.declaring(ctx, plan.Queue)
		e.Does = "take messages from " + strings.TrimPrefix(e.Does, "declare ")
		return e, Source{Copies: true}
	case hasOwnQueue && !s.Headers.Has("x-queue-name"):
		// Resuming it is what it is for.
		return Effect{Does: "take messages from a durable subscription's queue"}, Source{Queue: name, Copies: takesCopies(s.Headers)}
	}
	e := Effect{Does: "take messages from the shared queue " + name}
	source := Source{Queue: name}
	if !g.minds(ctx) && !IsDryRun(ctx) {
		return e, source
	}
	q, err := g.lookAtShared(ctx, s, plan, &source)
	drains := (s.GivesBack == None || s.Filters) && !s.Counted && !hasOwnQueue
	chosen := wording.If(s.Filters, " if --where holds")
	switch {
	case broker.IsMissing(err) && plan.Declared:
		e.Does = "declare the shared queue " + name + ", and take its messages"
		e.Question = g.doubtName(ctx, name)
		source.Made = true
	case source.Type == broker.Stream:
		e.Does = "read the stream " + name
		e.Private = !plan.Declared
		source.Copies = true
	case errors.Is(err, target.ErrNeedsAPI):
		source.Made = g.made(name)
		q.Name = name
		q.AutoDelete = source.Type == broker.Classic && !plan.Declared && s.AskAutoDelete(ctx, name)
		s.AskArguments(ctx, &source)
		e.Risks = append(g.risksOfConsuming(ctx, q), g.risksOfGivingBack(s.GivesBack, source, q)...)
		if drains && !source.Made {
			e.Question = fmt.Sprintf("What %s holds cannot be seen without the management API, and subscribing takes it for good%s. Drain it?", name, chosen)
		}
	case err != nil:
		// The broker says what is wrong.
	default:
		source.Made = g.Owns(q)
		mayHideBacklog := s.GivesBack == Chosen && source.CountsDeliveries() && q.Ready.Lagging() && q.Ready.Is(0)
		if mayHideBacklog && !Allows(ctx, Redelivery) {
			source.unavailable = cmp.Or(source.unavailable, grace.Sleep(ctx, StatisticsTime))
			if later, err := g.Vhost.Queue(ctx, name); err == nil {
				q = later
			}
		}
		e.Does += wording.If(q.Ready.Known(), ", with %s ready", q.Ready)
		s.AskArguments(ctx, &source)
		e.Risks = append(g.risksOfConsuming(ctx, q), g.risksOfGivingBack(s.GivesBack, source, q)...)
		if q.Ready.Exceeds(0) && drains {
			e.Question = fmt.Sprintf("%s holds %s, which subscribing takes for good%s; %s would only show them. Drain it?",
				name, wording.Known(q.Ready, "message"), chosen, g.namePeek())
		}
	}
	return e, source
}

// isShared reports whether a queue exists, and is not this shell's private one. A connection does not declare a queue
// twice, so a SUBSCRIBE that calls such a queue exclusive may be given it as it stands.
func (g Guard) isShared(ctx context.Context, queue string) bool {
	if queue == "" || g.isPrivate(queue) {
		return false
	}
	exists, err := g.Vhost.QueueExists(ctx, queue)
	return exists || err != nil
}

// lookAtShared returns a queue that is about to be consumed from, and adds its type and limits to the source.
// Without the API, it asks the broker itself what matters to that.
func (g Guard) lookAtShared(ctx context.Context, s Subscribing, plan adapter.Subscription, source *Source) (broker.QueueInfo, error) {
	if limit, declared := plan.Queue.Arguments.Int("x-delivery-limit"); declared {
		source.DeclaredLimit = new(int(limit))
	}
	seen, q, err := g.Vhost.LoadQueue(ctx, plan.Queue.Name, snapshot.Counts)
	if errors.Is(err, target.ErrNeedsAPI) && s.AskType != nil {
		var missing error
		source.Type, missing = s.AskType(ctx, plan.Queue.Name)
		return q, cmp.Or(missing, err)
	}
	if err != nil {
		return q, err
	}
	if seen.Partial && q.Opaque {
		q.Type, _ = g.Vhost.QueueType(ctx, q.Name) // It then stays unknown.
		// A subscription that declares its queue is refused unless it says itself whether that is auto-delete.
		if !plan.Declared && q.Consumers.Is(0) && (q.Type == "" || q.Type == broker.Classic) {
			q.AutoDelete = g.Vhost.IsAutoDelete(ctx, q.Name)
		}
	}
	source.Type = q.Type
	source.SingleActive = q.Arguments.Get("x-single-active-consumer") == broker.Bool(true)
	if q.State == broker.Down {
		source.unavailable = q.CheckAvailable()
	}
	source.nackIsFree = seen.Broker.Rules.Since("4.3.0")
	if q.LimitsKnown() {
		source.Limits = q.Limits
	}
	return q, nil
}

// risksOfGivingBack is for a subscription that will not acknowledge all that it is sent. Its window is wide, so many
// messages with no delivery to spare can be on their way to it at once. One that acknowledges by hand has asked for that window,
// like any other consumer, and is stopped only if such messages are in sight: a backlog, another consumer's, or a limit of zero.
func (g Guard) risksOfGivingBack(share Share, source Source, q broker.QueueInfo) []Risk {
	isQuiet := !q.Ready.Exceeds(0) && !g.HasOtherConsumers(q) && !source.AllowsNoReturn()
	if !source.CountsDeliveries() || share == None || share == Chosen && isQuiet {
		return nil
	}
	would := "spend a delivery of each message that it does not acknowledge, since " + source.Queue
	if source.Limits == nil {
		would += " is a quorum queue"
	} else {
		would += fmt.Sprintf(" has a delivery limit of %d", source.Limits.DeliveryLimit)
	}
	return []Risk{{Harm: Redelivery, Would: would}}
}

func (g Guard) risksOfConsuming(ctx context.Context, q broker.QueueInfo) []Risk {
	// An auto-delete queue that has a consumer goes when the last one leaves, whoever that is.
	if !q.AutoDelete || q.Consumers.Exceeds(0) || g.Owns(q) || !g.minds(ctx) {
		return nil
	}
	would := fmt.Sprintf("in the end delete %s with what it then holds, since it is auto-delete and has no other consumer", q.Name)
	if !q.Consumers.Known() {
		would = fmt.Sprintf("in the end delete %s with what it then holds, since it is auto-delete, unless it has another consumer", q.Name)
	}
	return []Risk{{Harm: Deletion, Would: would, Instead: "look into it with " + g.namePeek()}}
}

func (g Guard) namePeek() string {
	return "peek" + wording.If(!g.Vhost.Target.Can(target.AMQP), " over AMQP")
}
