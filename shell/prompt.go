package shell

import (
	"context"
	"errors"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"stompsh/shell/internal/console"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/link"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/secret"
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

	mu sync.Mutex // guards cancelStep
	// cancelStep is nil between steps.
	cancelStep context.CancelCauseFunc
}

func (a *app) prompt(ctx context.Context) error {
	address, err := a.address(ctx)
	if err != nil {
		return err
	}
	return a.withPrompt(address, func(r *repl) error {
		r.emit(event.Help{Text: "stompsh on " + address.Label + ". Type help for the commands; Ctrl-D leaves."})
		return r.loop(ctx)
	})
}

// withPrompt opens the console and a session on it, and closes both on every way out.
func (a *app) withPrompt(address link.Address, run func(*repl) error) error {
	r := &repl{errands: make(chan func())}
	results, remarks := streamOf(a.Stdout), streamOf(a.Stderr)
	r.console = console.NewPlain(terminalOf(a.Stdin), a.Stderr)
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
	var out event.Output = render.NewPrinter(render.Format(a.output), results, remarks)
	if results.Terminal {
		gate := render.NewFloodGate(out)
		defer gate.Close()
		out = gate
	}
	return a.withSessionAt(address, link.Options{Interactive: true}, out, func(s *session) error {
		r.session, s.stdin, s.echo = s, nil, true
		s.ask, s.askSecret = r.asker(r.console.ReadLine), r.asker(r.console.ReadSecret)
		s.keepJournal(true)
		return run(r)
	})
}

func (r *repl) setCancel(cancel context.CancelCauseFunc) (previous context.CancelCauseFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	previous, r.cancelStep = r.cancelStep, cancel
	return previous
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

func (r *repl) loop(ctx context.Context) error {
	for {
		prompt := render.Safe(r.promptText())
		if r.parser.Open() {
			prompt = continuation
		}
		text, err := r.read(ctx, prompt, r.console.ReadLine)
		switch {
		case errors.Is(err, console.ErrInterrupted):
			r.parser.Abandon()
		case errors.Is(err, io.EOF) && r.parser.Open():
			r.parser.Abandon()
			r.note("the half-typed frame was dropped")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		default:
			if err := r.take(ctx, text); err != nil {
				return err
			}
		}
	}
}

// asker asks in the middle of a step. Ctrl-C meanwhile goes to the question.
func (r *repl) asker(read func(string) (string, error)) asker {
	return func(ctx context.Context, question string) (string, error) {
		defer r.setCancel(r.setCancel(nil))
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

var pastedPrompt = regexp.MustCompile(`^[^\s@]+@\S+> `)

// withoutPrompt lets a transcript's lines be pasted as they stand.
func (r *repl) withoutPrompt(line string) string {
	if !r.parser.Open() {
		prompt := pastedPrompt.FindString(line)
		r.copied = prompt != ""
		return line[len(prompt):]
	}
	if rest, ok := strings.CutPrefix(line, "..."); ok && (r.copied || !r.parser.InBody()) {
		return strings.TrimPrefix(rest, " ")
	}
	return line
}

// take runs what a line completes. It returns only an error that ends the shell.
func (r *repl) take(ctx context.Context, text string) error {
	for line := range strings.SplitSeq(text, "\n") {
		line = r.withoutPrompt(line)
		steps, err := r.parser.Line(line)
		for _, parsed := range steps {
			r.console.Remember(secret.Hide(parsed.Text))
			if err := r.execute(ctx, parsed); errors.Is(err, errExit) || ctx.Err() != nil {
				return err
			}
		}
		if err != nil {
			r.console.Remember(secret.Hide(line))
			r.emit(describe(err))
			return nil
		}
	}
	return nil
}

// execute runs a typed step, which Ctrl-C can cancel, and prints its error.
func (r *repl) execute(ctx context.Context, parsed syntax.Step) error {
	stepCtx, cancel := context.WithCancelCause(ctx)
	r.setCancel(cancel)
	defer cancel(nil)
	defer r.setCancel(nil)
	st, err := newLoader().check(parsed, "")
	if err == nil {
		err = r.runStep(stepCtx, &st)
	}
	if r.names.expire(); err != nil && !errors.Is(err, errExit) && ctx.Err() == nil {
		r.emit(describe(err))
	}
	return err
}
