package topology

import (
	"context"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
)

func bindingCommands() []*interp.Entry {
	parameters := params.Params{
		params.Required("EXCHANGE", params.Exchange),
		params.Required("QUEUE", params.Queue),
		params.Optional("KEY", params.Text),
		arguments.Suggesting("x-match"),
	}
	flags := params.Params{
		params.Toggle("to-exchange", "the second name is an exchange"),
		params.HeaderFlag("a header for a headers exchange to match, as name=value is"),
	}
	return []*interp.Entry{{
		Spec: params.Spec{
			Name: "bind", Summary: "Route an exchange's matching messages to a queue or exchange",
			Detail: "KEY may be left out before arguments. Quote a KEY that holds an equals sign.",
			Params: parameters, Flags: flags,
			Examples: []string{
				"queue declare eu",
				"bind amq.topic eu orders.eu.#",
				"bind amq.headers eu x-match=all region=eu",
			},
		},
		Needs: target.Topology,
		Harms: []guard.Harm{guard.Diversion, guard.Deletion}, Traits: interp.Changes, Run: onTopology(runBind),
	}, {
		Spec: params.Spec{
			Name: "unbind", Summary: "Remove a binding",
			Detail: "The key and the arguments must be those that it was made with.",
			Params: parameters, Flags: flags,
			Examples: []string{"queue declare eu", "bind amq.topic eu orders.eu.#", "unbind amq.topic eu orders.eu.#"},
		},
		Needs:  target.Topology,
		Traits: interp.Changes, Run: onTopology(runUnbind),
	}}
}

func runBind(ctx context.Context, call *interp.Call, t broker.Topology) error {
	b := bindingOf(call)
	call.Binding = &b
	err := t.Bind(ctx, b)
	return call.Changed(err, event.Change{Action: "bound", Kind: b.To, Name: b.Destination, Binding: &b})
}

func bindingOf(call *interp.Call) broker.Binding {
	b := broker.Binding{
		Source:      call.Text("EXCHANGE"),
		Destination: call.QueueName("QUEUE"),
		To:          broker.KindQueue,
		Key:         call.Text("KEY"),
		Arguments:   call.Table("ARGUMENTS"),
	}
	for _, header := range call.Values("header") {
		value := header.Typed
		if value == nil {
			value = broker.String(header.Text)
		}
		b.Arguments = b.Arguments.With(header.Name, value)
	}
	if call.Has("to-exchange") {
		b.Destination = call.Text("QUEUE")
		b.To = broker.KindExchange
	}
	return b
}

func runUnbind(ctx context.Context, call *interp.Call, t broker.Topology) error {
	b := bindingOf(call)
	there, known := call.Conn.Inspect().HasBinding(ctx, b)
	if err := t.Unbind(ctx, b); err != nil {
		return err
	}
	if known && !there {
		call.Note("there was no such binding, so nothing changed; the key and the arguments must match exactly")
		return nil
	}
	call.Emit(event.Change{Action: "unbound", Kind: b.To, Name: b.Destination, Binding: &b})
	return nil
}
