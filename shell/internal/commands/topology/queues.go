package topology

import (
	"context"
	"slices"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/advice"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/interp"
)

func queueCommands() []*interp.Entry {
	name := command.Required("NAME", command.Queue)
	return []*interp.Entry{{
		Spec: command.Spec{
			Name: "queue declare", Summary: "Make a queue, or check that it exists as described",
			Detail: "With the name '' the broker chooses one, and in later commands '' is the last queue declared. " +
				"Known arguments get their proper type; any other is a string, unless it is written name:=JSON.",
			Params: command.Params{
				name,
				arguments.Suggesting(slices.Concat(adapter.QueueHeaders, advice.UnpassedArguments)...),
			},
			Flags: command.Params{
				transientFlag,
				command.Toggle("exclusive", "keep it to this connection, and delete it when that ends"),
				command.Toggle("auto-delete", "delete it when its last consumer leaves"),
			},
			Examples: []string{"queue declare jobs x-max-length=1000", "queue declare '' --exclusive"},
		},
		Traits: interp.DeclaresQueue | interp.Changes, Run: onTopology(runQueueDeclare),
	}, {
		Spec: command.Spec{
			Name:    "queue delete",
			Summary: "Delete a queue, with its messages and bindings",
			Params:  command.Params{name},
			Flags: command.Params{
				command.Toggle("if-unused", "refuse if it has consumers"),
				command.Toggle("if-empty", "refuse if it has ready messages"),
			},
			Examples: []string{"queue declare jobs", "queue delete jobs --if-empty"},
		},
		Traits: interp.Changes, Run: onTopology(runQueueDelete),
	}, {
		Spec: command.Spec{
			Name: "queue purge", Summary: "Discard a queue's ready messages", Params: command.Params{name},
			Examples: []string{"send /queue/jobs stale", "queue purge jobs"},
		},
		Traits: interp.Changes, Run: onTopology(runQueuePurge),
	}}
}

func runQueueDeclare(ctx context.Context, call *interp.Call, t broker.Topology) error {
	q := broker.Queue{
		Name: call.Text("NAME"), Durable: !call.Has("transient"), Exclusive: call.Has("exclusive"),
		AutoDelete: call.Has("auto-delete"), Arguments: call.Table("ARGUMENTS"),
	}
	status, err := t.DeclareQueue(ctx, q)
	if err != nil {
		return err
	}
	q.Name = status.Name
	call.Conn.LastQueue = status.Name
	call.Emit(event.Change{
		Action:   declaredOrExists(status.Created),
		Kind:     broker.KindQueue,
		Name:     q.Name,
		Queue:    &q,
		Messages: status.Ready,
	})
	return nil
}

func runQueueDelete(ctx context.Context, call *interp.Call, t broker.Topology) error {
	change, err := describeDeletion(ctx, t, broker.KindQueue, call.QueueName("NAME"))
	if err != nil {
		return err
	}
	only := broker.Condition{IfUnused: call.Has("if-unused"), IfEmpty: call.Has("if-empty")}
	change.Messages, err = t.DeleteQueue(ctx, change.Name, only)
	return call.Changed(err, change)
}

func runQueuePurge(ctx context.Context, call *interp.Call, t broker.Topology) error {
	name := call.QueueName("NAME")
	count, err := t.PurgeQueue(ctx, name)
	return call.Changed(err, event.Change{Action: "purged", Kind: broker.KindQueue, Name: name, Messages: count})
}
