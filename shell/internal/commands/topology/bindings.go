package topology

import (
	"context"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/guard"
	"stompsh/shell/internal/interp"
)

func bindingCommands() []*interp.Entry {
	params := command.Params{
		command.Required("EXCHANGE", command.Exchange),
		command.Required("QUEUE", command.Queue),
		command.Optional("KEY", command.Text),
		arguments.Suggesting("x-match"),
	}
	flags := command.Params{command.Toggle("to-exchange", "the second name is an exchange")}
	return []*interp.Entry{{
		Spec: command.Spec{
			Name: "bind", Summary: "Route an exchange's matching messages to a queue or exchange",
			Detail: "KEY may be left out before arguments. Quote a KEY that holds an equals sign.",
			Params: params, Flags: flags,
			Examples: []string{
				"queue declare eu",
				"bind amq.topic eu orders.eu.#",
				"bind amq.headers eu x-match=all region=eu",
			},
		},
		Harms: []guard.Harm{guard.Diversion, guard.Deletion}, Traits: interp.Changes, Run: onTopology(runBind),
	}, {
		Spec: command.Spec{
			Name: "unbind", Summary: "Remove a binding",
			Detail: "The key and the arguments must be those that it was made with.",
			Params: params, Flags: flags,
			Examples: []string{"queue declare eu", "bind amq.topic eu orders.eu.#", "unbind amq.topic eu orders.eu.#"},
		},
		Traits: interp.Changes, Run: onTopology(runUnbind),
	}}
}

func runBind(ctx context.Context, call *interp.Call, t broker.Topology) error {
	b := bindingOf(call)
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
