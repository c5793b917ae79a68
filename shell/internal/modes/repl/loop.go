package repl

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/console"
	"stompsh/shell/internal/session/console/editor"
	"stompsh/shell/internal/text/wording"
)

// Dialog lets a lesson or a paused script add words to the prompt, and decide when Loop returns.
// The zero value is the plain prompt.
type Dialog struct {
	// Prompt, if it is set, replaces the usual one.
	Prompt string
	// Label, if it is set, stands before the usual prompt.
	Label string
	// Words are what may be typed here beside the commands, for completion and help.
	Words []editor.Suggestion
	// OnLine sees each line that could start a step, before the shell does.
	OnLine func(ctx context.Context, line string) (Reaction, error)
	// AfterLine is called when the shell has taken a line, and returns true to end the dialog.
	AfterLine func(ctx context.Context) bool
}

// Reaction is what a Dialog did with a line.
type Reaction int

const (
	// Ignored leaves the line for the shell to run.
	Ignored Reaction = iota
	// Handled means that the dialog has dealt with the line, and wants another.
	Handled
	// Finished means that the dialog has dealt with the line, and is over.
	Finished
)

// Loop reads and runs steps. Ctrl-D ends it with ErrExit, as exit does.
func (r *REPL) Loop(ctx context.Context, dialog Dialog) error {
	for {
		r.dialogWords = dialog.Words
		prompt, start := cmp.Or(dialog.Prompt, dialog.Label+render.Safe(r.PromptText())), r.notRun
		r.notRun, r.open = "", openStep{}
		typed, err := await(ctx, r, func(ctx context.Context) (console.Entry, error) { return r.console.ReadEntry(ctx, prompt, start) })
		switch {
		case errors.Is(err, console.ErrInterrupted):
			// It only drops the entry.
		case errors.Is(err, io.EOF):
			return fail.ErrExit
		case err != nil:
			return err
		default:
			if done, err := r.dispatch(ctx, dialog, typed); done || err != nil {
				return err
			}
		}
	}
}

// dispatch gives an entry to the dialog, or else to the shell. It reports whether the dialog is over.
func (r *REPL) dispatch(ctx context.Context, dialog Dialog, typed console.Entry) (bool, error) {
	if dialog.OnLine != nil && isOneLine(typed.Text) {
		line := strings.TrimSpace(typed.Text)
		for _, word := range dialog.Words {
			// A dialog's words take no arguments, so "hint please" is "hint".
			if strings.HasPrefix(line, word.Text+" ") {
				line = word.Text
			}
		}
		if line == "help" {
			// The dialog's words come after the shell's own help.
			defer r.Emit(event.Help{Text: dialogHelp(dialog.Words)})
		}
		if reaction, err := dialog.OnLine(ctx, line); reaction != Ignored {
			return reaction == Finished, err
		}
	}
	if err := r.runEntry(ctx, typed); err != nil {
		return false, err
	}
	return dialog.AfterLine != nil && dialog.AfterLine(ctx), nil
}

// runEntry runs an entry's steps, up to the first that fails. It returns only an error that ends the shell.
func (r *REPL) runEntry(ctx context.Context, typed console.Entry) error {
	e := r.entryOf(typed.Text)
	p, mistake := e.plan()
	if mistake == nil && e.isUnfinished() {
		mistake = &syntax.Error{Err: errUnfinished}
	}
	if mistake == nil && p.outlet != nil && !typed.Typed {
		mistake = &syntax.Error{Err: errNotAlone(e.text[e.own:], "came at once with other lines")}
	}
	r.parser = e.After
	r.parser.Abandon()
	if mistake != nil {
		r.console.Remember(r.Shown(strings.TrimSpace(e.text)))
		r.Emit(fail.Describe(mistake))
		return nil
	}
	if p.outlet != nil {
		return r.runToOutlet(ctx, e, p)
	}
	for i := range p.steps {
		r.remember(p.parts[i])
		err := r.performIn(ctx, &p.steps[i], p.formats[i])
		switch {
		case errors.Is(err, fail.ErrExit) || ctx.Err() != nil:
			return err
		case err != nil && !r.Excuse(err, p.steps[i+1:]):
			r.Emit(fail.Describe(err))
			r.offerAgain(p.parts[i+1:])
			return nil
		}
	}
	return nil
}

// remember adds a step or a loop to the history, without its secrets.
func (r *REPL) remember(parts []string) {
	var shown []string
	for _, part := range parts {
		shown = append(shown, r.Shown(part))
	}
	r.console.Remember(strings.Join(shown, "\n"))
}

// offerAgain puts the rest of a paste back in the buffer. It was written on the assumption that nothing would fail.
func (r *REPL) offerAgain(rest [][]string) {
	if len(rest) > 0 {
		r.Note("%s after it did not run", wording.Count(len(rest), "step"))
		r.notRun = strings.Join(slices.Concat(rest...), "\n")
	}
}

func dialogHelp(words []editor.Suggestion) string {
	var grid [][]string
	for _, own := range words {
		grid = append(grid, []string{"  " + own.Text, own.Description})
	}
	return "And here:\n" + strings.Join(render.Columns(grid), "\n")
}
