package lesson

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"stompsh/shell/internal/analysis/graph"
	"stompsh/shell/internal/commands/look"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/modes/repl"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
)

// question is what a lesson asks. The learner has one try, and is then shown the reasons, right or wrong.
type question struct {
	text, hint string
	// grade is called anew for each line, because the learner may change the answer by trying commands.
	grade func(ctx context.Context, typed string) (grade, error)
}

// grade says whether a line answers a question, and what the right answer is.
type grade struct {
	right   bool
	answer  string
	reasons event.Event
	// given is the line in a standard form, so that a class's equal answers are counted together. It may be empty.
	given string
	// invalid says why the line is no answer at all, if it is not.
	invalid string
}

func argumentsOf(s *interp.Session, st *interp.Step) (params.Args, error) {
	call := s.NewCall(st)
	err := call.Expand()
	return call.Args, err
}

// prediction is the right answer to a predict step.
func prediction(ctx context.Context, s *interp.Session, st *interp.Step) (event.Explanation, error) {
	call := s.NewCall(st)
	if err := call.Expand(); err != nil {
		return event.Explanation{}, err
	}
	return look.Route(ctx, call, call.Text("EXCHANGE"), call.Text("KEY"), graph.MissesShown)
}

func (t *tutor) predict(ctx context.Context, st *interp.Step) error {
	args, err := argumentsOf(t.Session, st)
	if err != nil {
		return err
	}
	message := "to " + syntax.Quote(args.Text("EXCHANGE")) + " with key " + syntax.Quote(args.Text("KEY"))
	for _, h := range args.Values("header") {
		message += ", " + h.Name + ":" + h.Text
	}
	t.reportAt([]string{"Which queues get a message " + message + "?"})
	return t.ask(ctx, question{
		text: "A message goes " + message + ".\nWhich queues get it? Name them, or say none.",
		hint: "Try each binding of the exchange in turn; graph draws them.",
		grade: func(ctx context.Context, typed string) (grade, error) {
			e, err := prediction(ctx, t.Session, st)
			e.Arrivals = nil // The question is only about which queues are reached.
			reached := slices.Sorted(slices.Values(e.Queues))
			given, invalid := t.queuesIn(ctx, typed)
			return grade{
				right:   invalid == "" && slices.Equal(given, reached),
				answer:  cmp.Or(strings.Join(reached, ", "), "none"),
				reasons: e,
				given:   cmp.Or(strings.Join(given, ", "), "none"),
				invalid: invalid,
			}, err
		},
	})
}

func (t *tutor) quiz(ctx context.Context, st *interp.Step) error {
	args, err := argumentsOf(t.Session, st)
	if err != nil {
		return err
	}
	return t.ask(ctx, question{
		hint: "A word or a number will do. You may look first: try graph or queues.",
		grade: func(_ context.Context, typed string) (grade, error) {
			answers := args.Texts("ANSWER")
			g := grade{answer: answers[0], reasons: event.Narration{Lines: args.Texts("why")}}
			g.right, g.invalid = findAnswer(t.Env.Table, typed, answers)
			return g, nil
		},
	})
}

// ask shows a question, and runs the prompt until it has been answered or given up.
func (t *tutor) ask(ctx context.Context, q question) error {
	t.unread = true
	if q.text != "" {
		t.Emit(event.Narration{Lines: strings.Split(q.text, "\n")})
	}
	onLine := func(ctx context.Context, line string) (repl.Reaction, error) { return t.onAnswer(ctx, q, line) }
	return t.promptAndUndo(ctx, repl.Dialog{Prompt: "answer> ", Words: learnerWords, OnLine: onLine})
}

func (t *tutor) onAnswer(ctx context.Context, q question, line string) (repl.Reaction, error) {
	g, err := q.grade(ctx, line)
	if err != nil {
		return repl.Finished, err
	}
	switch {
	case line == "" || line == "again":
		t.Emit(event.Cue{Text: "type your answer, or hint, solution or next"})
		return repl.Handled, nil
	case line == "back":
		return repl.Finished, errBack
	case line == "hint":
		t.class.Hinted()
		t.Emit(event.Narration{Lines: []string{q.hint}})
		return repl.Handled, nil
	case line == "solution" || line == "next":
		t.class.SawAnswer()
		t.Emit(event.Cue{Text: "the answer is " + g.answer})
	case givesUp(line) && !strings.EqualFold(line, g.answer):
		t.Emit(event.Cue{Text: "have a guess, or type hint or solution"})
		return repl.Handled, nil
	case g.right:
		t.Emit(event.Feedback{Right: true, Text: "right"})
	case isCommand(t.Env.Table, line, g):
		return repl.Ignored, nil
	case g.invalid != "":
		t.Emit(event.Cue{Text: g.invalid})
		return repl.Handled, nil
	default:
		t.class.Misanswered(cmp.Or(g.given, line))
		t.Emit(event.Feedback{Text: "no, the answer is " + g.answer})
	}
	t.Emit(g.reasons)
	return repl.Finished, nil
}
