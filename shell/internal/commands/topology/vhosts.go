package topology

import (
	"context"
	"slices"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/compose"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/text/wording"
)

func vhostCommands() []*interp.Entry {
	name := params.Params{params.Required("NAME", params.Text)}
	return []*interp.Entry{
		onAdmin(params.Spec{
			Name: "vhost declare", Summary: "Make a vhost, or set its default queue type",
			Detail: "vhost use enters it. On a live broker it needs the management API.", Params: name,
			Flags: params.Params{{
				Name: "default-queue-type", Kind: params.Text, Choices: []string{"classic", "quorum", "stream"},
				Help: "the type of durable, shared queues that name none",
			}},
			Examples: []string{
				"vhost declare sales --default-queue-type quorum",
				"vhost use sales",
				"queue declare orders",
				"queues",
			},
		}, runVhostDeclare),
		onAdmin(params.Spec{
			Name: "vhost delete", Summary: "Delete a vhost with all that is in it", Params: name,
			Examples: []string{"vhost declare sales", "vhost delete sales"},
		}, runVhostDelete),
		{
			Spec: params.Spec{
				Name: "vhost use", Summary: "Move this connection to another vhost", Params: name,
				Detail: "It connects again with the same login, so the connection's subscriptions end. " +
					"On the command line, use --vhost.",
				Examples: []string{"vhost declare sales", "vhost use sales", "vhosts"},
			},
			Run: runVhostUse,
		},
	}
}

func runVhostUse(ctx context.Context, call *interp.Call) error {
	if err := checkVhostExists(ctx, call, call.Text("NAME")); err != nil {
		return err
	}
	r := compose.Request(frames.Connect, nil)
	r.Headers = slices.Clone(call.Conn.Login())
	r.Headers.Set("host", call.Text("NAME"))
	return call.Conn.Connect(ctx, r)
}

// checkVhostExists keeps a slip in the name from ending the subscriptions. Where vhosts cannot be listed, the broker decides.
func checkVhostExists(ctx context.Context, call *interp.Call, name string) error {
	vhosts, err := inspect.DeclaredVhosts(ctx, call.Conn.Target)
	if err != nil {
		return nil
	}
	var names []string
	for _, v := range vhosts {
		names = append(names, v.Name)
	}
	if slices.Contains(names, name) {
		return nil
	}
	return broker.Refuse(broker.NotFound, "no vhost '%s' that this user can see%s", name, wording.DidYouMean(name, names))
}

func runVhostDeclare(ctx context.Context, call *interp.Call, admin broker.Admin) error {
	v := broker.Vhost{Name: call.Text("NAME"), DefaultQueueType: broker.QueueType(call.Text("default-queue-type"))}
	created, err := admin.DeclareVhost(ctx, v)
	return call.Changed(err, event.Change{
		Action: declaredOrExists(created), Kind: "vhost", Name: v.Name,
		Reason: wording.If(v.DefaultQueueType != "", "its default queue type is now %s", v.DefaultQueueType),
	})
}

func runVhostDelete(ctx context.Context, call *interp.Call, admin broker.Admin) error {
	name := call.Text("NAME")
	err := admin.DeleteVhost(ctx, name)
	return call.Changed(err, event.Change{Action: "deleted", Kind: "vhost", Name: name})
}
