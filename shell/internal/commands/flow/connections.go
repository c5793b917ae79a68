package flow

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"stompsh/frames"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/compose"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/text/wording"
)

func connectionCommands() []*interp.Entry {
	name := params.Optional("NAME", params.Connection)
	return []*interp.Entry{{
		Spec: params.Spec{
			Name: "connect", Summary: "Open another connection",
			Detail: "It goes to the same broker unless BROKER is given, and does not become the current one. " +
				"@NAME before a step runs that step on it.",
			Params: params.Params{params.Required("NAME", params.Text), params.Optional("BROKER", params.Text)},
			Flags: params.Params{
				params.Flag("api", "URL", "the management API of BROKER"),
				{Name: "protocol", Kind: "VERSION", Choices: []string{string(target.AMQP091), string(target.AMQP10)}, Help: "the AMQP that this connection speaks"},
			},
			Examples: []string{"connect worker", "@worker subscribe /queue/jobs"},
		},
		Control: runConnect,
	}, {
		Spec: params.Spec{
			Name:     "use",
			Summary:  "Switch to another connection",
			Params:   params.Params{params.Required("NAME", params.Connection)},
			Examples: []string{"connect worker", "use worker"},
		},
		Control: runUse,
	}, {
		Spec: params.Spec{
			Name:    "disconnect",
			Summary: "Close a connection",
			Detail:  "It opens again at the next step that needs it, without its subscriptions.",
			Params:  params.Params{name}, Examples: []string{"connect worker", "disconnect worker"},
		},
		Control: runDisconnect,
	}, {
		Spec: params.Spec{
			Name:    "crash",
			Summary: "Drop a connection without a goodbye",
			Detail:  "The broker requeues its unsettled messages and deletes its private queues.",
			Params:  params.Params{name}, Examples: []string{"connect worker", "crash worker"},
		},
		Control: runCrash,
	}, {
		Spec: params.Spec{
			Name: "restart", Summary: "Restart the embedded broker",
			Detail: "Durable queues and their persistent messages survive. " +
				"Connections reopen, without their subscriptions.",
			Examples: []string{
				"send /queue/jobs kept -H persistent:true",
				"send /queue/jobs lost",
				"restart",
				"expect queue jobs ready=1",
			},
		},
		Needs: target.Control, Traits: interp.Changes, Control: runRestart,
	}}
}

func runConnect(ctx context.Context, call *interp.Call, s *interp.Session) error {
	name := call.Text("NAME")
	if name == "" || strings.ContainsAny(name, " \t/:@") {
		return fail.Usage("a connection's name is one plain word, and comes before the broker: connect NAME [BROKER]")
	}
	if call.Has("api") && !call.Has("BROKER") {
		return fail.Usage("--api goes with a BROKER: connect NAME BROKER --api URL")
	}
	earlier := s.Hub.Find(name)
	if earlier != nil && earlier.IsOpen() {
		return fail.Usage("connection %s is already open; switch to it with: use %[1]s", name)
	}
	// Without BROKER, it takes the broker and the login of the closed connection of that name, or else of the step's.
	model := call.Conn
	if earlier != nil {
		model = earlier
	}
	to := model.Target
	r := compose.Request(frames.Connect, nil)
	r.Headers = model.Login()
	if model != earlier {
		// ActiveMQ lets only one connection have a client-id.
		r.Headers = slices.DeleteFunc(slices.Clone(r.Headers), func(h frames.Header) bool { return h.Name == "client-id" })
	}
	if call.Has("BROKER") {
		other, err := s.OtherTarget(ctx, call.Text("BROKER"), call.Text("api"))
		if err != nil {
			return err
		}
		to = other
		r.Headers = nil
	}
	version := target.AMQPVersion(call.Text("protocol"))
	if version != "" && to.Protocol == target.OverSTOMP {
		return fail.Usage("--protocol is for a broker's URL that starts with amqp:// or amqps://")
	}
	if version == "" && !call.Has("BROKER") {
		version = model.ChosenVersion
	}
	c := s.Hub.Add(name, to)
	c.ChosenVersion = version
	err := c.Connect(ctx, r)
	if err != nil && earlier == nil {
		s.Hub.Remove(c)
	}
	return err
}

func runUse(_ context.Context, call *interp.Call, s *interp.Session) error {
	c, err := s.Connection(call.Text("NAME"))
	if err != nil {
		return err
	}
	s.Hub.Current = c
	return nil
}

func runDisconnect(ctx context.Context, call *interp.Call, s *interp.Session) error {
	if err := moveToNamed(call, s); err != nil {
		return err
	}
	return call.Conn.Disconnect(ctx, compose.Request(frames.Disconnect, nil))
}

func runCrash(ctx context.Context, call *interp.Call, s *interp.Session) error {
	if err := moveToNamed(call, s); err != nil {
		return err
	}
	return call.Conn.Crash(ctx)
}

// moveToNamed puts the step on the connection in NAME, if that is given.
func moveToNamed(call *interp.Call, s *interp.Session) error {
	if !call.Has("NAME") {
		return nil
	}
	c, err := s.Connection(call.Text("NAME"))
	if err != nil {
		return err
	}
	call.Conn = c
	return nil
}

func runRestart(ctx context.Context, call *interp.Call, s *interp.Session) error {
	effect := guard.Effect{Does: "restart it, and so discard all that is not durable and persistent"}
	if clients := call.Conn.OutsideClients(ctx); clients > 0 {
		effect.Question = "Restart, and cut off " + wording.Count(clients, "client") + "?"
	}
	if err := call.Conn.Guard().Check(ctx, effect); err != nil {
		return err
	}
	queuesBefore, messagesBefore := countContents(ctx, call.Conn)
	if err := s.Hub.Restart(ctx, call.Conn.Target); err != nil {
		return err
	}
	queues, messages := countContents(ctx, call.Conn)
	reason := fmt.Sprintf("%d of %s and %d of %s survived; subscriptions are gone",
		queues, wording.Count(queuesBefore, "queue"), messages, wording.Count(messagesBefore, "message"))
	call.Emit(event.Change{Action: "restarted", Kind: "broker", Name: call.Conn.Target.Label, Reason: reason})
	return nil
}

func countContents(ctx context.Context, conn *link.Conn) (queues, messages int) {
	all, _ := conn.Target.Engine.View(conn.Vhost()).Queues(ctx) // A vhost that is gone holds nothing.
	for _, q := range all {
		messages += q.Ready.Plus(q.Unacked).Plus(q.Withheld).Or(0) // The engine has every count.
	}
	return len(all), messages
}
