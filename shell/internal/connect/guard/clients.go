package guard

import (
	"context"
	"fmt"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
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
	var doomed, doubtful []string
	messages := broker.Counted(0)
	for _, q := range seen.Queues {
		waiting := q.Ready.Plus(q.Unacked)
		switch goes, known := goesWith(seen, q, names); {
		case waiting.Is(0):
		case !known:
			doubtful = append(doubtful, q.Name)
		case goes:
			doomed = append(doomed, q.Name)
			messages = messages.Plus(waiting)
		}
	}
	if len(doomed) > 0 {
		would := fmt.Sprintf("delete %s with it, and the %s there", wording.Fold(doomed, maxNamed), wording.Known(messages, "message"))
		e.Risks = append(e.Risks, Risk{Harm: Deletion, Would: would})
	}
	if len(doubtful) > 0 {
		would := fmt.Sprintf("delete %s with it, and the messages there", wording.Fold(doubtful, maxNamed))
		e.Risks = append(e.Risks, Risk{Harm: Deletion, Would: would, Unseen: "the broker does not say which connection uses it"})
	}
	return e
}

// goesWith reports whether a queue is deleted when the connection with these names ends.
func goesWith(seen *snapshot.Vhost, q broker.QueueInfo, names []string) (goes, known bool) {
	consumers := seen.ConsumersOf(q.Name)
	isOthers := func(c broker.ConsumerInfo) bool { return !slices.Contains(names, c.Connection) }
	switch {
	case !q.Exclusive && !q.AutoDelete:
		return false, true
	case q.Owner != "":
		return slices.Contains(names, q.Owner), true
	case len(consumers) > 0:
		return !slices.ContainsFunc(consumers, isOthers), true
	}
	return false, !q.Exclusive && q.Consumers.Is(0)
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
	e.Does += ", with " + wording.Count(len(seen.Queues), "queue") + wording.If(len(seen.Queues) > 0, " and %s", wording.Known(messages, "message"))
	return e.asking()
}
