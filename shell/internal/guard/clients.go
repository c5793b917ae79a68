package guard

import (
	"context"
	"fmt"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/phrase"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/snapshot"
)

// This file has the effects of ending other clients' connections, and of deleting a vhost.

// closingConnection returns the effect of closing the connection at an address. Its words ask to requeue what the
// connection holds, but not to discard what waits in the queues that go with it.
func (g Guard) closingConnection(ctx context.Context, peer string) Effect {
	e := Effect{Does: fmt.Sprintf("close the connection %s, and requeue what it holds", snapshot.ClientName(peer))}.asking()
	if !g.weighs(ctx) {
		return e
	}
	seen, err := g.Vhost.Load(ctx, snapshot.Queues|snapshot.Counts|snapshot.Consumers|snapshot.Connections)
	if err != nil {
		e.Risks = []Risk{Unseen(Deletion, "delete its temporary queues with their messages", err)}
		return e
	}
	names := []string{peer}
	for _, c := range seen.Connections {
		if c.Peer == peer {
			names = append(names, c.Name)
		}
	}
	var doomed []string
	messages := 0
	for _, q := range seen.Queues {
		if waiting := q.Ready.Or(0) + q.Unacked.Or(0); waiting > 0 && goesWith(seen, q, names) {
			doomed = append(doomed, q.Name)
			messages += waiting
		}
	}
	if len(doomed) > 0 {
		would := fmt.Sprintf("delete %s with it, and the %s there", render.Fold(doomed, maxNamed), render.Count(messages, "message"))
		e.Risks = []Risk{{Harm: Deletion, Would: would}}
	}
	return e
}

// goesWith reports whether a queue is deleted when the connection with these names ends.
func goesWith(seen *snapshot.Vhost, q broker.QueueInfo, names []string) bool {
	consumers := seen.ConsumersOf(q.Name)
	isOthers := func(c broker.ConsumerInfo) bool { return !slices.Contains(names, c.Connection) }
	isSoleConsumer := len(consumers) > 0 && !slices.ContainsFunc(consumers, isOthers)
	return (q.Exclusive || q.AutoDelete) && isSoleConsumer || q.Exclusive && slices.Contains(names, q.Owner)
}

func (g Guard) deletingVhost(ctx context.Context, name string) Effect {
	e := Effect{Does: "delete the vhost " + name}
	if !g.showsFigures(ctx) {
		return e
	}
	look := g.Vhost.Whole()
	look.Name = name
	seen, err := look.Load(ctx, snapshot.Queues|snapshot.Counts)
	if err != nil {
		e.Does += ", with all its queues and messages"
		return e.asking()
	}
	messages := broker.Counted(0)
	for _, q := range seen.Queues {
		messages = messages.Plus(q.Ready).Plus(q.Unacked)
	}
	e.Does += ", with " + render.Count(len(seen.Queues), "queue") + phrase.If(len(seen.Queues) > 0, " and %s", render.Known(messages, "message"))
	return e.asking()
}
