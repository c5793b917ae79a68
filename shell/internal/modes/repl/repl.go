// Package repl is the prompt: it reads steps from a person, completes words, and pauses scripts.
package repl

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"stompsh/shell/internal/connect/config"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/modes/repl/assist"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/console"
	"stompsh/shell/internal/session/console/editor"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/save"
	"stompsh/shell/internal/text/wording"
)

// REPL is the prompt. It owns the session, whose messages it prints while a line is being typed.
type REPL struct {
	*interp.Session
	console console.Console
	// parser has no step open. It remembers comments, and that a log is being pasted, from one entry to the next.
	parser syntax.Parser
	// open is what check has learned of the entry that is being typed.
	open openStep
	// notRun is the text with which the next entry starts.
	notRun    string
	assistant *assist.Assistant
	// requests carries work from other goroutines, which may not touch the session themselves.
	requests chan func()
	// dialogWords are the Words of the dialog in progress.
	dialogWords []editor.Suggestion

	mu sync.Mutex // guards cancelStep
	// cancelStep is nil between steps.
	cancelStep context.CancelCauseFunc
}

// Run is stompsh with no command: the prompt, on the broker that the user has named.
func Run(ctx context.Context, env *interp.Env) error {
	return With(ctx, env, link.Options{}, func(r *REPL) error {
		label := r.Hub.Current.Target.Label
		r.Emit(event.Help{Text: "stompsh on " + label + ". Type help, or help learn; Ctrl-D leaves."})
		return r.AsFile(ctx, func() error {
			r.runStartup(ctx)
			for {
				err := r.Loop(ctx, Dialog{})
				if !errors.Is(err, fail.ErrExit) || r.Terminal == nil || r.mayCutClientsOff(ctx) {
					return err
				}
			}
		})
	})
}

// mayCutClientsOff asks first, if leaving would end other programs' connections. A second Ctrl-D is a yes.
func (r *REPL) mayCutClientsOff(ctx context.Context) bool {
	clients := r.Hub.Current.OutsideClients(ctx)
	if clients == 0 {
		return true
	}
	answer, err := r.Ask(ctx, "Leave, and cut off "+wording.Count(clients, "client")+"? [y/N] ")
	if err != nil {
		return !errors.Is(err, console.ErrInterrupted)
	}
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(answer)), "y")
}

// With is WithAt on the broker that the user has named.
func With(ctx context.Context, env *interp.Env, options link.Options, run func(*REPL) error) error {
	address, err := env.Address(ctx)
	if err != nil {
		return err
	}
	return WithAt(env, address, options, run)
}

// WithAt opens the console and a session on it, calls run, and closes both on every way out.
func WithAt(env *interp.Env, address target.Address, options link.Options, run func(*REPL) error) error {
	r := &REPL{requests: make(chan func())}
	results, remarks := r.openConsole(env)
	defer r.console.Close()
	env.HandleInterrupts(r.onInterrupt)
	printer := render.NewPrinter(render.Format(env.Settings.Output), results, remarks, &env.Secrets)
	printer.Narrow = options.EmbeddedOnly
	printer.NarrowRemarks = remarks.Terminal
	printer.AtPrompt = !options.Scripted
	var out event.Output = printer
	if results.Terminal {
		gate := render.NewFloodGate(out)
		defer gate.Close()
		out = gate
		options.Paced = true
	}
	options.Interactive = true
	return env.WithSessionAt(address, options, out, func(s *interp.Session) error {
		r.Session = s
		s.Stdin = nil
		s.Echo = true
		s.Ask = r.asker(r.console.ReadLine)
		s.AskSecret = r.asker(r.console.ReadSecret)
		s.Terminal, _ = r.console.(*console.Terminal)
		r.assistant = assist.New(s, r.runOnSession)
		defer r.assistant.Close()
		save.Keep(s, true)
		return run(r)
	})
}

// openConsole uses line editing where the terminal allows it. It returns the streams to print to,
// which then go through the editor, so that the line being typed stays whole.
func (r *REPL) openConsole(env *interp.Env) (results, remarks render.Stream) {
	results = interp.StreamOf(env.Stdout)
	remarks = interp.StreamOf(env.Stderr)
	r.console = console.NewPlain(env.Stdin, env.Stderr, r.check)
	in, out := interp.TerminalOf(env.Stdin), interp.TerminalOf(env.Stdout)
	if in == nil || out == nil || os.Getenv("TERM") == "dumb" {
		return results, remarks
	}
	options := console.Options{
		Colour:      results.Colour,
		HistoryFile: config.StatePath("history"),
		Assist:      editor.Assist{Look: r.look, Check: r.check, Complete: r.complete},
		Preview:     r.preview,
		Interrupt:   r.interrupt,
	}
	terminal, err := console.Open(in, out, options)
	if err != nil {
		return results, remarks
	}
	r.console = terminal
	results.Writer = terminal
	if remarks.Terminal {
		remarks.Writer = terminal
	}
	return results, remarks
}

// setCancelStep makes Ctrl-C call cancel, and returns what it called before.
// With nil, Ctrl-C goes to the line being typed.
func (r *REPL) setCancelStep(cancel context.CancelCauseFunc) context.CancelCauseFunc {
	r.mu.Lock()
	defer r.mu.Unlock()
	previous := r.cancelStep
	r.cancelStep = cancel
	return previous
}

// longSilence is how long a step may print nothing before the prompt says that it is still running.
const longSilence = 2 * time.Second

// Interruptibly runs work that Ctrl-C can cancel.
func (r *REPL) Interruptibly(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	previous := r.setCancelStep(cancel)
	defer func() { r.setCancelStep(previous) }()
	defer r.assistant.Expire()
	if r.Terminal != nil && !r.InLesson {
		defer r.Terminal.NoticeSilence(longSilence, "still waiting; Ctrl-C cancels", r.Hub.IsWaiting)()
	}
	return work(ctx)
}

// Perform runs a step that Ctrl-C can cancel.
func (r *REPL) Perform(ctx context.Context, st *interp.Step) error {
	return r.Interruptibly(ctx, func(ctx context.Context) error { return r.RunStep(ctx, st) })
}

// onInterrupt takes the signal, which is how Ctrl-C comes while the terminal is not in raw mode.
func (r *REPL) onInterrupt() {
	switch c := r.console.(type) {
	case *console.Terminal:
		if !c.IsLent() {
			r.interrupt()
		}
	case *console.Plain:
		if !r.interrupt() {
			c.DropEntry()
		}
	}
}

// interrupt cancels the running step, and reports whether there was one.
func (r *REPL) interrupt() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cancelStep != nil {
		r.cancelStep(fail.Stopped{Signal: syscall.SIGINT})
	}
	return r.cancelStep != nil
}

// runOnSession runs work on the session's goroutine, if that is free soon.
func (r *REPL) runOnSession(work func()) {
	done := make(chan struct{})
	request := func() {
		work()
		close(done)
	}
	select {
	case r.requests <- request:
		<-done
	case <-time.After(sessionTimeout):
	}
}

// Tell prints events from another goroutine, the next time that the prompt waits for a line. It gives up when the context ends.
func (r *REPL) Tell(ctx context.Context, events ...event.Event) {
	request := func() {
		for _, e := range events {
			r.Emit(e)
		}
		_ = r.Hub.Pump(ctx) // This flushes. A failure comes again with the next line.
	}
	select {
	case r.requests <- request:
	case <-ctx.Done():
	}
}

// asker asks in the middle of a step. Ctrl-C meanwhile goes to the question.
func (r *REPL) asker(read func(context.Context, string) (string, error)) config.Asker {
	return func(ctx context.Context, question string) (string, error) {
		previous := r.setCancelStep(nil)
		defer func() { r.setCancelStep(previous) }()
		return await(ctx, r, func(ctx context.Context) (string, error) { return read(ctx, question) })
	}
}

// await waits for what is typed. Meanwhile it prints the messages that arrive, and serves requests.
func await[T any](ctx context.Context, r *REPL, read func(context.Context) (T, error)) (nothing T, _ error) {
	type answer struct {
		typed T
		err   error
	}
	if err := r.Hub.Pump(ctx); err != nil {
		return nothing, err
	}
	reading, stop := context.WithCancel(ctx)
	done := make(chan answer, 1)
	var reader sync.WaitGroup
	reader.Go(func() {
		typed, err := read(reading)
		done <- answer{typed, err}
	})
	if r.Terminal != nil {
		defer reader.Wait() // The editor must be free for the next read.
	}
	defer stop()
	for {
		select {
		case a := <-done:
			return a.typed, a.err
		case request := <-r.requests:
			request()
		case <-r.Hub.Mailbox().Woken():
			if err := r.Hub.Pump(ctx); err != nil {
				return nothing, err
			}
		case <-ctx.Done():
			return nothing, context.Cause(ctx)
		}
	}
}
