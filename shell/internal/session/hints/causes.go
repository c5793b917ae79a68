package hints

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/analysis/graph"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/inbox"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/text/wording"
)

// maxCauses limits each kind of line under a failure.
const maxCauses = 3

// OtherArrivals lists the messages that no expectation has taken, on any connection, except one.
func (a Advisor) OtherArrivals(except *inbox.Message) []string {
	var others []*inbox.Message
	for _, c := range a.Hub.Conns() {
		for _, m := range c.Waiting.All() {
			if m != except {
				others = append(others, m)
			}
		}
	}
	return wording.FoldLines(others, maxCauses, func(m *inbox.Message) string { return "also arrived: " + render.Lines(m.Message)[0] })
}

// NothingCame describes the subscriptions that a message was expected on, and what became of the last send.
func (a Advisor) NothingCame(ctx context.Context, subs []*link.Sub) []string {
	var lines []string
	if len(subs) == 0 {
		lines = append(lines, "connection "+a.Conn.Name+" has no subscription")
	}
	lastSend, misrouted := a.LastSend(ctx, subs)
	for _, sub := range subs[:min(len(subs), maxCauses)] {
		lines = append(lines, stateOf(ctx, sub, misrouted))
	}
	return append(lines, lastSend...)
}

// LastSend says what became of the last message sent. It shows the route only if that is why subs got nothing.
func (a Advisor) LastSend(ctx context.Context, subs []*link.Sub) (lines []string, misrouted bool) {
	sent, conn := a.Hub.LastSend()
	if conn == nil {
		return nil, false
	}
	m, err := adapter.MessageOf(sent)
	if err != nil {
		return nil, false // It was for a broker with destinations of its own.
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	explanation, err := graph.Explain(ctx, conn.Inspect(), m, graph.MissesShown)
	if err != nil {
		return nil, false
	}
	partial := explanation.Partial
	head := "the last send was to " + adapter.Destination(m.Exchange, m.RoutingKey)
	reached := explanation.Queues
	hint := a.wrongExchange(m)
	if len(reached) == 0 && !partial || hint != nil || passesBy(ctx, m, reached, subs) {
		return slices.Concat([]string{head + ", which now routes" + amongOwn(partial) + " as:"}, render.Lines(explanation), hint), true
	}
	if m.Exchange == "" {
		reached = []string{m.RoutingKey}
	}
	for _, queue := range reached[:min(len(reached), maxCauses)] {
		if !slices.ContainsFunc(subs, func(sub *link.Sub) bool { return sub.Queue.Name == queue }) {
			lines = append(lines, head+", and reaches queue "+queue+fateIn(ctx, conn, queue))
		}
	}
	return lines, false
}

// passesBy reports whether a message misses all of subs, though it could be meant for one. A subscription that is
// bound only to other exchanges is waiting for what some service makes of the message, not for the message.
func passesBy(ctx context.Context, m *broker.Message, reached []string, subs []*link.Sub) bool {
	couldBeMeant := false
	for _, sub := range subs {
		row, _ := sub.Row(ctx) // One that cannot be seen has no bindings.
		if slices.Contains(reached, row.Queue) {
			return false
		}
		fromThere := slices.ContainsFunc(row.Bindings, func(b broker.Binding) bool { return b.Source == m.Exchange })
		couldBeMeant = couldBeMeant || fromThere || m.Exchange != "" && len(row.Bindings) == 0
	}
	return couldBeMeant
}

// fateIn ends a sentence about a queue with what its counts say of a message that was sent to it.
func fateIn(ctx context.Context, conn *link.Conn, queue string) string {
	info, err := conn.Inspect().Queue(ctx, queue)
	switch {
	case err == nil && info.Outage() != "":
		return ", which is unavailable: " + info.Outage()
	case err != nil || !info.Ready.Known() || !info.Consumers.Known() || info.Ready.Lagging():
		return ""
	case info.Consumers.Is(0):
		return ", which has no consumer"
	case info.Ready.Exceeds(0):
		return fmt.Sprintf(", where %s wait; its consumer is behind", info.Ready)
	}
	return ", where none waits; its consumer has taken it, and is slow or has sent nothing for it"
}

// amongOwn qualifies a statement about routes that was made without seeing other clients' bindings.
func amongOwn(partial bool) string { return wording.If(partial, " among this shell's own bindings") }

// Ended says why no more can come on a subscription. It returns "" for one that is active, and for nil.
func Ended(sub *link.Sub) string {
	if sub == nil || sub.Active {
		return ""
	}
	why := cmp.Or(sub.Cancelled, "it was unsubscribed, or its connection was closed")
	return fmt.Sprintf("subscription %s has ended: %s", sub.ID, why)
}

func stateOf(ctx context.Context, sub *link.Sub, withBindings bool) string {
	if !sub.Active {
		return Ended(sub)
	}
	state := fmt.Sprintf("%s is subscribed to '%s'", sub.ID, sub.Destination)
	if row, err := sub.Row(ctx); err == nil && row.Queue != "" {
		state = fmt.Sprintf("%s reads queue %s: %s ready, %d unacked", sub.ID, row.Queue, row.Ready, row.Unacked)
		for _, b := range row.Bindings[:min(len(row.Bindings), maxCauses)] {
			state += wording.If(withBindings, "; %s", render.Arrow(b))
		}
	}
	state += wording.If(sub.Muted && sub.HasUnshown(), "; it is muted, and its messages wait for unmute")
	state += wording.If(sub.Full(), "; it is blocked, because it holds %d messages that nothing has expected", sub.Unacked())
	return state + wording.If(sub.Blocked(), "; it is blocked, because its prefetch of %d is full", sub.Prefetch)
}
