// Package shell is stompsh's command line. It reads the flags and arguments,
// and hands the work to the packages below it.
//
// It serves cmd/stompsh, and may change from release to release.
package shell

import (
	"context"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"stompsh/gateway/lazy/stack"
	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/program"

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
// At a second signal it returns at once, however stuck the clean-up after the first may be.
func Main(args []string, p Process) int {
	if program.RunWatchdog(args, p.Stdin) {
		return fail.StatusDone
	}
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	a := &app{
		Env:        &interp.Env{Stdin: p.Stdin, Stdout: p.Stdout, Stderr: p.Stderr, Table: commands.Table()},
		completing: len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd),
	}
	defer a.Programs.Close()
	finished := make(chan int, 1)
	go func() {
		stack.Grow()
		finished <- a.execute(ctx, args)
	}()
	return a.awaitStatus(finished, p.Signals, stop)
}

func (a *app) execute(ctx context.Context, args []string) int {
	root := a.commandLine(args)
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

// awaitStatus waits for the program to finish. It stops it at a signal, unless the prompt or a command has asked for that.
func (a *app) awaitStatus(finished <-chan int, signals <-chan os.Signal, stop context.CancelCauseFunc) int {
	// Tools such as timeout send one signal twice: to the process, and to its group.
	const sameSignalWithin = 250 * time.Millisecond
	var stoppedAt time.Time
	for {
		select {
		case status := <-finished:
			return status
		case received := <-signals:
			number, _ := received.(syscall.Signal)
			switch {
			case !stoppedAt.IsZero() && time.Since(stoppedAt) > sameSignalWithin:
				return fail.StatusSignal + int(number)
			case stoppedAt.IsZero() && !a.Signal(received):
				stoppedAt = time.Now()
				stop(fail.Stopped{Signal: number})
			}
		}
	}
}
