package shell

import (
	"context"
	"strings"

	"stompsh/frames"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/link"
	"stompsh/shell/internal/syntax"
)

func connectionCommands() []*entry {
	name := optional("NAME", command.Connection)
	// onNamed runs on the connection in NAME, or else on the step's.
	onNamed := func(run func(context.Context, *link.Conn) error) func(context.Context, *invocation) error {
		return func(ctx context.Context, in *invocation) (err error) {
			if in.Has("NAME") {
				if in.conn, err = in.connection(in.Text("NAME")); err != nil {
					return err
				}
			}
			return run(ctx, in.conn)
		}
	}
	return []*entry{{
		Spec: command.Spec{
			Name: "connect", Summary: "Open another connection",
			Detail:   "It goes to the same broker unless BROKER is given, and does not become the current one. @NAME before a step runs that step on it.",
			Params:   params{required("NAME", command.Text), optional("BROKER", command.Text)},
			Examples: []string{"connect worker", "@worker subscribe /queue/jobs"},
		},
		run: runConnect,
	}, {
		Spec: command.Spec{
			Name: "use", Summary: "Switch to another connection", Params: params{required("NAME", command.Connection)},
			Examples: []string{"connect worker", "use worker"},
		},
		run: func(_ context.Context, in *invocation) error {
			c, err := in.connection(in.Text("NAME"))
			if err == nil {
				in.hub.Current = c
			}
			return err
		},
	}, {
		Spec: command.Spec{
			Name: "disconnect", Summary: "Close a connection", Detail: "It opens again at the next step that needs it, without its subscriptions.",
			Params: params{name}, Examples: []string{"connect worker", "disconnect worker"},
		},
		run: onNamed(func(ctx context.Context, c *link.Conn) error {
			return c.Disconnect(ctx, newRequest(frames.Disconnect, nil))
		}),
	}, {
		Spec: command.Spec{
			Name: "crash", Summary: "Drop a connection without a goodbye", Detail: "The broker requeues its unsettled messages and deletes its private queues.",
			Params: params{name}, Examples: []string{"connect worker", "crash worker"},
		},
		run: onNamed(func(ctx context.Context, c *link.Conn) error { return c.Crash(ctx) }),
	}, {
		Spec: command.Spec{
			Name: "restart", Summary: "Restart the embedded broker",
			Detail:   "Durable queues and their persistent messages survive. Connections reopen, without their subscriptions.",
			Examples: []string{"send /queue/jobs kept -H persistent:true", "send /queue/jobs lost", "restart", "expect queue jobs ready=1"},
		},
		run: runRestart,
	}}
}

func runConnect(ctx context.Context, in *invocation) error {
	name, target, login := in.Text("NAME"), in.conn.Target, in.conn.Login()
	if name == "" || strings.ContainsAny(name, " \t/:@") {
		return usage("a connection's name is one plain word, and comes before the broker: connect NAME [BROKER]")
	}
	earlier := in.hub.Find(name)
	if earlier != nil && earlier.IsOpen() {
		return usage("connection %s is already open; switch to it with: use %[1]s", name)
	}
	if earlier != nil {
		target, login = earlier.Target, earlier.Login()
	}
	if in.Has("BROKER") {
		// Another broker gets the TLS and read-only flags, but not the first one's password or API.
		g := in.app.given
		address, err := resolve(ctx, in.Text("BROKER"), brokerConfig{CA: g.CA, Cert: g.Cert, Key: g.Key, Insecure: g.Insecure, ReadOnly: g.ReadOnly}, brokerConfig{}, in.askSecret)
		if err != nil {
			return err
		}
		if target, err = in.hub.Target(address); err != nil {
			return usageError{err}
		}
		login = nil
	}
	c, r := in.hub.Add(name, target), newRequest(frames.Connect, nil)
	r.Headers = login
	err := c.Connect(ctx, r)
	if err != nil && earlier == nil {
		in.hub.Remove(c)
	}
	return err
}

// switchTo changes the current connection as a use step would, so that what records steps can replay it.
func (s *session) switchTo(ctx context.Context, c *link.Conn) {
	s.hub.Current = c
	parsed := syntax.Step{Text: "use " + syntax.Quote(c.Name), Words: []syntax.Word{syntax.Plain("use"), syntax.Plain("--"), syntax.Plain(c.Name)}}
	if st, err := newLoader().check(parsed, ""); err == nil && s.afterStep != nil {
		s.afterStep(ctx, &st, nil)
	}
}
