// Package shell is stompsh's command line. It reads the flags and arguments,
// and hands the work to the packages below it.
package shell

import (
	"context"
	"io"
	"os"
	"strings"
	"syscall"

	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/interp"

	"github.com/spf13/cobra"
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
	a := &app{
		Env:        &interp.Env{Stdin: p.Stdin, Stdout: p.Stdout, Stderr: p.Stderr, Table: commands.Table()},
		completing: len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd),
	}
	go a.watchSignals(ctx, p.Signals, stop)

	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra would read os.Args.
	err := root.ExecuteContext(ctx)
	if err != nil && !a.started {
		err = fail.AsUsage(err)
	}
	status := fail.StatusOf(err)
	if status != fail.StatusDone && !fail.Is[fail.Reported](err) {
		out := a.Printer()
		out.Emit(fail.Describe(err))
		_ = out.Flush()
	}
	return status
}

// app is one run of the program.
type app struct {
	*interp.Env
	// started is true once the command line has been accepted.
	started bool
	// completing is true if the system shell asks for completions.
	// Only then are they registered, since cobra keeps them for ever.
	completing bool
}

// watchSignals stops the program at a signal, unless the prompt or a command has asked for it.
func (a *app) watchSignals(ctx context.Context, signals <-chan os.Signal, stop context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case received := <-signals:
			number, _ := received.(syscall.Signal)
			if a.Signal(received) {
				continue
			}
			stop(fail.Stopped{Signal: number})
		}
	}
}
