package topology

import (
	"context"
	"slices"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/hints"
	"stompsh/shell/internal/session/interp"
)

func queueCommands() []*interp.Entry {
	name := params.Required("NAME", params.Queue)
	return []*interp.Entry{{
		Spec: params.Spec{
			Name: "queue declare", Summary: "Make a queue, or check that it exists as described",
			Detail: "With the name '' the broker chooses one, and in later commands '' is the last queue declared. " +
				"Known arguments get their proper type; any other is a string, unless it is written name:=JSON.",
			Params: params.Params{
				name,
				arguments.Suggesting(slices.Concat(adapter.QueueHeaders, hints.UnpassedArguments)...),
			},
			Flags: params.Params{
				transientFlag,
				params.Toggle("exclusive", "keep it to this connection, and delete it when that ends"),
				params.Toggle("auto-delete", "delete it when its last consumer leaves"),
			},
			Examples: []string{"queue declare jobs x-max-length=1000", "queue declare '' --exclusive"},
		},
		Needs:  target.Topology,
		Traits: interp.DeclaresQueue | interp.Changes, Run: onTopology(runQueueDeclare),
	}, {
		Spec: params.Spec{
			Name:    "queue delete",
			Summary: "Delete a queue, with its messages and bindings",
			Params:  params.Params{name},
			Flags: params.Params{
				params.Toggle("if-unused", "refuse if it has consumers"),
				params.Toggle("if-empty", "refuse if it has ready messages"),
			},
			Examples: []string{"queue declare jobs", "queue delete jobs --if-empty"},
		},
		Needs:  target.Topology,
		Traits: interp.Changes, Run: evenIfBlocked(onTopology(runQueueDelete)),
	}, {
		Spec: params.Spec{
			Name: "queue purge", Summary: "Discard a queue's ready messages", Params: params.Params{name},
			Examples: []string{"send /queue/jobs stale", "queue purge jobs"},
		},
		Needs:  target.Topology,
		Traits: interp.Changes, Run: evenIfBlocked(onTopology(runQueuePurge)),
	}}
}

// evenIfBlocked lets a handler that discards messages run on a connection that an alarm has blocked.
func evenIfBlocked(run interp.Handler) interp.Handler {
	return func(ctx context.Context, call *interp.Call) error {
		return call.Conn.Relieve(ctx, func() error { return run(ctx, call) })
	}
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
