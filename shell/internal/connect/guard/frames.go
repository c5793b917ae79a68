package guard

import (
	"context"
	"fmt"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/text/wording"
)

// This file has the effects of frames. A frame is judged as a whole and in the same way on every transport,
// since over STOMP it is the broker that does the declaring and the binding.

// Send checks a run of SENDs by its first. An ordinary publish harms nobody: a queue's overflow rule is its owner's choice.
func (g Guard) Send(ctx context.Context, r adapter.Request) error {
	if !g.readOnly() && !g.showsFigures(ctx) {
		return nil
	}
	return g.pass(ctx, func() (Effect, error) {
		e := Effect{Does: "publish" + wording.If(r.Headers.Has("destination"), " to %s", r.Headers.Get("destination"))}
		// A SEND to an exchange declares nothing, though a SUBSCRIBE to it would.
		if plan, err := adapter.Plan(r); err == nil && plan.Declared && plan.Binding == nil {
			e.Question = g.doubtName(ctx, plan.Queue.Name)
		}
		return e, nil
	})
}

// Subscribing is a SUBSCRIBE, and what the shell will do with its messages.
type Subscribing struct {
	adapter.Request
	Dialect dialect.Dialect
	// GivesBack says which messages return to the queue.
	GivesBack Share
	// Filters is true if it takes for good the messages that a filter chooses, and Counted if its words say how many it takes.
	Filters, Counted bool
	// AskType, if it is set, finds a queue's type where neither AMQP nor the API tells. A missing queue is an error.
	AskType func(ctx context.Context, queue string) (broker.QueueType, error)
	// AskAutoDelete finds out in the same way whether a queue is auto-delete. It is set if AskType is.
	AskAutoDelete func(ctx context.Context, queue string) bool
	// AskArguments adds what the broker itself tells of a quorum queue's arguments. It is needed for a shared queue.
	AskArguments func(ctx context.Context, source *Source)
}

// Share is a part of a subscription's messages.
type Share int

// The shares.
const (
	None Share = iota
	// Chosen are those that the user does not acknowledge by hand.
	Chosen
	// Some are those for which the shell finds no use, which may be all.
	Some
)

// Subscribe checks a SUBSCRIBE, and returns what it has seen of the queue.
func (g Guard) Subscribe(ctx context.Context, s Subscribing) (Source, error) {
	if !g.minds(ctx) && !IsDryRun(ctx) {
		return Source{Copies: true, Unjudged: true}, nil
	}
	e, source := g.subscribing(ctx, s)
	if source.unavailable != nil {
		return source, source.unavailable // The broker would not answer for half a minute.
	}
	return source, g.pass(ctx, func() (Effect, error) { return e, nil })
}

// Mute checks that a subscription may begin to hold its messages, which go back if it ends before it has shown them.
func (g Guard) Mute(ctx context.Context, id string, source Source) error {
	return g.pass(ctx, func() (Effect, error) {
		risks := g.risksOfGivingBack(Some, source, broker.QueueInfo{})
		return Effect{Does: "mute the subscription " + id, Risks: risks, Private: risks == nil}, nil
	})
}

// Unsubscribe checks an UNSUBSCRIBE. What the end of a subscription does to its queue was judged at its start.
func (g Guard) Unsubscribe(ctx context.Context, r adapter.Request) error {
	return g.pass(ctx, func() (Effect, error) {
		if header := lastingHeader(r.Headers); header != "" && !g.Vhost.Target.Can(target.AMQP) || r.Headers.Get("durable") == "true" {
			return Effect{Does: "end the subscription " + r.Headers.Get("id") + ", and delete its lasting queue"}, nil
		}
		return Effect{Does: "end the subscription " + r.Headers.Get("id"), Private: true}, nil
	})
}

// Settling is an ACK or a NACK, of messages that a subscription was allowed to take.
type Settling struct {
	adapter.Request
	Dialect dialect.Dialect
	Source  Source
	// Count is how many messages the step names.
	Count int
	// Last counts the messages that it covers and that are on their last delivery.
	Last int
	// Others counts the messages of other subscriptions that the server would settle with them.
	Others int
}

// wording returns the noun and the pronoun for its messages.
func (s Settling) wording() (messages, them string) {
	if s.Count > 1 {
		return wording.Count(s.Count, "message"), "them"
	}
	return "the message", "it"
}

// Settle checks an ACK or a NACK.
func (g Guard) Settle(ctx context.Context, s Settling) error {
	return g.pass(ctx, func() (Effect, error) {
		messages, them := s.wording()
		e := Effect{Does: "acknowledge " + messages, Private: true}
		switch {
		case s.Command == frames.Ack:
		case strings.EqualFold(s.Headers.Get("requeue"), "false"):
			e.Does = "discard " + messages + ", or dead-letter " + them
			e.Private = false // A policy can give even a private queue a dead-letter exchange.
		default:
			e.Does = "send a NACK to give " + messages + " back"
			e.Risks = risksOfNack(s)
		}
		if s.Others > 0 {
			would := fmt.Sprintf("settle %s of other subscriptions too, since %s does not tell them apart under ack:client",
				wording.Count(s.Others, "message"), s.Dialect.Title)
			e.Risks = append(e.Risks, Risk{Harm: Drops, Would: would, Instead: "subscribe with --ack client-individual"})
		}
		return e, nil
	})
}

func risksOfNack(s Settling) []Risk {
	_, them := s.wording()
	risk := Risk{Harm: Drops, Instead: fmt.Sprintf("disconnect to give %s back, use --no-requeue to be rid of %[1]s", them)}
	switch {
	case s.Source.Copies || s.Source.Made || s.Dialect.Nack == dialect.Ignores:
		return nil
	case s.Dialect.Nack == dialect.Unspecified:
		risk.Would = "lose " + them
		risk.Unseen = "STOMP leaves it to the server what a NACK does"
	case s.Dialect.Nack != dialect.Requeues:
		risk.Would = fmt.Sprintf("take %s from the queue instead, since %s gives nothing back on NACK", them, s.Dialect.Title)
	case s.Last > 0 && (!s.Source.nackIsFree || s.Modification != nil && s.Modification.Failed):
		risk.Would = fmt.Sprintf("have %s discard or dead-letter %s at its delivery limit", s.Source.Queue, wording.Count(s.Last, "message"))
		risk.Instead = "unsubscribe, which publishes it to the queue again"
	default:
		return nil
	}
	return []Risk{risk}
}
