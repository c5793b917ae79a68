package service

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"time"

	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/program"
)

func startCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "start", Summary: "Run a service until the file ends",
			Detail: programDetail + " ${port} and ${port.NAME} are free ports for it. " +
				"If it ends early, the file fails. A failure shows its last output. It is stopped with its children.",
			Params: programParams, FlagsFirst: true,
			Flags: slices.Concat(params.Params{
				params.Flag("ready", params.Regexp, "wait until a line of its output matches"),
				params.Flag("ready-port", params.Number, "wait until this loopback port takes a connection"),
				params.Flag("within", params.Duration, "how long it may take to be ready; 30s unless given"),
			}, programFlags),
			Examples: []string{"start --ready subscribed stompsh reply /queue/rpc pong", "request /queue/rpc ping"},
		},
		Writes: "run a program", Traits: interp.Reaches | interp.Timed, Check: checkStart, Load: loadProgram, Control: runStart,
	}
}

func checkStart(c *params.Call) error {
	if c.Has("within") && !c.Has("ready") && !c.Has("ready-port") {
		return errors.New("--within limits the wait of --ready or --ready-port, and there is neither")
	}
	if port, literal := c.Literal("ready-port"); literal {
		return checkPort(port)
	}
	return nil
}

func checkPort(port string) error {
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return fmt.Errorf("--ready-port takes a port from 1 to 65535, not %s", port)
	}
	return nil
}

func runStart(ctx context.Context, call *interp.Call, s *interp.Session) error {
	if port := call.Text("ready-port"); port != "" {
		if err := checkPort(port); err != nil {
			return fail.AsUsage(err)
		}
		if takesConnection(ctx, port) {
			return fail.Usage("something else listens on port %s already, and would be taken for the service; use ${port}", port)
		}
	}
	found := make(chan struct{})
	output := &program.Tail{OnFound: func() { close(found) }}
	if call.Has("ready") {
		output.Wanted = regexp.MustCompile(call.Text("ready")) // Its kind has been checked.
	}
	running, err := launch(call, s, output, nil)
	if err != nil {
		return err
	}
	service := &interp.Service{Program: running, Name: call.Text("PROGRAM"), Output: output}
	if err := awaitReady(ctx, call, service, found); err != nil {
		service.Stop()
		return fail.Explain(err, service.LastOutput(call.Secrets())...)
	}
	s.Adopt(call, service)
	call.Emit(event.Started{Program: service.Name})
	return nil
}

// awaitReady waits for what the step's flags ask for. found is closed when the line of --ready has come.
func awaitReady(ctx context.Context, call *interp.Call, service *interp.Service, found <-chan struct{}) error {
	wantsLine, port := call.Has("ready"), call.Text("ready-port")
	if !wantsLine && port == "" {
		return nil
	}
	var missing string
	_, err := meanwhile(ctx, call, func(ctx context.Context) {
		if wantsLine {
			select {
			case <-found:
			case <-service.Done():
			case <-ctx.Done():
			}
		}
		if wantsLine && !service.Output.Found() {
			missing = "no line that matches " + service.Output.Wanted.String()
		} else if port != "" && !awaitPort(ctx, service, port) {
			missing = "nothing that listens on port " + port
		}
	})
	switch {
	case err != nil, missing == "":
		return err
	case service.HasEnded():
		return service.Ended()
	}
	return &fail.Unmet{Want: fmt.Sprint(service.Name, " to be ready within ", limitOf(call)), Got: missing}
}

// awaitPort pauses for a twentieth of the time so far between its attempts, so it adds little to a quick start or a slow one.
func awaitPort(ctx context.Context, service *interp.Service, port string) bool {
	const shortest, longest = 200 * time.Microsecond, 100 * time.Millisecond
	for began := time.Now(); !takesConnection(ctx, port); {
		if service.HasEnded() || grace.Sleep(ctx, min(shortest+time.Since(began)/20, longest)) != nil {
			return false
		}
	}
	return true
}

// takesConnection tries both loopback addresses, since a service that listens on localhost may have taken either.
func takesConnection(ctx context.Context, port string) bool {
	return slices.ContainsFunc([]string{"127.0.0.1", "::1"}, func(host string) bool {
		conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", net.JoinHostPort(host, port))
		if err == nil {
			_ = conn.Close()
		}
		return err == nil
	})
}
