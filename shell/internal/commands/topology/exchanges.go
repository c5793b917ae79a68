package topology

import (
	"context"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
)

func exchangeCommands() []*interp.Entry {
	name := params.Required("NAME", params.Exchange)
	return []*interp.Entry{{
		Spec: params.Spec{
			Name: "exchange declare", Summary: "Make an exchange, or check that it exists as described",
			Detail: "TYPE is direct, fanout, topic, headers, or any other that the broker has.",
			Params: params.Params{
				name,
				params.Required("TYPE", params.ExchangeType),
				arguments.Suggesting("alternate-exchange"),
			},
			Flags: params.Params{
				transientFlag,
				params.Toggle("auto-delete", "delete it when its last binding goes"),
				params.Toggle("internal", "let only other exchanges publish to it"),
			},
			Examples: []string{
				"exchange declare unrouted fanout",
				"exchange declare orders topic alternate-exchange=unrouted",
			},
		},
		Needs: target.Topology, Unsuited: interp.Without(target.Write),
		Traits: interp.Changes, Run: onTopology(runExchangeDeclare),
	}, {
		Spec: params.Spec{
			Name: "exchange delete", Summary: "Delete an exchange and its bindings",
			Params:   params.Params{name},
			Flags:    params.Params{params.Toggle("if-unused", "refuse if bindings lead from it")},
			Examples: []string{"exchange declare orders topic", "exchange delete orders --if-unused"},
		},
		Needs: target.Topology, Unsuited: interp.Without(target.Write),
		Traits: interp.Changes, Run: onTopology(runExchangeDelete),
	}}
}

func runExchangeDeclare(ctx context.Context, call *interp.Call, t broker.Topology) error {
	e := broker.Exchange{
		Name: call.Text("NAME"), Type: broker.ExchangeType(call.Text("TYPE")), Durable: !call.Has("transient"),
		AutoDelete: call.Has("auto-delete"), Internal: call.Has("internal"), Arguments: call.Table("ARGUMENTS"),
	}
	created, err := t.DeclareExchange(ctx, e)
	change := event.Change{Action: declaredOrExists(created), Kind: broker.KindExchange, Name: e.Name, Exchange: &e}
	return call.Changed(err, change)
}

func runExchangeDelete(ctx context.Context, call *interp.Call, t broker.Topology) error {
	change, err := describeDeletion(ctx, t, broker.KindExchange, call.Text("NAME"))
	if err != nil {
		return err
	}
	err = t.DeleteExchange(ctx, change.Name, broker.Condition{IfUnused: call.Has("if-unused")})
	return call.Changed(err, change)
}
