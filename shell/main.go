// Package shell is stompsh's command line, its prompt and its table of commands.
package shell

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"stompsh/shell/internal/render"
)

// Process is what Main takes from the operating system, beside environment variables and files.
type Process struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Signals carries SIGINT, SIGTERM and SIGHUP. It may be nil.
	Signals <-chan os.Signal
}

// Main runs stompsh with the arguments that follow the program's name, and returns its exit status.
func Main(args []string, p Process) int {
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	a := &app{Process: p, completing: len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd)}
	go a.watchSignals(ctx, stop)
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...)) // given nil, cobra would read os.Args
	err := root.ExecuteContext(ctx)
	if err != nil && !a.started {
		err = usageError{err}
	}
	status := statusOf(err)
	if _, told := errors.AsType[reported](err); status != statusDone && !told {
		out := a.printer()
		out.Emit(describe(err))
		_ = out.Flush()
	}
	return status
}

// app is one run of the program.
type app struct {
	Process
	settings
	// started is true once the command line has been accepted.
	started bool
	// completing is true if the system shell asks for completions. Only then are they registered, since cobra keeps them for ever.
	completing bool

	mu sync.Mutex // guards onInterrupt
	// onInterrupt, if it is set, takes SIGINT, which then does not end the program.
	onInterrupt func()
}

func (a *app) watchSignals(ctx context.Context, stop context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case received := <-a.Signals:
			a.mu.Lock()
			handler := a.onInterrupt
			a.mu.Unlock()
			if number, _ := received.(syscall.Signal); number == syscall.SIGINT && handler != nil {
				handler()
			} else {
				stop(stopped{number})
			}
		}
	}
}

func (a *app) handleInterrupts(handler func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.onInterrupt = handler
}

// terminalOf returns the file behind a standard stream if that is a terminal, or nil.
func terminalOf[Stream any](stream Stream) *os.File {
	if file, ok := any(stream).(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

func streamOf(w io.Writer) render.Stream {
	terminal := terminalOf(w) != nil
	return render.Stream{Writer: w, Terminal: terminal, Colour: terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (a *app) printer() *render.Printer {
	return render.NewPrinter(render.Format(a.output), streamOf(a.Stdout), streamOf(a.Stderr))
}
