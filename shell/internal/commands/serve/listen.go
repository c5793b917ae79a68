package serve

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"syscall"

	"stompsh/gateway/server"
	"stompsh/shell/internal/board"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/traffic/clients"
)

// listenFlags are those of serve and of listen.
var listenFlags = slices.Concat(params.Params{
	params.Flag("stomp", params.Address, "listen for STOMP at host:port, or at a port on loopback; "+
		"port 0 takes a free one"),
	params.Flag("amqp", params.Address, "listen for AMQP 0-9-1 and 1.0; ADDR is as for --stomp"),
	params.Flag("ws", params.Address, "listen for STOMP over WebSocket, at /ws; ADDR is as for --stomp"),
	params.Flag("http", params.Address, "listen for the management API and the board; ADDR is as for --stomp"),
	params.Toggle("class", "give a user and a vhost to each student whose own password starts with the class password, "+
		"which comes as for --user"),
	params.Flag("user", params.Text, "a login in place of guest; its password comes from STOMPSH_PASSWORD, "+
		"--password-file or --ask-password"),
	{
		Name:     "allow-origin",
		Kind:     params.Text,
		Repeated: true,
		Help:     "let web pages from here connect, such as https://example.com",
	},
	params.Flag("max-frame", params.Size, "the limit on a STOMP frame; 4MiB unless given"),
	params.Flag("max-connections", params.Number, "the limit on open connections; 10000 unless given"),
	params.Flag("login-timeout", params.Duration, "how long a client may take to log in; 10s unless given"),
}, tlsFlags, watchFlags)

const defaultPorts = "With no address it opens all four on loopback, at RabbitMQ's ports: 61613, 5672, 15674 and 15672. " +
	"Any other host needs --user, or a user other than guest."

func listenCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "listen", Summary: "Let outside clients into this shell's engine", Flags: listenFlags,
			Detail: defaultPorts + " The clients' frames and mistakes are printed, as by proxy. " +
				"${listen.stomp}, ${listen.amqp}, ${listen.ws} and ${listen.http} hold the addresses. " +
				"From then on, all waits are real.",
			Examples: []string{"listen --stomp 0 --amqp 0"},
		},
		Needs: target.Control, Writes: "let others change it", Control: runListen,
	}
}

// watchesClients reports whether the clients' frames are followed.
// That costs some speed, so serve does it only if a flag needs it, while listen always does.
func watchesClients(call *interp.Call) bool {
	isGiven := func(flag params.Param) bool { return call.Has(flag.Name) }
	return !call.CommandLine || call.Has("trace") || call.Has("class") || slices.ContainsFunc(watchFlags, isGiven)
}

// usualPorts are RabbitMQ's.
var usualPorts = server.Options{STOMP: "61613", AMQP: "5672", WebSocket: "15674", HTTP: "15672"}

// freePorts leave the choice to the system.
var freePorts = server.Options{STOMP: "0", AMQP: "0", WebSocket: "0", HTTP: "0"}

// withDefaults fills in the default addresses if none is given. A gateway to a live broker gets only the STOMP ones.
func withDefaults(o server.Options, t *target.Target, defaults server.Options) server.Options {
	if o.STOMP+o.AMQP+o.WebSocket+o.HTTP != "" {
		return o
	}
	o.STOMP = defaults.STOMP
	o.WebSocket = defaults.WebSocket
	if t.Can(target.Control) {
		o.AMQP = defaults.AMQP
		o.HTTP = defaults.HTTP
	}
	return o
}

func runListen(ctx context.Context, call *interp.Call, s *interp.Session) error {
	options, err := serveOptions(ctx, call, s)
	if err != nil {
		return err
	}
	server, err := startServer(ctx, call, s, withDefaults(options, call.Conn.Target, usualPorts))
	if err != nil {
		return err
	}
	for _, url := range []string{server.STOMPURL(), server.AMQPURL(), server.WebSocketURL(), server.HTTPURL()} {
		if url != "" {
			call.Emit(event.Listening{URL: url})
		}
	}
	return nil
}

func startServer(
	ctx context.Context, call *interp.Call, s *interp.Session, options server.Options,
) (*server.Server, error) {
	var w *clients.Watch
	var err error
	if watchesClients(call) {
		// While trace is on, it prints the clients' frames in its own way.
		w, err = watchOf(ctx, call, s, call.Conn.Target, s.Hub.Tracing)
		if err != nil {
			return nil, err
		}
	}
	if err := addBoard(ctx, call, s, &options); err != nil {
		return nil, err
	}
	if call.Has("class") {
		w.Student = board.WithClass(s).Class.Student
	}
	listening, err := s.Hub.Outside().Listen(call.Conn.Target, options, w)
	if !call.Has("http") && isTaken(err, usualPorts.HTTP) {
		call.Note("port %s is taken, so there is no management API; choose another with --http", usualPorts.HTTP)
		options.HTTP = ""
		listening, err = s.Hub.Outside().Listen(call.Conn.Target, options, w)
	}
	switch {
	case errors.Is(err, server.ErrNeedsLogin):
		return nil, fail.Usage("%w: add --user NAME, with its password in STOMPSH_PASSWORD or --password-file", err)
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fail.Explain(err, "another broker may be running; "+
			"choose other ports with --stomp, --amqp and --ws, or 0 for a free one")
	case err != nil:
		return nil, fail.AsUsage(err)
	}
	return listening, nil
}

func isTaken(err error, port string) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && errors.Is(err, syscall.EADDRINUSE) && strings.HasSuffix(failed.Addr.String(), ":"+port)
}

func serveOptions(ctx context.Context, call *interp.Call, s *interp.Session) (server.Options, error) {
	o := server.Options{
		STOMP:          call.Text("stomp"),
		AMQP:           call.Text("amqp"),
		WebSocket:      call.Text("ws"),
		HTTP:           call.Text("http"),
		User:           call.Text("user"),
		Origins:        call.Texts("allow-origin"),
		MaxFrame:       call.Size("max-frame"),
		MaxConnections: call.Int("max-connections", 0),
		LoginTimeout:   call.Duration("login-timeout", 0),
	}

	var err error
	o.TLS, err = servedTLS(call)
	if err != nil || o.User == "" {
		return o, err
	}
	o.Password, err = clientPassword(ctx, s)
	return o, err
}

// clientPassword returns the password that goes with --user or --class.
func clientPassword(ctx context.Context, s *interp.Session) (string, error) {
	return s.Env.LonePassword(ctx, "Password for clients to use: ", s.SecretAsker())
}
