package lesson

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/analysis/graph"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/message/compose"
	"stompsh/shell/internal/modes/repl"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

// question is what a lesson asks. A first wrong answer gets an objection and a second try. The reasons come last, right or wrong.
type question struct {
	text, hint string
	// grade is called anew for each line, because the learner may change the answer by trying commands.
	grade func(ctx context.Context, typed string) (grade, error)
	// missed is true after a wrong answer.
	missed bool
}

// grade says whether a line answers a question, and what the right answer is.
type grade struct {
	right   bool
	answer  string
	reasons event.Event
	// objection says what is wrong with the line, without giving the answer away.
	objection string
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

// prediction returns the message of a predict step, and the right answer.
func prediction(ctx context.Context, s *interp.Session, st *interp.Step) (*broker.Message, event.Explanation, error) {
	args, err := argumentsOf(s, st)
	if err != nil {
		return nil, event.Explanation{}, err
	}
	m, err := compose.Message(args.Text("EXCHANGE"), args.Text("KEY"), args.Values("header"))
	if err != nil {
		return nil, event.Explanation{}, err
	}
	e, err := graph.Explain(ctx, s.NewCall(st).Conn.Inspect(), m, graph.MissesShown)
	e.Arrivals = nil // The question is only about which queues are reached.
	return m, e, err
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
	err = t.ask(ctx, &question{
		text:  "A message goes " + message + ".\nWhich queues get it? Name them, or say none.",
		hint:  "Try each binding of the exchange in turn; graph draws them.",
		grade: func(ctx context.Context, typed string) (grade, error) { return t.gradePrediction(ctx, st, typed) },
	})
	if err != nil || t.board == nil {
		return err
	}
	// The route is worked out anew, because the learner's experiments have been undone since.
	_, e, err := prediction(ctx, t.Session, st)
	if err == nil {
		reached := cmp.Or(wording.Fold(slices.Sorted(slices.Values(e.Queues)), graph.QueuesShown), "no queue")
		t.board.Light(t.Hub.Current.Vhost(), e.Route, "A message "+message+" reaches "+reached+".")
	}
	return err
}

func (t *tutor) gradePrediction(ctx context.Context, st *interp.Step, typed string) (grade, error) {
	m, e, err := prediction(ctx, t.Session, st)
	if err != nil {
		return grade{}, err
	}
	reached := slices.Sorted(slices.Values(e.Queues))
	given, invalid := t.queuesIn(ctx, typed)
	g := grade{
		right:   invalid == "" && slices.Equal(given, reached),
		answer:  cmp.Or(strings.Join(reached, ", "), "none"),
		reasons: e,
		given:   cmp.Or(strings.Join(given, ", "), "none"),
		invalid: invalid,
	}
	if g.right || invalid != "" {
		return g, nil
	}
	v, err := t.Hub.Current.Inspect().Load(ctx, snapshot.Topology)
	if err == nil {
		g.objection, err = objectionTo(given, v, m)
	}
	return g, err
}

func (t *tutor) quiz(ctx context.Context, st *interp.Step) error {
	args, err := argumentsOf(t.Session, st)
	if err != nil {
		return err
	}
	answers, why := args.Texts("ANSWER"), args.Text("why")
	hint := cmp.Or(args.Text("hint"), "A word or a number will do. You may look first: try graph or queues.")
	objection := hint
	givesAway := func(answer string) bool {
		return affirms(spacedWords(why), answer) || strings.Contains(spacedWords(why), spacedWords(answer))
	}
	if !args.Has("hint") && why != "" && !slices.ContainsFunc(answers, givesAway) {
		objection = why
	}
	return t.ask(ctx, &question{
		hint: hint,
		grade: func(_ context.Context, typed string) (grade, error) {
			g := grade{answer: answers[0], reasons: event.Narration{Lines: args.Texts("why")}, objection: objection}
			g.right, g.invalid = findAnswer(t.Env.Table, typed, answers)
			return g, nil
		},
	})
}

// ask shows a question, and runs the prompt until it has been answered or given up.
func (t *tutor) ask(ctx context.Context, q *question) error {
	t.unread = true
	t.board.Unlight()
	if q.text != "" {
		t.Emit(event.Narration{Lines: strings.Split(q.text, "\n")})
	}
	onLine := func(ctx context.Context, line string) (repl.Reaction, error) { return t.onAnswer(ctx, q, line) }
	return t.promptAndUndo(ctx, repl.Dialog{Prompt: "answer> ", Words: learnerWords, OnLine: onLine})
}

func (t *tutor) onAnswer(ctx context.Context, q *question, line string) (repl.Reaction, error) {
	g, err := q.grade(ctx, line)
	if err != nil {
		return repl.Finished, err
	}
	switch {
	case line == "" || line == "again":
		t.Emit(event.Cue{Text: "type your answer, or hint, solution or next"})
		return repl.Handled, nil
	case line == "back" && len(t.stops) == 0:
		t.Emit(event.Cue{Text: "there is no way back from here; next goes on"})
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
		if !q.missed {
			t.score.right++
		}
	case isCommand(t.Env.Table, line, g):
		return repl.Ignored, nil
	case g.invalid != "":
		t.Emit(event.Cue{Text: g.invalid})
		return repl.Handled, nil
	case !q.missed:
		q.missed = true
		t.class.Misanswered(cmp.Or(g.given, line))
		t.Emit(event.Feedback{Text: "no, but try once more", Details: []string{g.objection}})
		return repl.Handled, nil
	default:
		t.Emit(event.Feedback{Text: "no, the answer is " + g.answer})
	}
	t.score.asked++
	t.Emit(g.reasons)
	return repl.Finished, nil
}
