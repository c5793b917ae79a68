// Package interp reads scripts into a tree of steps, and runs steps. It knows no command itself:
// it is given a Table of them, and hands each handler a Call.
package interp

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/term"

	"stompsh/shell/internal/connect/config"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/files/textfile"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/match/golden"
	"stompsh/shell/internal/session/program"
	"stompsh/shell/internal/text/secret"
)

// Env is what one run of the program gives to all of its sessions.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Settings       config.Settings
	Table          *Table
	// Secrets learns each password and token that the run meets, and masks them in every output.
	Secrets secret.Masker
	// Programs starts those of exec and start. Whoever makes the Env closes it.
	Programs program.Keeper
	// SnapshotUpdate is nil except under test --update.
	SnapshotUpdate *golden.Update

	mu sync.Mutex // guards onSignal
	// onSignal reports whether it has dealt with a signal.
	onSignal func(os.Signal) bool
}

// HandleInterrupts gives SIGINT to a handler, so that it no longer ends the program.
func (e *Env) HandleInterrupts(handler func()) {
	e.HandleSignals(func(received os.Signal) bool {
		if received == os.Interrupt {
			handler()
		}
		return received == os.Interrupt
	})
}

// HandleSignals offers each signal to a handler. One for which that returns true does not end the program.
func (e *Env) HandleSignals(handler func(os.Signal) bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.onSignal = handler
}

// Signal offers a signal to the handler, and reports whether that has dealt with it.
func (e *Env) Signal(received os.Signal) bool {
	e.mu.Lock()
	handler := e.onSignal
	e.mu.Unlock()
	return handler != nil && handler(received)
}

// Printer returns a printer to the standard streams, in the format that --output asks for.
func (e *Env) Printer() *render.Printer {
	return render.NewPrinter(render.Format(e.Settings.Output), StreamOf(e.Stdout), StreamOf(e.Stderr), &e.Secrets)
}

// Address returns the broker that the flags and the environment name. It may ask for a password.
func (e *Env) Address(ctx context.Context) (target.Address, error) {
	return e.Settings.Address(ctx, e.AskOnTerminal())
}

// AskOnTerminal returns a way to ask for a password, or nil if standard input is no terminal.
func (e *Env) AskOnTerminal() config.Asker {
	in := TerminalOf(e.Stdin)
	if in == nil {
		return nil
	}
	fd := int(in.Fd())
	return func(ctx context.Context, question string) (string, error) {
		// Without this, a signal would leave the terminal's echo off.
		if before, err := term.GetState(fd); err == nil {
			defer func() { _ = term.Restore(fd, before) }()
		}
		_, _ = fmt.Fprint(e.Stderr, question)
		answer, err := textfile.Interruptibly(ctx, func() ([]byte, error) { return term.ReadPassword(fd) })
		_, _ = fmt.Fprintln(e.Stderr)
		return string(answer), err
	}
}

// TerminalOf returns the file behind a standard stream if that is a terminal, or nil.
func TerminalOf[Stream any](stream Stream) *os.File {
	file, isFile := any(stream).(*os.File)
	if isFile && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

// StreamOf describes a writer to the printer: whether it is a terminal, and whether it takes colour.
func StreamOf(w io.Writer) render.Stream {
	terminal := TerminalOf(w)
	if terminal == nil {
		return render.Stream{Writer: w}
	}
	columns := func() int {
		width, _, _ := term.GetSize(int(terminal.Fd())) // A width of 0 is no limit.
		return width
	}
	colour := os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return render.Stream{Writer: w, Terminal: true, Colour: colour, Columns: columns}
}
