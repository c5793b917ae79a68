package shell

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"stompsh/shell/internal/files/textfile"
	"stompsh/shell/internal/modes/repl"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/console"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/save"
)

// pace is how a script is shown as it runs.
type pace int

const (
	quietly pace = iota
	echoing
	stepwise
)

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "run FILE…", Short: "Replay scripts, echoing each step; - is standard input",
		Args: needs("run needs a script, or - for standard input"),
	}
	pausing := cmd.Flags().Bool("step", false, "show the comments, and pause at the prompt before each step")
	cmd.RunE = a.action(func(ctx context.Context, files []string) error {
		if !*pausing {
			return a.runScripts(ctx, files, echoing)
		}
		if slices.Contains(files, "-") {
			return fail.Usage("--step reads the keyboard from standard input, so the script must be a file")
		}
		return a.runScripts(ctx, files, stepwise)
	})
	return cmd
}

// needs refuses a command line that has no arguments, with the given text.
func needs(complaint string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New(complaint)
		}
		return nil
	}
}

// runScripts reads every file before it runs any, and runs them all in one session.
func (a *app) runScripts(ctx context.Context, files []string, how pace) error {
	var scripts []*interp.Script
	loader := a.Table.NewLoader()
	for _, file := range files {
		script, err := textfile.Interruptibly(ctx, func() (*interp.Script, error) {
			return loader.LoadArgument(file, a.Stdin)
		})
		if err != nil {
			return err
		}
		scripts = append(scripts, script)
	}
	if how == stepwise {
		return repl.With(ctx, a.Env, link.Options{Scripted: true}, func(r *repl.REPL) error {
			return r.StepThrough(ctx, scripts)
		})
	}
	anyHas := func(trait interp.Trait) bool {
		return slices.ContainsFunc(scripts, func(script *interp.Script) bool { return script.Has(trait) })
	}
	options := link.Options{Unseen: console.WasClosed(a.Stdout)}
	options.NoOutput = options.Unseen && !anyHas(interp.UsesMessages)
	return a.WithSession(ctx, options, a.Printer(), func(s *interp.Session) error {
		s.Echo = how == echoing
		if slices.Contains(files, "-") {
			s.Stdin = nil
		}
		if anyHas(interp.NeedsJournal) {
			save.Keep(s, false)
		}
		for _, script := range scripts {
			if err := s.RunFile(ctx, script); err != nil {
				return err
			}
		}
		return nil
	})
}
