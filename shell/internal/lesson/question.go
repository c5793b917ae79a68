package lesson

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/commands/look"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/repl"
	"stompsh/shell/internal/spelling"
	"stompsh/shell/internal/syntax"
	"stompsh/shell/internal/topo"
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
	// invalid says why the line is no answer at all, if it is not.
	invalid string
}

func argumentsOf(s *interp.Session, st *interp.Step) (command.Args, error) {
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
	return look.Route(ctx, call, call.Text("EXCHANGE"), call.Text("KEY"), topo.MissesShown)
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
				invalid: invalid,
			}, err
		},
	})
}

// queuesIn returns the queues that a line names, sorted, or else why the line is no answer.
// A subscription's id counts as its queue.
func (t *tutor) queuesIn(ctx context.Context, typed string) (given []string, invalid string) {
	known := t.Hub.Current.Inspect().NamesOf(ctx, broker.KindQueue)
	if whole := strings.Trim(typed, `'"`); slices.Contains(known, whole) {
		return []string{whole}, ""
	}
	if first, _, _ := strings.Cut(strings.ToLower(typed), " "); first == "all" || first == "both" && len(known) == 2 {
		if !slices.Contains(known, first) && !strings.Contains(typed, " but ") && !strings.Contains(typed, " except ") {
			return slices.Sorted(slices.Values(known)), ""
		}
	}
	for _, word := range strings.Fields(strings.NewReplacer(",", " ", "[", " ", "]", " ").Replace(typed)) {
		sub := t.Hub.Current.Sub(word)
		switch {
		case slices.Contains(known, word):
			given = append(given, word)
		case sub != nil:
			given = append(given, sub.Queue.Name)
		case !slices.Contains([]string{"none", "and"}, strings.ToLower(word)):
			return nil, "there is no queue " + word + cmp.Or(spelling.DidYouMean(word, known), "; graph shows them")
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(given))), ""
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
			m := grade{answer: answers[0], reasons: event.Narration{Lines: args.Texts("why")}}
			m.right, m.invalid = findAnswer(t.Env.Table, typed, answers)
			return m, nil
		},
	})
}

// findAnswer finds an answer among other words, as in "2 messages" or "/queue/wait".
func findAnswer(table *interp.Table, typed string, answers []string) (right bool, invalid string) {
	// These are compiled here, and not as every run of the program starts.
	answerWord := regexp.MustCompile(`[\pL\pN#*]+(?:[.'-][\pL\pN#*]+)*`)
	number := regexp.MustCompile(` (\d+|none|zero|one|two|three|four|five|six|seven|eight|nine|ten|both|all) `)
	spaced := func(text string) string {
		return " " + strings.Join(answerWord.FindAllString(strings.ToLower(text), -1), " ") + " "
	}
	said := spaced(typed)
	first, _, more := strings.Cut(typed, " ")
	if more && table.StartsStep(first) && !slices.Contains(answers, typed) {
		return false, "" // a command, such as: peek wait
	}
	if number.MatchString(spaced(answers[0])) && !number.MatchString(said) {
		invalid = "the answer is a number"
	}
	// An answer does not count if it is negated, or is one of several guesses.
	right = slices.ContainsFunc(answers, func(one string) bool {
		inflected := regexp.MustCompile(regexp.QuoteMeta(strings.TrimSuffix(spaced(one), " ")) + `(?:s|\pL?ed)? `)
		at := inflected.FindStringIndex(said)
		if at == nil {
			return false
		}
		before, after := said[:at[0]+1], said[at[1]-1:]
		negated := strings.Contains(before, " not ") || strings.Contains(before, "n't ") || strings.HasSuffix(after, " not ")
		return !negated && !strings.Contains(before+after, " or ")
	})
	return right, invalid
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
		t.Emit(event.Cue{Text: "the answer is " + g.answer})
	case g.right:
		t.Emit(event.Feedback{Right: true, Text: "right"})
	case isCommand(t.Env.Table, line, g):
		return repl.Ignored, nil
	case g.invalid != "":
		t.Emit(event.Cue{Text: g.invalid})
		return repl.Handled, nil
	default:
		t.class.Misanswered(line)
		t.Emit(event.Feedback{Text: "no, the answer is " + g.answer})
	}
	t.Emit(g.reasons)
	return repl.Finished, nil
}

// isCommand tells a command from a wrong answer. A lone word such as ack could be either, and
// counts as an answer unless it cannot be one, or the command changes nothing.
func isCommand(table *interp.Table, line string, g grade) bool {
	first, _, hasArguments := strings.Cut(line, " ")
	if !table.StartsStep(first) {
		return false
	}
	return hasArguments || g.invalid != "" || table.Find(first).Has(interp.OnlyLooks)
}
