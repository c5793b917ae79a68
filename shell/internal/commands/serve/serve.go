// Package serve holds the commands for other programs' connections: proxy, listen and serve.
package serve

import (
	"context"
	"errors"
	"math"
	"os"
	"os/exec"
	"slices"

	"stompsh/shell/internal/commands/topology"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/link/outside"
	"stompsh/shell/internal/session/program"
)

// Command returns the entry for stompsh serve. It is not in the table, since a script says listen instead.
func Command() *interp.Entry {
	serve := &interp.Entry{
		Spec: params.Spec{
			Name: "serve", Summary: "Be a broker for real clients, or a STOMP gateway to one",
			Params: params.Params{params.Remaining("COMMAND", params.Text)},
			Flags: append(slices.Clip(listenFlags),
				params.Toggle("trace", "print the clients' frames and mistakes, as proxy does"),
				params.Flag("definitions", params.File, "start with the topology and the users of this file"),
				params.Flag("init", params.File, "run this script before the first client is let in"),
			),
			Detail: defaultPorts + " With -- COMMAND it takes free ports, " +
				"runs the command with AMQP_URL, STOMP_URL, WS_URL, API_URL, STOMPSH_BROKER and STOMPSH_API set, and exits with its status. " +
				"With -b amqp://… the STOMP listeners stand before that broker, and each client logs in to it as itself.",
		},
		StandsAlone: interp.Always, Traits: interp.Follows, Control: runServe,
	}
	serve.AddOverwriteFlag()
	return serve
}

func runServe(ctx context.Context, call *interp.Call, s *interp.Session) error {
	t := call.Conn.Target
	hasEngineFlags := call.Has("user") || call.Has("definitions")
	if err := t.RequireWrite("let others change it"); err != nil {
		return fail.AsUsage(err)
	}
	if !t.Can(target.AMQP) || t.Can(target.Live) && hasEngineFlags {
		return fail.Usage("serve takes an embedded or amqp:// broker; " +
			"before a live one, clients have their own logins, so neither --user nor --definitions")
	}
	restore := tuneCollector(s.Env.Settings.MaxMemory)
	defer restore()
	if call.Has("definitions") {
		if err := topology.Preload(ctx, s, call.Text("definitions")); err != nil {
			return err
		}
	}
	// What the script defers runs when the server stops.
	return s.AsFile(ctx, func() error {
		if err := runInit(ctx, call, s); err != nil {
			return err
		}
		if call.Has("COMMAND") {
			return serveCommand(ctx, call, s)
		}
		if err := runListen(ctx, call, s); err != nil {
			return err
		}
		return call.WaitUntilStopped(ctx)
	})
}

func runInit(ctx context.Context, call *interp.Call, s *interp.Session) error {
	if !call.Has("init") {
		return nil
	}
	script, err := s.Env.Table.NewLoader().LoadArgument(call.Text("init"), s.Stdin)
	if err != nil {
		return err
	}
	s.CommandLine = false
	s.Hub.Remember(true)
	defer s.Hub.Remember(false)
	err = s.Silently(func() error { return s.RunSteps(ctx, script.Steps) })
	if errors.Is(err, fail.ErrExit) {
		return nil // exit ends the script, not the server.
	}
	return err
}

// The statuses that a shell gives for a command that it could not start.
const (
	statusNotExecutable = 126
	statusNotFound      = 127
)

func serveCommand(ctx context.Context, call *interp.Call, s *interp.Session) error {
	options, err := serveOptions(ctx, call, s)
	if err != nil {
		return err
	}
	served, err := startServer(ctx, call, s, withDefaults(options, call.Conn.Target, freePorts))
	if err != nil {
		return err
	}
	words := call.Texts("COMMAND")
	child := exec.Command(words[0], words[1:]...) //nolint:noctx // It is passed each signal, and decides for itself when to end.
	child.Stdin, child.Stdout, child.Stderr = s.Env.Stdin, s.Env.Stdout, s.Env.Stderr
	child.Env = append(os.Environ(), outside.URLsOf(served, options, call.Conn.Vhost()).Environment()...)
	// A signal that comes while the command is starting waits for it.
	started := make(chan struct{})
	s.Env.HandleSignals(func(received os.Signal) bool {
		<-started
		// A terminal has sent its Ctrl-C to the command already, which might take a second one as an order to skip its clean-up.
		if child.Process != nil && (received != os.Interrupt || interp.TerminalOf(s.Env.Stdin) == nil) {
			_ = child.Process.Signal(received) // It fails only if the command has ended.
		}
		return true
	})
	defer s.Env.HandleSignals(nil)
	err = child.Start()
	close(started)
	if err != nil {
		call.Emit(fail.Describe(err))
		if errors.Is(err, os.ErrPermission) {
			return fail.Reported(statusNotExecutable)
		}
		return fail.Reported(statusNotFound)
	}

	running, ended := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		_ = child.Wait() // Its status is read below.
		ended()
	}()
	// A failure to print must not end the command's broker.
	_, _ = call.Hub.Wait(running, link.Waiting{For: math.MaxInt64, Real: true})
	<-running.Done()
	if status := program.StatusOf(child.ProcessState); status != fail.StatusDone {
		return fail.Reported(status)
	}
	return nil
}
