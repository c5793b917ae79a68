package outside

import (
	"context"
	"errors"
	"os"
	"slices"
	"syscall"

	"stompsh/gateway"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/monitor"
	"stompsh/shell/internal/target"
)

// listenFlags are those of serve and of listen.
var listenFlags = slices.Concat(command.Params{
	command.Flag("stomp", command.Address, "listen for STOMP at host:port, or at a port on loopback; "+
		"port 0 takes a free one"),
	command.Flag("amqp", command.Address, "likewise for AMQP 0-9-1"),
	command.Flag("ws", command.Address, "likewise for STOMP over WebSocket, at /ws"),
	command.Flag("user", command.Text, "the one login, in place of guest; its password comes from STOMPSH_PASSWORD, "+
		"--password-file or --ask-password"),
	{
		Name:     "allow-origin",
		Kind:     command.Text,
		Repeated: true,
		Help:     "let web pages from here connect, such as https://example.com",
	},
	command.Flag("max-frame", command.Size, "the limit on a STOMP frame; 4MiB unless given"),
	command.Flag("max-connections", command.Number, "10000 unless given"),
	command.Flag("login-timeout", command.Duration, "how long a client may take to log in; 10s unless given"),
}, tlsFlags, watchFlags)

const defaultPorts = "With no address it opens all three on loopback, at RabbitMQ's ports: 61613, 5672 and 15674. " +
	"Any other host needs --user."

func listenCommand() *interp.Entry {
	return &interp.Entry{
		Spec: command.Spec{
			Name: "listen", Summary: "Let outside clients into this shell's engine", Flags: listenFlags,
			Detail: defaultPorts + " The clients' frames and mistakes are printed, as by proxy. " +
				"${listen.stomp}, ${listen.amqp} and ${listen.ws} hold the addresses. " +
				"From then on, all waits are real.",
			Examples: []string{"listen --stomp 0 --amqp 0"},
		},
		Needs: target.Control, Writes: "let others change it", Control: listen,
	}
}

// Serve returns the entry for stompsh serve. It is not in the table, since a script says listen instead.
func Serve() *interp.Entry {
	return &interp.Entry{
		Spec: command.Spec{
			Name: "serve", Summary: "Be a broker for real clients, or a STOMP gateway to one",
			Flags: append(slices.Clip(listenFlags), command.Toggle("trace", "print the clients' frames and mistakes, as proxy does")),
			Detail: defaultPorts + " With -b amqp://… the STOMP listeners stand before that broker, " +
				"and each client logs in to it as itself.",
		},
		Traits: interp.Follows, Control: runServe,
	}
}

func runServe(ctx context.Context, call *interp.Call, s *interp.Session) error {
	t := call.Conn.Target
	if !t.Can(target.AMQP|target.Write) || t.Can(target.Live) && call.Has("user") {
		return fail.Usage("serve takes an embedded or amqp:// broker, and not --read-only; " +
			"before a live one, clients have their own logins, so not --user either")
	}
	if err := listen(ctx, call, s); err != nil {
		return err
	}
	return runUntilStopped(ctx, call)
}

// watchesClients is false of a serve with no flag that asks for it, since watching costs some speed.
func watchesClients(call *interp.Call) bool {
	isGiven := func(flag command.Param) bool { return call.Has(flag.Name) }
	return !call.CommandLine || call.Has("trace") || slices.ContainsFunc(watchFlags, isGiven)
}

func listen(ctx context.Context, call *interp.Call, s *interp.Session) error {
	options, err := serveOptions(ctx, call, s)
	if err != nil {
		return err
	}
	var w *monitor.Watch
	if watchesClients(call) {
		// While trace is on, it prints the clients' frames in its own way.
		w, err = watchOf(ctx, call, s, call.Conn.Target, s.Hub.Tracing)
		if err != nil {
			return err
		}
	}
	server, err := s.Hub.Listen(call.Conn.Target, options, w)
	switch {
	case errors.Is(err, gateway.ErrNeedsLogin):
		return fail.Usage("%w: add --user NAME, with its password in STOMPSH_PASSWORD or --password-file", err)
	case errors.Is(err, syscall.EADDRINUSE):
		return fail.Explain(err, "another broker may be running; choose other ports with --stomp, --amqp and --ws, "+
			"or 0 for a free one")
	case err != nil:
		return fail.AsUsage(err)
	}
	for _, url := range []string{server.STOMPURL(), server.AMQPURL(), server.WebSocketURL()} {
		if url != "" {
			call.Emit(event.Listening{URL: url})
		}
	}
	return nil
}

func serveOptions(ctx context.Context, call *interp.Call, s *interp.Session) (gateway.ServeOptions, error) {
	o := gateway.ServeOptions{
		STOMP:          call.Text("stomp"),
		AMQP:           call.Text("amqp"),
		WebSocket:      call.Text("ws"),
		User:           call.Text("user"),
		Origins:        call.Texts("allow-origin"),
		MaxFrame:       call.Size("max-frame"),
		MaxConnections: call.Int("max-connections", 0),
		LoginTimeout:   call.Duration("login-timeout", 0),
	}
	if o.STOMP == "" && o.AMQP == "" && o.WebSocket == "" {
		o.STOMP = "61613"
		o.WebSocket = "15674"
		if call.Conn.Target.Can(target.Control) {
			o.AMQP = "5672"
		}
	}
	var err error
	o.TLS, err = servedTLS(call)
	if err != nil || o.User == "" {
		return o, err
	}
	o.Password, err = clientPassword(ctx, s)
	return o, err
}

// clientPassword returns the password that goes with --user. It refuses an empty one.
func clientPassword(ctx context.Context, s *interp.Session) (string, error) {
	source := s.Env.Settings.Given
	if _, set := os.LookupEnv("STOMPSH_PASSWORD"); set && !source.HasPasswordSource() {
		source.PasswordEnv = "STOMPSH_PASSWORD"
	}
	ask := s.AskSecret
	if ask == nil {
		ask = s.Env.AskOnTerminal()
	}
	password, err := source.Password(ctx, "Password for clients to use: ", ask)
	if err != nil {
		return "", err
	}
	if password == "" {
		return "", fail.Usage("the password is empty")
	}
	return password, nil
}
