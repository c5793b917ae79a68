package topology

import (
	"context"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
)

func queueStateCommands() []*interp.Entry {
	const where = "It works on the embedded engine, and on LavinMQ through its management API."
	closing := queueStateCommand(broker.Close, "closed", "Close a queue, as a storage fault does in LavinMQ",
		"Its consumers are cancelled and publishes to it are nacked. Embedded only.")
	closing.Needs |= target.Control
	return []*interp.Entry{
		queueStateCommand(broker.Pause, "paused", "Stop a queue's deliveries, but not its publishes", where),
		queueStateCommand(broker.Resume, "resumed", "Let a paused queue deliver again", where, "queue pause jobs"),
		closing,
		queueStateCommand(broker.Restart, "restarted", "Start a closed queue again", where, "queue close jobs"),
	}
}

// queueStateCommand returns the command for one action. done is its past tense, and before holds the steps
// that its example needs.
func queueStateCommand(action broker.QueueAction, done, summary, detail string, before ...string) *interp.Entry {
	name := "queue " + string(action)
	spec := params.Spec{
		Name: name, Summary: summary, Detail: detail, Params: params.Params{params.Required("NAME", params.Queue)},
		Examples: slices.Concat([]string{"queue declare jobs"}, before, []string{name + " jobs"}),
	}
	return onAdmin(spec, func(ctx context.Context, call *interp.Call, admin broker.Admin) error {
		queue := call.QueueName("NAME")
		err := admin.ChangeQueue(ctx, queue, action)
		return call.Changed(err, event.Change{Action: done, Kind: broker.KindQueue, Name: queue})
	})
}
