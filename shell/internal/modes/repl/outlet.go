package repl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
)

// This file sends a step's results to a command or a file. The step runs to its end first, so that no other program
// can hold up a broker, and a step that fails changes no file and starts no command.

var errNoTerminal = fail.Usage("| and ! need a terminal with line editing, which is off with TERM=dumb or output to a pipe; > FILE works here")

// performIn runs a step, and prints its results in a format. Without one it prints them as usual.
func (r *REPL) performIn(ctx context.Context, st *interp.Step, format render.Format) error {
	if format == "" {
		return r.Perform(ctx, st)
	}
	return r.Divert(r.screenIn(format), func() error { return r.Perform(ctx, st) })
}

// runToOutlet runs an entry that has an outlet, and prints its error. It returns only an error that ends the shell.
func (r *REPL) runToOutlet(ctx context.Context, e entry, p plan) (err error) {
	r.remember([]string{strings.TrimSpace(e.text)})
	if len(p.steps) == 0 {
		err = r.runCommand(ctx, p.outlet.Command, nil)
	} else {
		err = r.performInto(ctx, &p.steps[0], p.formats[0], *p.outlet)
	}
	if err == nil || errors.Is(err, fail.ErrExit) || ctx.Err() != nil {
		return cmp.Or(err, context.Cause(ctx))
	}
	r.Emit(fail.Describe(err))
	return nil
}

func (r *REPL) performInto(ctx context.Context, st *interp.Step, format render.Format, outlet syntax.Outlet) error {
	deliver, err := r.prepare(ctx, st, outlet)
	if err != nil {
		return err
	}
	results, err := outfile.NewScratch()
	if err != nil {
		return fmt.Errorf("there is nowhere to keep the step's results: %w", err)
	}
	defer results.Discard()
	isChosen := format != ""
	format = cmp.Or(format, render.Format(r.Env.Settings.Output), render.Text)
	printer := render.NewPrinter(format, render.Stream{Writer: results}, render.Stream{Writer: io.Discard}, &r.Env.Secrets)
	printer.Uncut = true
	stepErr := r.Divert(printer, func() error { return r.Perform(ctx, st) })
	err = printer.Flush()
	if _, seekErr := results.Seek(0, io.SeekStart); err != nil || seekErr != nil {
		return cmp.Or(stepErr, fmt.Errorf("the step ran, but its results could not be kept: %w", cmp.Or(err, seekErr)))
	}
	if stepErr != nil {
		r.showInstead(results)
		return stepErr
	}
	if st.Has(interp.Follows) {
		r.Note("what arrives stays on the screen; messages lists it for a command or a file")
	}
	if err := deliver(results.File); err != nil {
		return err
	}
	if !isChosen && format == render.Text && showsWholeMessage(st) {
		// It comes last, so that it stands under the complaint of a command that expected JSON.
		r.Note("show wrote the headers too; -o raw gives the body alone, and -o json all as JSON")
	}
	return nil
}

func showsWholeMessage(st *interp.Step) bool {
	return st.Entry != nil && st.Entry.Name == "show" && !slices.ContainsFunc([]string{"JQ", "diff", "save"}, st.Call.Has)
}

// prepare finds out, before the step runs, whether its outlet can take the results. It returns what hands them over.
func (r *REPL) prepare(ctx context.Context, st *interp.Step, outlet syntax.Outlet) (deliver func(results *os.File) error, _ error) {
	if outlet.Command != "" {
		if r.Terminal == nil {
			return nil, errNoTerminal
		}
		return func(results *os.File) error { return r.runCommand(ctx, outlet.Command, results) }, nil
	}
	call := r.NewCall(st)
	file, err := fileOf(outlet.File, call.Lookup())
	if err != nil {
		return nil, fail.AsUsage(err)
	}
	ask := func(question string) bool { return call.Confirm(ctx, question) }
	if err := file.Claim(outfile.Consent{Overwrite: outlet.Append, Ask: ask}); err != nil {
		return nil, err
	}
	if outlet.Append {
		return func(results *os.File) error { return file.AddFrom(results) }, nil
	}
	return func(results *os.File) error { return file.CopyFrom(results) }, nil
}

func fileOf(word syntax.Word, lookup syntax.Lookup) (*outfile.File, error) {
	name, err := word.Expand(lookup)
	if err != nil {
		return nil, err
	}
	if name == "" {
		return nil, errors.New("the file's name is empty")
	}
	file := &outfile.File{Path: name, Name: name, Kind: outfile.Results}
	if strings.HasPrefix(word.Bare(), "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, err
		}
		file.Path = filepath.Join(home, name[len("~/"):])
	}
	return file, nil
}

// maxShownInstead limits what is printed of a failed step's results, in bytes.
const maxShownInstead = 64 << 10

// showInstead prints the results of a step that failed, since they may say why, as those of lint and diff do.
func (r *REPL) showInstead(results io.Reader) {
	text, _ := io.ReadAll(io.LimitReader(results, maxShownInstead+1)) // The step's own error matters more.
	if len(text) == 0 {
		return
	}
	r.Emit(event.Echo{Text: strings.TrimSuffix(string(text), "\n")})
	if len(text) > maxShownInstead {
		r.Note("the rest of the failed step's results is left out")
	}
}

// runCommand runs a line in the user's shell. Without any input the command reads the terminal.
func (r *REPL) runCommand(ctx context.Context, line string, input *os.File) error {
	if r.Terminal == nil {
		return errNoTerminal
	}
	if err := r.Flush(); err != nil {
		return err
	}
	cmd := r.Terminal.Command(ctx, line)
	if input != nil {
		cmd.Stdin = input
	}
	err := r.Terminal.Lend(cmd.Run)
	if ended, ran := errors.AsType[*exec.ExitError](err); ran {
		r.Note("the command ended with %v", ended) // That is no error, since it is how grep says that nothing matched.
		return nil
	}
	return err
}

// screenIn returns an output that prints on the screen in a format of its own.
func (r *REPL) screenIn(format render.Format) event.Output {
	stream := interp.StreamOf(r.Env.Stdout)
	if r.Terminal != nil {
		stream.Writer = r.Terminal
	}
	printer := render.NewPrinter(format, stream, stream, &r.Env.Secrets)
	return besides{Output: printer, usual: r.Output}
}

// besides shares the screen with the usual output, and keeps their lines in the order in which they came.
type besides struct {
	event.Output
	usual event.Output
}

// Emit leaves it to the usual output to report a screen that cannot be written to.
func (b besides) Emit(e event.Event) {
	_ = b.usual.Flush()
	b.Output.Emit(e)
	_ = b.Flush()
}
