package shell

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"stompsh/frames"
	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/command"
)

// tapLength bounds a tap's queue, so that a slow terminal cannot fill a production broker.
const tapLength = "100000"

func tapCommand() *entry {
	return &entry{
		Spec: command.Spec{
			Name: "tap", Summary: "Get a copy of what passes through an exchange",
			Detail: "It binds a private queue, so nobody loses a message. Without KEY it takes everything; " +
				"on a direct exchange, that is the keys that are bound now. unsubscribe ends it.",
			Params:   params{required("EXCHANGE", command.Exchange), optional("KEY", command.Text)},
			Flags:    append(params{flag("id", command.Text, "name the subscription")}, followFlags...),
			Examples: []string{"tap amq.topic", "send /topic/orders.created hello"},
		},
		run: runTap, follows: true,
	}
}

func runTap(ctx context.Context, in *invocation) error {
	exchange := in.Text("EXCHANGE")
	if exchange == "" {
		return usage("the default exchange takes no bindings, so it cannot be tapped; peek looks into a queue")
	}
	if in.conn.DiesWithBinding(ctx, exchange) {
		if err := in.conn.Guard("in the end delete the auto-delete exchange %s", exchange); err != nil {
			return err
		}
		in.note("%s is auto-delete and has no other binding, so it will be deleted when the tap ends", exchange)
	}
	keys, err := in.tapKeys(ctx, exchange)
	if err != nil {
		return err
	}
	r := newRequest(frames.Subscribe, []command.Value{
		{Name: "destination", Text: gateway.Destination(exchange, keys[0])}, {Name: "x-max-length", Text: tapLength},
	})
	r.Headers.Set("id", cmp.Or(in.Text("id"), in.conn.FreeID("tap")))
	sub, err := in.subscribe(ctx, r)
	if err != nil {
		return err
	}
	sub.Tap = true
	if err := sub.BindAlso(ctx, exchange, keys[1:]); err != nil {
		return err
	}
	return in.follow(ctx, sub)
}

// tapKeys returns the keys to bind by, and first warns of what the tap would change.
func (in *invocation) tapKeys(ctx context.Context, exchange string) ([]string, error) {
	keys := []string{"#"}
	if in.Has("KEY") {
		keys[0] = in.Text("KEY")
	}
	const mandatory = "mandatory publishes that only the tap matches stop being returned"
	admin, err := in.conn.Admin()
	if err != nil {
		in.note("without --api the exchange's settings are unknown. If it has an alternate exchange, that stops getting what the tap matches; " + mandatory)
		if exchange == "amq.direct" && !in.Has("KEY") {
			return nil, usage("a direct exchange has no wildcard; give a KEY, or --api to tap every bound key")
		}
		return keys, nil
	}
	route, err := gateway.Explain(ctx, admin, &broker.Message{Exchange: exchange}, math.MaxInt)
	if broker.CodeOf(err) == broker.AccessRefused {
		return keys, nil // an internal exchange can be tapped, though not published to
	} else if err != nil {
		return nil, err
	}
	hop := route.From
	if hop.Alternate != nil {
		in.note("%s has the alternate exchange %s, which stops getting whatever the tap matches for as long as it lasts; "+mandatory, exchange, hop.Alternate.Destination)
	}
	switch {
	case hop.Type == "x-consistent-hash" || hop.Type == "x-modulus-hash" || hop.Type == "x-random" || hop.Type == "x-local-random":
		return nil, fmt.Errorf("an exchange of type %s gives each message to one queue, so a tap would steal; use peek", hop.Type)
	case hop.Type != broker.Direct || in.Has("KEY"):
		return keys, nil
	}
	keys = nil
	for _, edge := range slices.Concat(hop.Matched, hop.Missed) {
		keys = append(keys, edge.Key)
	}
	if keys = slices.Compact(slices.Sorted(slices.Values(keys))); len(keys) == 0 {
		return nil, usage("a direct exchange has no wildcard, and %s has no binding to copy; give a KEY", exchange)
	}
	return keys, nil
}
