package shell

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/render"
)

// onAdmin is a handler that changes something through the engine or the management API.
func onAdmin(run func(context.Context, *invocation, broker.Admin) error) func(context.Context, *invocation) error {
	return func(ctx context.Context, in *invocation) error {
		admin, err := in.conn.Admin()
		if err = cmp.Or(in.conn.Guard("run %s", in.step.entry.Name), err); err != nil {
			return err
		}
		return run(ctx, in, admin)
	}
}

// engine returns the connection's engine, or refuses the step.
func (in *invocation) engine() (*gateway.Engine, error) {
	if in.conn.Target.Engine == nil {
		return nil, fmt.Errorf("%s works only on the embedded engine, and %s is a live broker", in.step.entry.Name, in.conn.Target.Label)
	}
	return in.conn.Target.Engine, nil
}

func queueStateCommands() []*entry {
	const where = "It works on the embedded engine, and on LavinMQ with --api."
	change := func(action broker.QueueAction, done, summary, detail string, before ...string) *entry {
		name := "queue " + string(action)
		return &entry{
			Spec: command.Spec{
				Name: name, Summary: summary, Detail: detail, Params: params{required("NAME", command.Queue)},
				Examples: slices.Concat([]string{"queue declare jobs"}, before, []string{name + " jobs"}),
			},
			run: onAdmin(func(ctx context.Context, in *invocation, admin broker.Admin) error {
				if _, err := in.engine(); err != nil && action == broker.Close {
					return err
				}
				queue := in.queueName("NAME")
				return in.changed(admin.ChangeQueue(ctx, queue, action), event.Change{Action: done, Kind: broker.KindQueue, Name: queue})
			}),
		}
	}
	return []*entry{
		change(broker.Pause, "paused", "Stop a queue's deliveries, but not its publishes", where),
		change(broker.Resume, "resumed", "Let a paused queue deliver again", where, "queue pause jobs"),
		change(broker.Close, "closed", "Close a queue, as a storage fault does in LavinMQ", "Its consumers are cancelled and publishes to it are nacked. Embedded only."),
		change(broker.Restart, "restarted", "Start a closed queue again", where, "queue close jobs"),
	}
}

func policyCommands() []*entry {
	name, operator := required("NAME", command.Text), toggle("operator", "an operator policy, which limits what users' policies and arguments can do")
	return []*entry{{
		Spec: command.Spec{
			Name: "policy set", Summary: "Apply settings to all queues or exchanges whose names match",
			Detail: "PATTERN is a regular expression, and the keys have no x-. Of the policies that match, only the one with the highest priority applies. " +
				"On a live broker it needs --api.",
			Params: params{name, required("PATTERN", command.Text), {Name: "DEFINITION", Kind: command.Argument, Repeated: true}},
			Flags: params{flag("priority", command.Integer, "0 unless given"), operator, {
				Name: "apply-to", Kind: command.Text, Help: "all unless given", Choices: []string{"all", "exchanges", "queues", "classic_queues", "quorum_queues", "streams"},
			}},
			Examples: []string{"queue declare jobs x-max-length=100", "policy set short ^jobs max-length=10", "queue show jobs"},
		},
		run: onAdmin(func(ctx context.Context, in *invocation, admin broker.Admin) error {
			p := broker.Policy{
				Name: in.Text("NAME"), Pattern: in.Text("PATTERN"), ApplyTo: in.Text("apply-to"),
				Definition: in.Table("DEFINITION"), Priority: in.Int("priority", 0), Operator: in.Has("operator"),
			}
			return in.changed(admin.SetPolicy(ctx, p), event.Change{Action: "set", Kind: policyKind(p.Operator), Name: p.Name})
		}),
	}, {
		Spec: command.Spec{
			Name: "policy delete", Summary: "Delete a policy", Params: params{name}, Flags: params{operator},
			Examples: []string{"policy set short ^jobs max-length=10", "policy delete short"},
		},
		run: onAdmin(func(ctx context.Context, in *invocation, admin broker.Admin) error {
			name, operator := in.Text("NAME"), in.Has("operator")
			return in.changed(admin.DeletePolicy(ctx, name, operator), event.Change{Action: "deleted", Kind: policyKind(operator), Name: name})
		}),
	}}
}

func policyKind(operator bool) broker.Kind {
	if operator {
		return "operator policy"
	}
	return "policy"
}

func vhostCommands() []*entry {
	name := required("NAME", command.Text)
	return []*entry{{
		Spec: command.Spec{
			Name: "vhost declare", Summary: "Make a vhost, or set its default queue type",
			Detail: "CONNECT host:NAME enters it. On a live broker it needs --api.", Params: params{name},
			Flags: params{{
				Name: "default-queue-type", Kind: command.Text, Choices: []string{"classic", "quorum", "stream"},
				Help: "the type of durable, shared queues that name none",
			}},
			Examples: []string{"vhost declare sales --default-queue-type quorum", "CONNECT host:sales", "queue declare orders", "queues"},
		},
		run: onAdmin(func(ctx context.Context, in *invocation, admin broker.Admin) error {
			v := broker.Vhost{Name: in.Text("NAME"), DefaultQueueType: broker.QueueType(in.Text("default-queue-type"))}
			created, err := admin.DeclareVhost(ctx, v)
			return in.changed(err, event.Change{
				Action: declaredOrExists(created), Kind: "vhost", Name: v.Name,
				Reason: unless(v.DefaultQueueType == "", "its default queue type is now %s", v.DefaultQueueType),
			})
		}),
	}, {
		Spec: command.Spec{
			Name: "vhost delete", Summary: "Delete a vhost with all that is in it", Params: params{name},
			Examples: []string{"vhost declare sales", "vhost delete sales"},
		},
		run: onAdmin(func(ctx context.Context, in *invocation, admin broker.Admin) error {
			name := in.Text("NAME")
			if err := in.confirm(ctx, "Delete vhost %s, with all its queues and messages?", name); err != nil {
				return err
			}
			return in.changed(admin.DeleteVhost(ctx, name), event.Change{Action: "deleted", Kind: "vhost", Name: name})
		}),
	}}
}

func runRestart(ctx context.Context, in *invocation) error {
	engine, err := in.engine()
	if err = cmp.Or(err, in.conn.Guard("restart it")); err != nil {
		return err
	}
	census := func() (queues, messages int) {
		all, _ := engine.Vhost(in.conn.Vhost()).Queues(ctx) // a vhost that is gone holds nothing
		for _, q := range all {
			messages += q.Ready.N + q.Unacked.N
		}
		return len(all), messages
	}
	queuesBefore, messagesBefore := census()
	err = in.hub.Restart(ctx, in.conn.Target)
	queues, messages := census()
	return in.changed(err, event.Change{Action: "restarted", Kind: "broker", Name: in.conn.Target.Label, Reason: fmt.Sprintf(
		"%d of %s and %d of %s survived; subscriptions are gone", queues, render.Count(queuesBefore, "queue"), messages, render.Count(messagesBefore, "message"))})
}
