package hints

import (
	"context"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/text/wording"
)

// misplacedName corrects a bind whose names both exist, but not as what their places make them.
// It returns "" for any other.
func (a Advisor) misplacedName(ctx context.Context, b broker.Binding) string {
	fromExchange := a.exists(ctx, broker.KindExchange, b.Source)
	toExchange := a.exists(ctx, broker.KindExchange, b.Destination)
	switch {
	case !fromExchange && toExchange && a.exists(ctx, broker.KindQueue, b.Source):
		return "the exchange comes first, and then the queue; write: " + bindStep(b, b.Destination, b.Source)
	case fromExchange && toExchange && b.To == broker.KindQueue:
		return b.Destination + " is an exchange, not a queue; write: " + bindStep(b, b.Source, b.Destination) + " --to-exchange"
	case fromExchange && b.To == broker.KindExchange && a.exists(ctx, broker.KindQueue, b.Destination):
		return b.Destination + " is a queue, not an exchange; write: " + bindStep(b, b.Source, b.Destination)
	}
	return ""
}

// bindStep writes the step that makes a binding between other names.
func bindStep(b broker.Binding, from, to string) string {
	return "bind " + syntax.Quote(from) + " " + syntax.Quote(to) +
		wording.If(b.Key != "", " %s", syntax.Quote(b.Key)) + wording.If(len(b.Arguments) > 0, " ARGUMENTS")
}
