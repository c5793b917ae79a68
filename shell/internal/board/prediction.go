package board

import (
	"context"
	"fmt"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/analysis/graph"
	"stompsh/shell/internal/board/class"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/secret"
	"stompsh/shell/internal/text/wording"
)

// This file puts a prediction to the board's class, and plays its message.

// maxWays limits the bindings of a question, which every student's terminal must show.
const maxWays = 40

// AskClass puts to the class the question of which queues a message would reach. It refuses one that has no certain answer.
func (b *Board) AskClass(ctx context.Context, vhost string, m *broker.Message) error {
	v, route, err := b.routeIn(ctx, vhost, m)
	if err != nil {
		return err
	}
	if len(route.Unknown) > 0 {
		return fmt.Errorf("nobody can tell where the exchange %s will send it", route.Unknown[0])
	}
	q := class.Question{Vhost: vhost, Message: m, Text: questionAbout(m)}
	q.Bindings, q.Queues = waysFrom(v, m.Exchange)
	switch {
	case len(q.Queues) == 0:
		return fmt.Errorf("%s leads to no queue, so there is nothing to predict; bind one first", exchangeName(m.Exchange))
	case len(q.Bindings) > maxWays:
		return fmt.Errorf("%s leads on by %d bindings, and a question can show %d", exchangeName(m.Exchange), len(q.Bindings), maxWays)
	}
	b.Class.Ask(q)
	b.Unlight()
	return nil
}

// AdvanceClass moves the class's prediction on by one stage. If that sends its message, it returns the route, and otherwise nil.
func (b *Board) AdvanceClass(ctx context.Context, from class.Step) (played *event.Explanation, _ error) {
	err := b.Class.Advance(from, func(q class.Question) (class.Sent, error) {
		v, route, err := b.routeIn(ctx, q.Vhost, q.Message)
		if err != nil {
			return class.Sent{}, err
		}
		m := *q.Message
		m.Body = []byte("prediction")
		teacher := &visit{Board: b}
		if _, err := teacher.publish(ctx, q.Vhost, &m); err != nil {
			return class.Sent{}, err
		}
		b.Light(q.Vhost, route, "It reaches: "+class.AnswerOf(route.Queues))
		played = &event.Explanation{Key: m.RoutingKey, Route: route, Shown: maxWays}
		bindings, _ := waysFrom(v, m.Exchange)
		return class.Sent{Reached: route.Queues, Bindings: bindings}, nil
	})
	if err == nil && from.Stage == event.Played {
		b.Unlight()
	}
	return played, err
}

// Shows reports whether a target is the board's broker.
func (b *Board) Shows(t *target.Target) bool { return t.Engine == b.target.Load().Engine }

func (b *Board) routeIn(ctx context.Context, vhost string, m *broker.Message) (*snapshot.Vhost, broker.Route, error) {
	v, err := inspect.Vhost{Name: vhost, Target: b.target.Load()}.Load(ctx, graph.Parts)
	if err != nil {
		return nil, broker.Route{}, err
	}
	route, err := v.Explain(m, graph.MissesShown)
	return v, route, err
}

func exchangeName(name string) string {
	if name == "" {
		return "the default exchange"
	}
	return syntax.Quote(name)
}

func questionAbout(m *broker.Message) string {
	headers := wording.If(len(m.Headers) > 0, " and headers %s", render.Arguments(secret.Without(nil, m.Headers)))
	return fmt.Sprintf("A message goes to %s with key %s%s. Which queues get it?", exchangeName(m.Exchange), syntax.Quote(m.RoutingKey), headers)
}

// waysFrom describes every binding that can be reached from an exchange, and returns the queues at their ends.
// It does not look at the message, so it gives nothing of the answer away.
func waysFrom(v *snapshot.Vhost, start string) (ways, queues []string) {
	if start == "" {
		queues = slices.Sorted(slices.Values(v.Names(broker.KindQueue)))
		for _, name := range queues {
			ways = append(ways, "the default exchange → queue "+syntax.Quote(name))
		}
		return ways, queues
	}
	exchanges := []string{start}
	visitLater := func(name string) {
		if !slices.Contains(exchanges, name) {
			exchanges = append(exchanges, name)
		}
	}
	for i := 0; i < len(exchanges); i++ {
		from := fmt.Sprintf("%s (%s) →", syntax.Quote(exchanges[i]), v.TypeOf(exchanges[i]))
		for _, binding := range v.BindingsFrom(exchanges[i]) {
			label := linkOf(binding).Label
			ways = append(ways, fmt.Sprintf("%s %s %s%s", from, binding.To, syntax.Quote(binding.Destination), wording.If(label != "", ": %s", label)))
			if binding.To == broker.KindQueue {
				queues = append(queues, binding.Destination)
			} else {
				visitLater(binding.Destination)
			}
		}
		if alternate, has := v.AlternateOf(exchanges[i]); has {
			ways = append(ways, from+" alternate exchange "+syntax.Quote(alternate))
			visitLater(alternate)
		}
	}
	return ways, slices.Compact(slices.Sorted(slices.Values(queues)))
}
