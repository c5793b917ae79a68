package guard

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"stompsh/frames"
	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/dialect"
	"stompsh/shell/internal/phrase"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/stompclient"
	"stompsh/shell/internal/target"
)

// This file has the effects of frames. A frame is judged as a whole and in the same way on every transport,
// since over STOMP it is the broker that does the declaring and the binding.

// Send checks a run of SENDs by its first. An ordinary publish harms nobody: a queue's overflow rule is its owner's choice.
func (g Guard) Send(ctx context.Context, r gateway.Request) error {
	if !g.readOnly() && !g.showsFigures(ctx) {
		return nil
	}
	return g.pass(ctx, func() (Effect, error) {
		e := Effect{Does: "publish" + phrase.If(r.Headers.Has("destination"), " to %s", r.Headers.Get("destination"))}
		// A SEND to an exchange declares nothing, though a SUBSCRIBE to it would.
		if plan, err := gateway.Plan(r); err == nil && plan.Declared && plan.Binding == nil {
			e.Question = g.doubtName(ctx, plan.Queue.Name)
		}
		return e, nil
	})
}

// Subscribe checks a SUBSCRIBE for a server of that dialect.
func (g Guard) Subscribe(ctx context.Context, r gateway.Request, d dialect.Dialect) error {
	if !g.minds(ctx) && !IsDryRun(ctx) {
		return nil
	}
	return g.pass(ctx, func() (Effect, error) { return g.subscribing(ctx, r, d), nil })
}

// Unsubscribe checks an UNSUBSCRIBE. What the end of a subscription does to its queue was judged at its start.
func (g Guard) Unsubscribe(ctx context.Context, r gateway.Request) error {
	return g.pass(ctx, func() (Effect, error) {
		if header := lastingHeader(r.Headers); header != "" && !g.Vhost.Target.Can(target.AMQP) || r.Headers.Get("durable") == "true" {
			return Effect{Does: "end the subscription " + r.Headers.Get("id") + ", and delete its lasting queue"}, nil
		}
		return Effect{Does: "end the subscription " + r.Headers.Get("id"), Private: true}, nil
	})
}

// Settle checks an ACK or a NACK, of a message that a subscription was allowed to take.
func (g Guard) Settle(ctx context.Context, r gateway.Request) error {
	return g.pass(ctx, func() (Effect, error) {
		switch {
		case r.Command == frames.Ack:
			return Effect{Does: "acknowledge the message", Private: true}, nil
		case r.Headers.Get("requeue") == "false":
			return Effect{Does: "discard the message, or dead-letter it", Private: true}, nil
		}
		return Effect{Does: "give the message back", Private: true}, nil
	})
}

// subscribing returns a SUBSCRIBE's effect. It asks to be a consumer like any other, so only the harm that is seen
// counts, unless the broker is read-only.
func (g Guard) subscribing(ctx context.Context, r gateway.Request, d dialect.Dialect) Effect {
	destination := r.Headers.Get("destination")
	plan, err := gateway.Plan(r)
	if !d.Exchanges || err != nil {
		// The server says what is wrong with a frame that has no plan.
		return Effect{Does: "take messages from " + destination, Private: g.Vhost.Target.Can(target.AMQP) || isPlainTopic(r)}
	}
	if !g.readOnly() {
		g.Vhost = g.Vhost.IfNear(ctx)
	}
	e := g.consuming(ctx, r, plan)
	if plan.Binding != nil {
		temporary := plan.Queue.Exclusive || plan.Queue.AutoDelete || g.History.CleansUp()
		e.Does += fmt.Sprintf(", bound to %s", plan.Binding.Source) + phrase.If(plan.Binding.Key != "", " by %s", plan.Binding.Key)
		e.Risks = append(e.Risks, g.risksOfBindings(ctx, plan.Binding.Source, []broker.Binding{*plan.Binding}, temporary)...)
	}
	if !g.readOnly() {
		e.Risks = onlySeen(e.Risks)
	}
	return e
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

// isPlainTopic reports whether a SUBSCRIBE gives its client only copies, and leaves nothing behind on a STOMP server.
func isPlainTopic(r gateway.Request) bool {
	destination := r.Headers.Get("destination")
	isTopic := strings.HasPrefix(destination, "/topic/") || strings.HasPrefix(destination, "/exchange/")
	// ActiveMQ reads "/topic/a,/queue/b" and "/topic/a,queue://b" as two destinations.
	isList := strings.Contains(destination, ",") || strings.Contains(destination, "://")
	return isTopic && !isList && lastingHeader(r.Headers) == ""
}

// consuming returns what a subscription does to its queue.
func (g Guard) consuming(ctx context.Context, r gateway.Request, plan gateway.Subscription) Effect {
	name := plan.Queue.Name
	overAMQP := g.Vhost.Target.Can(target.AMQP)
	_, hasOwnQueue := stompclient.LifetimeOf(r.Headers)
	switch {
	case !overAMQP && isPlainTopic(r), !plan.Declared && (g.isPrivate(name) || name == broker.DirectReplyTo):
		return Effect{Does: "take messages from a private queue", Private: true}
	case overAMQP && plan.Declared && plan.Queue.Exclusive:
		e := g.declaring(ctx, plan.Queue)
		e.Does = "take messages from " + strings.TrimPrefix(e.Does, "declare ")
		return e
	case hasOwnQueue && !r.Headers.Has("x-queue-name"):
		return Effect{Does: "take messages from a durable subscription's queue"} // Resuming it is what it is for.
	}
	e := Effect{Does: "take messages from the shared queue " + name}
	if !g.minds(ctx) && !IsDryRun(ctx) {
		return e
	}
	q, err := g.lookAtShared(ctx, plan)
	switch {
	case broker.IsMissing(err) && plan.Declared:
		e.Does = "declare the shared queue " + name + ", and take its messages"
		e.Question = g.doubtName(ctx, name)
	case errors.Is(err, target.ErrNeedsAPI) && plan.Ack == gateway.AckAuto && !hasOwnQueue && !g.made(name):
		e.Question = fmt.Sprintf("What %s holds cannot be seen without the management API, and subscribing takes it for good. Drain it?", name)
	case err != nil:
		// The broker says what is wrong.
	case q.Type == broker.Stream:
		e.Does = "read the stream " + name
		e.Private = !plan.Declared
	default:
		e.Does += phrase.If(q.Ready.Known(), ", with %s ready", q.Ready)
		e.Risks = g.risksOfConsuming(ctx, q)
		if q.Ready.Exceeds(0) && plan.Ack == gateway.AckAuto && !hasOwnQueue {
			e.Question = fmt.Sprintf("%s holds %s, which subscribing takes for good; peek would only show them. Drain it?",
				name, render.Known(q.Ready, "message"))
		}
	}
	return e
}

// lookAtShared returns a queue that is about to be consumed from. Without the API, it asks over AMQP what matters to that.
func (g Guard) lookAtShared(ctx context.Context, plan gateway.Subscription) (broker.QueueInfo, error) {
	seen, q, err := g.Vhost.LoadQueue(ctx, plan.Queue.Name, snapshot.Counts)
	if err != nil || !seen.Partial || !q.Opaque {
		return q, err
	}
	if g.readOnly() || g.showsFigures(ctx) {
		q.Type, _ = g.Vhost.QueueType(ctx, q.Name) // It then stays unknown.
	}
	// A subscription that declares its queue is refused unless it says itself whether that is auto-delete.
	if !plan.Declared && q.Consumers.Is(0) {
		q.AutoDelete = g.Vhost.IsAutoDelete(ctx, q.Name)
	}
	return q, nil
}

func (g Guard) risksOfConsuming(ctx context.Context, q broker.QueueInfo) []Risk {
	// An auto-delete queue that has a consumer goes when the last one leaves, whoever that is.
	if !q.AutoDelete || q.Consumers.Exceeds(0) || g.Owns(q) || !g.minds(ctx) {
		return nil
	}
	would := fmt.Sprintf("in the end delete %s with what it then holds, since it is auto-delete and has no other consumer", q.Name)
	return []Risk{{Harm: Deletion, Would: would, Instead: "look into it with peek"}}
}
