package shell

import (
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"
	"strings"

	"stompsh/shell/internal/console"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/secret"
	"stompsh/shell/internal/syntax"
)

// interlude is a stay at the prompt that a lesson or a paused script ends. The zero value is the plain prompt.
type interlude struct {
	// prompt, if it is set, replaces the usual one.
	prompt string
	words  []console.Suggestion
	// hear sees each line that could start a step, before the shell does.
	hear func(ctx context.Context, line string) (reaction, error)
	// after is called when the shell has taken a line, and returns true to end the stay.
	after func(ctx context.Context) bool
}

// reaction is what an interlude makes of a line.
type reaction int

const (
	ignored reaction = iota
	handled
	over
)

// loop reads and runs steps. Ctrl-D ends it with errExit, as exit does.
func (r *repl) loop(ctx context.Context, stay interlude) error {
	for r.ownWords = stay.words; ; {
		prompt := cmp.Or(stay.prompt, render.Safe(r.promptText()))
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
			return errExit
		case err != nil:
			return err
		default:
			if done, err := r.offer(ctx, stay, text); done || err != nil {
				return err
			}
		}
	}
}

// offer gives a line to the interlude, or else to the shell.
func (r *repl) offer(ctx context.Context, stay interlude, text string) (done bool, _ error) {
	if stay.hear != nil && !r.parser.Open() {
		line := strings.TrimSpace(text)
		for _, own := range stay.words {
			if strings.HasPrefix(line, own.Text+" ") {
				line = own.Text
			}
		}
		if line == "help" {
			defer r.emit(event.Help{Text: ownHelp(stay.words)})
		}
		if how, err := stay.hear(ctx, line); how != ignored {
			return how == over, err
		}
	}
	err := r.take(ctx, text)
	return err == nil && stay.after != nil && stay.after(ctx), err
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
	st, err := newLoader().check(parsed, "")
	if err == nil {
		err = r.perform(ctx, &st)
	}
	if err != nil && !errors.Is(err, errExit) && ctx.Err() == nil {
		r.emit(describe(err))
	}
	return err
}

func ownHelp(words []console.Suggestion) string {
	var grid [][]string
	for _, own := range words {
		grid = append(grid, []string{"  " + own.Text, own.Description})
	}
	return "And here:\n" + strings.Join(render.Columns(grid), "\n")
}
