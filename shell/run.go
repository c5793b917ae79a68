package shell

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"stompsh/shell/internal/link"
)

func (a *app) runCommand() *cobra.Command {
	return &cobra.Command{
		Use: "run FILE…", Short: "Replay scripts, echoing each step; - is standard input",
		Args: needs("run needs a script, or - for standard input"),
		RunE: a.action(func(ctx context.Context, files []string) error { return a.runScripts(ctx, files, true) }),
	}
}

func needs(complaint string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New(complaint)
		}
		return nil
	}
}

// runScripts reads every file before it runs any, and runs them all in one session.
func (a *app) runScripts(ctx context.Context, files []string, echo bool) error {
	var scripts []*script
	loader := newLoader()
	for _, file := range files {
		loaded, err := interruptibly(ctx, func() (*script, error) { return loader.loadArgument(file, a.Stdin) })
		if err != nil {
			return err
		}
		scripts = append(scripts, loaded)
	}
	return a.withSession(ctx, link.Options{}, a.printer(), func(s *session) error {
		if s.echo = echo; slices.Contains(files, "-") {
			s.stdin = nil
		}
		if slices.ContainsFunc(scripts, func(loaded *script) bool { return loaded.saves }) {
			s.keepJournal(false)
		}
		for _, loaded := range scripts {
			if err := s.runSteps(ctx, loaded.steps); err != nil {
				return err
			}
		}
		return nil
	})
}

// interruptibly lets a signal end a read that may never return, such as one of standard input.
func interruptibly[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		var none T
		return none, context.Cause(ctx)
	}
}

// quietOnClosedPipe makes "stompsh … | head -1" end as other tools do. A broken socket is no PathError.
func quietOnClosedPipe(err error) error {
	if is[*fs.PathError](err) && errors.Is(err, syscall.EPIPE) {
		return reported(statusSignal + int(syscall.SIGPIPE))
	}
	return err
}
