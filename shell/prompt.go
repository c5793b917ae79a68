package shell

import (
	"context"
	"os"
	"sync"
	"syscall"
	"time"

	"stompsh/shell/internal/console"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/link"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/syntax"
)

const continuation = "... "

// repl is the prompt. It owns the session, whose messages it prints while a line is being typed.
type repl struct {
	*session
	console console.Console
	parser  syntax.Parser
	names   nameCache
	// errands are run for other goroutines, which may not touch the session.
	errands chan func()
	// copied is true while a frame is read that was pasted with its prompts.
	copied bool
	// ownWords are those of the interlude in progress.
	ownWords []console.Suggestion

	mu sync.Mutex // guards cancelStep
	// cancelStep is nil between steps.
	cancelStep context.CancelCauseFunc
}

func (a *app) prompt(ctx context.Context) error {
	return a.withOwnPrompt(ctx, link.Options{}, func(r *repl) error {
		r.emit(event.Help{Text: "stompsh on " + r.hub.Current.Target.Label + ". Type help for the commands; Ctrl-D leaves."})
		return r.loop(ctx, interlude{})
	})
}

// withOwnPrompt is withPrompt on the broker that the user has named.
func (a *app) withOwnPrompt(ctx context.Context, options link.Options, run func(*repl) error) error {
	address, err := a.address(ctx)
	if err != nil {
		return err
	}
	return a.withPrompt(address, options, run)
}

// withPrompt opens the console and a session on it, and closes both on every way out.
func (a *app) withPrompt(address link.Address, options link.Options, run func(*repl) error) error {
	r := &repl{errands: make(chan func())}
	results, remarks := streamOf(a.Stdout), streamOf(a.Stderr)
	r.console = console.NewPlain(a.Stdin, a.Stderr)
	if out := terminalOf(a.Stdout); out != nil && terminalOf(a.Stdin) != nil && os.Getenv("TERM") != "dumb" {
		options := console.Options{Colour: results.Colour, HistoryFile: statePath("history"), Complete: r.complete, Interrupt: r.interrupt}
		if terminal, err := console.Open(terminalOf(a.Stdin), out, options); err == nil {
			r.console, results.Writer = terminal, terminal
			if remarks.Terminal {
				remarks.Writer = terminal
			}
		}
	}
	defer r.console.Close()
	a.handleInterrupts(func() {
		if !r.interrupt() {
			r.errand(r.parser.Abandon)
		}
	})
	printer := render.NewPrinter(render.Format(a.output), results, remarks)
	printer.Narrow = options.Sealed
	var out event.Output = printer
	if results.Terminal {
		gate := render.NewFloodGate(out)
		defer gate.Close()
		out = gate
	}
	options.Interactive = true
	return a.withSessionAt(address, options, out, func(s *session) error {
		r.session, s.stdin, s.echo = s, nil, true
		s.ask, s.askSecret = r.asker(r.console.ReadLine), r.asker(r.console.ReadSecret)
		s.terminal, _ = r.console.(*console.Terminal)
		s.keepJournal(true)
		return run(r)
	})
}

// interruptWith makes Ctrl-C call cancel, or with nil go to the line being typed, until restore is called.
func (r *repl) interruptWith(cancel context.CancelCauseFunc) (restore func()) {
	swap := func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		cancel, r.cancelStep = r.cancelStep, cancel
	}
	swap()
	return swap
}

// interruptibly runs work that Ctrl-C can cancel.
func (r *repl) interruptibly(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer r.interruptWith(cancel)()
	defer r.names.expire()
	return work(ctx)
}

// perform runs a step that Ctrl-C can cancel.
func (r *repl) perform(ctx context.Context, st *step) error {
	return r.interruptibly(ctx, func(ctx context.Context) error { return r.runStep(ctx, st) })
}

// interrupt cancels the running step, and reports whether there was one.
func (r *repl) interrupt() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cancelStep != nil {
		r.cancelStep(stopped{syscall.SIGINT})
	}
	return r.cancelStep != nil
}

// errand runs work on the session's goroutine, if that is free soon.
func (r *repl) errand(work func()) {
	done := make(chan struct{})
	select {
	case r.errands <- func() { work(); close(done) }:
		<-done
	case <-time.After(completionPatience):
	}
}

// asker asks in the middle of a step. Ctrl-C meanwhile goes to the question.
func (r *repl) asker(read func(string) (string, error)) asker {
	return func(ctx context.Context, question string) (string, error) {
		defer r.interruptWith(nil)()
		return r.read(ctx, question, read)
	}
}

// read prints what arrives until the line is complete.
func (r *repl) read(ctx context.Context, prompt string, read func(string) (string, error)) (string, error) {
	type answer struct {
		text string
		err  error
	}
	if err := r.hub.Pump(ctx); err != nil {
		return "", err
	}
	done := make(chan answer, 1)
	go func() {
		text, err := read(prompt)
		done <- answer{text, err}
	}()
	for {
		select {
		case a := <-done:
			return a.text, a.err
		case errand := <-r.errands:
			errand()
		case <-r.hub.Woken():
			if err := r.hub.Pump(ctx); err != nil {
				return "", err
			}
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	}
}
