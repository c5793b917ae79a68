package shell

import (
	"context"
	"fmt"
	"slices"

	"stompsh/gateway"
	"stompsh/shell/internal/link"
	"stompsh/shell/internal/render"
)

// maxCauses limits each kind of line under a failure.
const maxCauses = 3

// likelyCauses says what else arrived and, if the message is missing, what state its subscriptions are in.
func (in *invocation) likelyCauses(ctx context.Context, s scope, missing bool) (lines []string) {
	var others []*link.Message
	for _, c := range in.hub.Conns() {
		for _, m := range c.Waiting.All() {
			if m != s.waiting.Oldest() && !in.impatient { // in a lesson, nobody expects most of what arrives
				others = append(others, m)
			}
		}
	}
	for _, m := range others[:min(len(others), maxCauses)] {
		lines = append(lines, "also arrived: "+render.Lines(m.Message)[0])
	}
	if len(others) > maxCauses {
		lines = append(lines, fmt.Sprintf("and %d more", len(others)-maxCauses))
	}
	if !missing {
		return lines
	}
	subs := s.subs()
	if len(subs) == 0 {
		lines = append(lines, "connection "+s.conn.Name+" has no subscription")
	}
	for _, sub := range subs[:min(len(subs), maxCauses)] {
		lines = append(lines, stateOf(ctx, sub))
	}
	return append(lines, in.lastSendExplained(ctx)...)
}

// lastSendExplained says where a message like the last one sent would go now.
func (in *invocation) lastSendExplained(ctx context.Context) []string {
	conn := in.hub.LastSender
	if conn == nil {
		return nil
	}
	m, err := gateway.MessageOf(in.hub.LastSend)
	if err != nil {
		return nil // it was for a broker with destinations of its own
	}
	ctx, cancel := context.WithTimeout(ctx, adviceTimeout)
	defer cancel()
	from, among := conn.BestEffort()
	e, err := explanationOf(ctx, conn, from, m, missesShown)
	if err != nil {
		return nil // this is only advice
	}
	head := fmt.Sprintf("the last send was to %s, which now routes%s as:", gateway.Destination(m.Exchange, m.RoutingKey), among)
	return slices.Concat([]string{head}, render.Lines(e), in.wrongExchange(m))
}

func stateOf(ctx context.Context, sub *link.Sub) string {
	if !sub.Active {
		return ended(sub)
	}
	state := fmt.Sprintf("%s is subscribed to '%s'", sub.ID, sub.Destination)
	if row, err := subscriptionRow(ctx, sub); err == nil && row.Queue != "" {
		state = fmt.Sprintf("%s reads queue %s: %s ready, %d unacked", sub.ID, row.Queue, row.Ready, row.Unacked)
		for _, b := range row.Bindings[:min(len(row.Bindings), maxCauses)] {
			state += "; " + render.Arrow(b)
		}
	}
	return state + unless(!sub.Blocked(), "; it is blocked, because its prefetch of %d is full", sub.Prefetch)
}
