package lesson

import (
	"math"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/snapshot"
)

// objectionTo says what is wrong with a prediction, without naming a queue that the message reaches.
// It speaks of one mistake, so that the second try is still the learner's own work.
func objectionTo(given []string, v *snapshot.Vhost, m *broker.Message) (string, error) {
	route, err := v.Explain(m, math.MaxInt)
	if err != nil {
		return "", err
	}
	for _, queue := range given {
		if !slices.Contains(route.Queues, queue) {
			return queue + " does not get it: " + whyNotReached(queue, v, route), nil
		}
	}
	return strings.TrimSpace("It reaches a queue that you have not named. " + ruleOverlooked(route.From, given)), nil
}

// whyNotReached gives the router's reason for the binding or the alternate that would have led to a queue.
func whyNotReached(queue string, v *snapshot.Vhost, route broker.Route) string {
	leadsThere := func(exchange string) bool {
		onward := v.Reachable(exchange)
		return slices.ContainsFunc(v.BindingsTo(broker.KindQueue, queue), func(b broker.Binding) bool { return slices.Contains(onward, b.Source) })
	}
	// The last exchange comes first, because it is there that the message came nearest.
	hops := slices.Collect(route.Hops())
	visited := func(exchange string) bool {
		return slices.ContainsFunc(hops, func(h *broker.Hop) bool { return h.Exchange == exchange })
	}
	for _, hop := range slices.Backward(hops) {
		for _, edge := range hop.Missed {
			isDirect := edge.To == broker.KindQueue && edge.Destination == queue
			if isDirect || edge.To == broker.KindExchange && !visited(edge.Destination) && leadsThere(edge.Destination) {
				return "for " + bindingText(hop, edge) + " at " + hop.Exchange + ", " + edge.Why + "."
			}
		}
		if a := hop.Alternate; a != nil && a.Why != "" && !visited(a.Destination) && leadsThere(a.Destination) {
			return "at " + hop.Exchange + ", " + a.Why + "."
		}
	}
	return "no binding leads there from " + syntax.Quote(route.From.Exchange) + "."
}

func bindingText(hop *broker.Hop, edge broker.Edge) string {
	if hop.Type == broker.Headers {
		return render.Arguments(edge.Arguments)
	}
	return syntax.Quote(edge.Key)
}

// ruleOverlooked returns the rule by which a message gets from an exchange to a queue that is not among those given, or "".
func ruleOverlooked(hop *broker.Hop, given []string) string {
	for _, edge := range hop.Matched {
		switch {
		case edge.To == broker.KindQueue && !slices.Contains(given, edge.Destination):
			return ruleOf(hop.Type, edge.Binding)
		case edge.Next != nil && ruleOverlooked(edge.Next, given) != "":
			return "An exchange that is bound to another routes the message again."
		}
	}
	if a := hop.Alternate; a != nil && a.Next != nil && ruleOverlooked(a.Next, given) != "" {
		return "What matches no binding of an exchange goes to its alternate."
	}
	return ""
}

func ruleOf(kind broker.ExchangeType, b broker.Binding) string {
	words := strings.Split(b.Key, ".")
	match, _ := b.Arguments.Text("x-match")
	switch {
	case kind == broker.Fanout:
		return "A fanout exchange follows all its bindings, whatever the key."
	case kind == broker.Headers && strings.HasPrefix(match, "any"):
		return "With x-match=any, one equal header is enough."
	case kind == broker.Headers:
		return "With x-match=all, only the headers that the binding names must be equal."
	case kind == broker.Topic && slices.Contains(words, "#"):
		return "A # stands for any number of words, or none."
	case kind == broker.Topic && slices.Contains(words, "*"):
		return "A * stands for any one word."
	}
	return "A message follows every binding that matches, not only the first."
}
