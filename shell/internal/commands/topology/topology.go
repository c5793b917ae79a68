// Package topology holds the commands that change exchanges, queues, bindings, policies and vhosts.
package topology

import (
	"context"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/commands/look"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
)

// Commands returns the package's entries, in the order of help.
func Commands() []*interp.Entry {
	return slices.Concat(
		exchangeCommands(), queueCommands(), []*interp.Entry{look.QueueShow()}, queueStateCommands(),
		bindingCommands(), policyCommands(), vhostCommands(), userCommands(), definitionCommands(),
		[]*interp.Entry{closeCommand(), alarmCommand()},
	)
}

var (
	arguments     = params.Remaining("ARGUMENTS", params.Argument)
	transientFlag = params.Toggle("transient", "do not outlive a broker restart")
)

// onTopology returns a handler that passes the connection's topology to run.
func onTopology(run func(context.Context, *interp.Call, broker.Topology) error) interp.Handler {
	return func(ctx context.Context, call *interp.Call) error {
		topology, err := call.Conn.Topology(ctx)
		if err != nil {
			return err
		}
		return run(ctx, call, topology)
	}
}

func declaredOrExists(created bool) string {
	if created {
		return "declared"
	}
	return "exists"
}

// describeDeletion returns the change to report for a delete that is about to be made.
// It looks first, because brokers do not say when there was nothing to delete.
func describeDeletion(ctx context.Context, t broker.Topology, kind broker.Kind, name string) (event.Change, error) {
	change := event.Change{Action: "deleted", Kind: kind, Name: name}
	exists, err := t.Exists(ctx, kind, name)
	if !exists {
		change.Action = "missing"
	}
	return change, err
}

// onAdmin returns the entry of a command that changes something through the engine or the management API.
func onAdmin(spec params.Spec, run func(context.Context, *interp.Call, broker.Admin) error, harms ...guard.Harm) *interp.Entry {
	return &interp.Entry{
		Spec:   spec,
		Needs:  target.Admin,
		Writes: "run " + spec.Name,
		Harms:  harms,
		Traits: interp.Changes,
		Run: func(ctx context.Context, call *interp.Call) error {
			admin, err := call.Conn.Admin(ctx)
			if err != nil {
				return err
			}
			return run(ctx, call, admin)
		},
	}
}
