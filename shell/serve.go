package shell

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"math"
	"os"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"stompsh/gateway"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/link"
)

// listenFlags are those of serve and of listen.
var listenFlags = params{
	flag("stomp", command.Address, "listen for STOMP at host:port, or at a port on loopback; port 0 takes a free one"),
	flag("amqp", command.Address, "likewise for AMQP 0-9-1"),
	flag("ws", command.Address, "likewise for STOMP over WebSocket, at /ws"),
	flag("user", command.Text, "the one login, in place of guest; its password comes from STOMPSH_PASSWORD, --password-file or --ask-password"),
	flag("tls-cert", command.File, "serve TLS with this PEM certificate"),
	flag("tls-key", command.File, "that certificate's key"),
	{Name: "allow-origin", Kind: command.Text, Repeated: true, Help: "let web pages from here connect, such as https://example.com"},
	flag("max-frame", command.Size, "the limit on a STOMP frame; 4MiB unless given"),
	flag("max-connections", command.Number, "10000 unless given"),
	flag("login-timeout", command.Duration, "how long a client may take to log in; 10s unless given"),
}

const defaultPorts = "With no address it opens all three on loopback, at RabbitMQ's ports: 61613, 5672 and 15674. Any other host needs --user."

func listenCommand() *entry {
	return &entry{
		Spec: command.Spec{
			Name: "listen", Summary: "Let outside clients into this shell's engine", Flags: listenFlags,
			Detail:   defaultPorts + " The clients show in connections, consumers and trace. From then on, all waits are real.",
			Examples: []string{"listen --stomp 0 --amqp 0"},
		},
		run: func(ctx context.Context, in *invocation) error {
			_, err := in.engine()
			if err = cmp.Or(err, in.conn.Guard("let others change it")); err != nil {
				return err
			}
			return in.listen(ctx)
		},
	}
}

func (a *app) serveCommand() *cobra.Command {
	e := &entry{
		Spec: command.Spec{
			Name: "serve", Summary: "Be a broker for real clients, or a STOMP gateway to one", Flags: listenFlags,
			Detail: defaultPorts + " With -b amqp://… the STOMP listeners stand before that broker, and each client logs in to it as itself.",
		},
		run: func(ctx context.Context, in *invocation) error {
			if t := in.conn.Target; t.Protocol == link.STOMP || t.ReadOnly || t.Engine == nil && in.Has("user") {
				return usage("serve takes an embedded or amqp:// broker, and not --read-only; before a live one, clients have their own logins, so not --user either")
			}
			if err := in.listen(ctx); err != nil {
				return err
			}
			// A busy broker's live heap is tiny, so the collector would run all the time. These pages are never touched.
			ballast := make([]byte, 8<<20)
			defer runtime.KeepAlive(ballast)
			if _, err := in.hub.Wait(ctx, link.Waiting{For: math.MaxInt64, Real: true}); !is[stopped](err) {
				return err
			}
			return nil
		},
		follows: true,
	}
	return a.commandFor(e, e.Name)
}

func (in *invocation) listen(ctx context.Context) error {
	options, err := in.serveOptions(ctx)
	if err != nil {
		return err
	}
	server, err := in.hub.Listen(in.conn.Target, options)
	switch {
	case errors.Is(err, gateway.ErrNeedsLogin):
		return usage("%w: add --user NAME, with its password in STOMPSH_PASSWORD or --password-file", err)
	case errors.Is(err, syscall.EADDRINUSE):
		return explain(err, "another broker may be running; choose other ports with --stomp, --amqp and --ws, or 0 for a free one")
	case err != nil:
		return usageError{err}
	}
	for _, url := range []string{server.STOMPURL(), server.AMQPURL(), server.WebSocketURL()} {
		if url != "" {
			in.emit(event.Listening{URL: url})
		}
	}
	return nil
}

func (in *invocation) serveOptions(ctx context.Context) (o gateway.ServeOptions, err error) {
	o = gateway.ServeOptions{
		STOMP: in.Text("stomp"), AMQP: in.Text("amqp"), WebSocket: in.Text("ws"), User: in.Text("user"), Origins: in.Texts("allow-origin"),
		MaxFrame: in.Size("max-frame"), MaxConnections: in.Int("max-connections", 0), LoginTimeout: in.Duration("login-timeout", 0),
	}
	if o.STOMP+o.AMQP+o.WebSocket == "" {
		if o.STOMP, o.WebSocket = "61613", "15674"; in.conn.Target.Engine != nil {
			o.AMQP = "5672"
		}
	}
	if in.Has("tls-cert") || in.Has("tls-key") {
		pair, err := tls.LoadX509KeyPair(in.step.path(in.Text("tls-cert")), in.step.path(cmp.Or(in.Text("tls-key"), in.Text("tls-cert"))))
		if err != nil {
			return o, usage("--tls-cert and --tls-key cannot be used: %w", err)
		}
		o.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	if o.User == "" {
		return o, nil
	}
	source, ask := in.app.given, in.askSecret
	if _, set := os.LookupEnv("STOMPSH_PASSWORD"); set && !source.hasPasswordSource() {
		source.PasswordEnv = "STOMPSH_PASSWORD"
	}
	if ask == nil {
		ask = in.app.askOnTerminal()
	}
	if o.Password, err = source.password(ctx, "Password for clients to use: ", ask); err == nil && o.Password == "" {
		err = usage("the password is empty")
	}
	return o, err
}
