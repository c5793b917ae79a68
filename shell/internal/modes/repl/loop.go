package repl

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/console"
	"stompsh/shell/internal/session/console/editor"
	"stompsh/shell/internal/session/interp"
)

// Dialog lets a lesson or a paused script add words to the prompt, and decide when Loop returns.
// The zero value is the plain prompt.
type Dialog struct {
	// Prompt, if it is set, replaces the usual one.
	Prompt string
	// Words are what may be typed here beside the commands, for completion and help.
	Words []console.Suggestion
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
	r.dialogWords = dialog.Words
	for {
		prompt := cmp.Or(dialog.Prompt, render.Safe(r.PromptText()))
		if r.halfTyped() {
			prompt = editor.Continuation
		}
		entry, err := await(ctx, r, func(ctx context.Context) (console.Entry, error) { return r.console.ReadEntry(ctx, prompt, "") })
		switch {
		case errors.Is(err, console.ErrInterrupted):
			r.abandon()
		case errors.Is(err, io.EOF) && r.inLoop():
			r.abandon()
			r.Note("the loop had no end, and was dropped")
		case errors.Is(err, io.EOF) && r.parser.Open():
			r.abandon()
			r.Note("the half-typed frame was dropped")
		case errors.Is(err, io.EOF):
			return fail.ErrExit
		case err != nil:
			return err
		default:
			if done, err := r.dispatch(ctx, dialog, entry.Text); done || err != nil {
				return err
			}
		}
	}
}

func (r *REPL) inLoop() bool { return r.block.Open() || r.dropping > 0 }

func (r *REPL) halfTyped() bool { return r.parser.Open() || r.inLoop() }

func (r *REPL) abandon() {
	r.parser.Abandon()
	r.block = interp.Typed{}
	r.dropping = 0
}

// dispatch gives a line to the dialog, or else to the shell. It reports whether the dialog is over.
func (r *REPL) dispatch(ctx context.Context, dialog Dialog, text string) (bool, error) {
	if dialog.OnLine != nil && !r.halfTyped() {
		line := strings.TrimSpace(text)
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
	if err := r.runInput(ctx, text); err != nil {
		return false, err
	}
	return dialog.AfterLine != nil && dialog.AfterLine(ctx), nil
}

var pastedPrompt = lazy.Regexp(`^[^\s@]+@\S+> `)

// withoutPrompt strips a prompt from the start of a line, so that a transcript can be pasted unedited.
func (r *REPL) withoutPrompt(line string) string {
	if !r.halfTyped() {
		prompt := pastedPrompt().FindString(line)
		r.pastedWithPrompts = prompt != ""
		return line[len(prompt):]
	}
	if rest, ok := strings.CutPrefix(line, "..."); ok && (r.pastedWithPrompts || !r.parser.InBody()) {
		return strings.TrimPrefix(rest, " ")
	}
	return line
}

// runInput runs the steps that the typed text completes. It returns only an error that ends the shell.
func (r *REPL) runInput(ctx context.Context, text string) error {
	for line := range strings.SplitSeq(text, "\n") {
		line = r.withoutPrompt(line)
		wasInFrame := r.parser.Open()
		wasInBody := r.parser.InBody()
		steps, err := r.parser.Line(line)
		if r.parser.InBody() && !wasInBody && r.parser.Verb() != "" && !r.hintedBody {
			r.hintedBody = true
			r.Emit(event.Cue{Text: "type the body, and then ^@ (a caret and an at sign); Ctrl-C drops the frame"})
		}
		for _, parsed := range steps {
			r.console.Remember(r.Shown(parsed.Text))
			if err := r.execute(ctx, parsed); errors.Is(err, fail.ErrExit) || ctx.Err() != nil {
				return err
			}
		}
		if err != nil {
			r.console.Remember(r.Env.Secrets.Step(line))
			r.Emit(fail.Describe(err))
			if !wasInFrame {
				r.drop(line)
			}
			return nil
		}
	}
	return nil
}

// execute runs a typed step, which Ctrl-C can cancel, and prints its error.
func (r *REPL) execute(ctx context.Context, parsed syntax.Step) error {
	if r.dropping > 0 {
		r.drop(parsed.Text)
		return nil
	}
	st, err := r.Env.Table.NewLoader().Check(parsed, "")
	if err != nil {
		r.Emit(fail.Describe(err))
		r.drop(parsed.Text)
		return err
	}
	whole, err := r.block.Add(st)
	if whole != nil {
		err = r.Perform(ctx, whole)
	}
	if err != nil && !errors.Is(err, fail.ErrExit) && ctx.Err() == nil {
		r.Emit(fail.Describe(err))
	}
	return err
}

// drop takes a step that will not run. If it opens a loop, the steps up to that loop's end
// are dropped too, since in a paste they are already on their way.
func (r *REPL) drop(text string) {
	entry := r.Env.Table.Find(commandWord(text))
	switch {
	case entry == nil:
	case entry.Sections != nil:
		if r.dropping == 0 {
			r.Emit(event.Cue{Text: "this loop will not run; leave it with end or Ctrl-C"})
		}
		r.dropping += len(entry.Sections)
	case entry.Closes != "" && r.dropping > 0:
		r.dropping--
	}
}

// commandWord returns a step's first word after any defer and @NAME, even if the step cannot be parsed.
func commandWord(text string) string {
	for word := range strings.FieldsSeq(text) {
		if word != "defer" && !strings.HasPrefix(word, "@") {
			return word
		}
	}
	return ""
}

func dialogHelp(words []console.Suggestion) string {
	var grid [][]string
	for _, own := range words {
		grid = append(grid, []string{"  " + own.Text, own.Description})
	}
	return "And here:\n" + strings.Join(render.Columns(grid), "\n")
}
