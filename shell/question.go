package shell

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/spelling"
	"stompsh/shell/internal/syntax"
)

// question is what a lesson asks. It has one try: being wrong is how the reasons get read.
type question struct {
	text, hint string
	// mark is called anew for each line, because the learner may change the answer by trying commands.
	mark func(ctx context.Context, typed string) (marking, error)
}

// marking is what a line is worth as an answer.
type marking struct {
	right   bool
	answer  string
	reasons event.Event
	// objection says why the line is no answer at all, if it is not.
	objection string
}

func (s *session) argumentsOf(st *step) (command.Args, error) {
	return st.call.Expand(s.variables.lookupOn(s.hub.Current))
}

func (s *session) prediction(ctx context.Context, st *step) (event.Explanation, error) {
	args, err := s.argumentsOf(st)
	if err != nil {
		return event.Explanation{}, err
	}
	in := &invocation{session: s, Args: args, step: st, conn: s.hub.Current}
	return in.route(ctx, in.Text("EXCHANGE"), in.Text("KEY"), missesShown)
}

func (t *tutor) predict(ctx context.Context, st *step) error {
	args, err := t.argumentsOf(st)
	if err != nil {
		return err
	}
	message := "to " + syntax.Quote(args.Text("EXCHANGE")) + " with key " + syntax.Quote(args.Text("KEY"))
	for _, h := range args["header"] {
		message += ", " + h.Name + ":" + h.Text
	}
	return t.put(ctx, question{
		text: "A message goes " + message + ".\nWhich queues get it? Name them, or say none.",
		hint: "Try each binding of the exchange in turn; graph draws them.",
		mark: func(ctx context.Context, typed string) (marking, error) {
			e, err := t.prediction(ctx, st)
			e.Arrivals = nil // the question stops at the queues
			reached := slices.Sorted(slices.Values(e.Queues))
			given, objection := t.queuesIn(ctx, typed)
			return marking{objection == "" && slices.Equal(given, reached), cmp.Or(strings.Join(reached, ", "), "none"), e, objection}, err
		},
	})
}

func (t *tutor) queuesIn(ctx context.Context, typed string) (given []string, objection string) {
	known := t.hub.Current.NamesOf(ctx, broker.KindQueue)
	if whole := strings.Trim(typed, `'"`); slices.Contains(known, whole) {
		return []string{whole}, ""
	}
	for _, word := range strings.Fields(strings.NewReplacer(",", " ", "[", " ", "]", " ").Replace(typed)) {
		switch sub := t.hub.Current.Sub(word); {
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

func (t *tutor) quiz(ctx context.Context, st *step) error {
	args, err := t.argumentsOf(st)
	if err != nil {
		return err
	}
	return t.put(ctx, question{
		hint: "A word or a number will do. You may look first: try graph or queues.",
		mark: func(_ context.Context, typed string) (marking, error) {
			answers := args.Texts("ANSWER")
			m := marking{answer: answers[0], reasons: event.Narration{Lines: args.Texts("why")}}
			m.right, m.objection = weigh(typed, answers)
			return m, nil
		},
	})
}

// weigh finds an answer among other words, as in "2 messages" or "/queue/wait".
func weigh(typed string, answers []string) (right bool, objection string) {
	// These are compiled here, and not as every run of the program starts.
	answerWord := regexp.MustCompile(`[\pL\pN#*]+(?:[.'-][\pL\pN#*]+)*`)
	number := regexp.MustCompile(` (\d+|none|zero|one|two|three|four|five|six|seven|eight|nine|ten|both|all) `)
	spaced := func(text string) string {
		return " " + strings.Join(answerWord.FindAllString(strings.ToLower(text), -1), " ") + " "
	}
	said := spaced(typed)
	if first, _, more := strings.Cut(typed, " "); more && startsStep(first) && !slices.Contains(answers, typed) {
		return false, "" // a command, such as: peek wait
	}
	if number.MatchString(spaced(answers[0])) && !number.MatchString(said) {
		objection = "the answer is a number"
	}
	return slices.ContainsFunc(answers, func(one string) bool {
		rest := strings.Replace(said, spaced(one), " ", 1)
		return rest != said && !strings.Contains(rest, " not ") && !strings.Contains(rest, " or ")
	}), objection
}

func (t *tutor) put(ctx context.Context, q question) error {
	if t.unread = true; q.text != "" {
		t.emit(event.Narration{Lines: strings.Split(q.text, "\n")})
	}
	return t.aside(ctx, interlude{prompt: "answer> ", words: learnerWords, hear: func(ctx context.Context, line string) (reaction, error) {
		m, err := q.mark(ctx, line)
		switch first, _, _ := strings.Cut(line, " "); {
		case err != nil:
			return over, err
		case line == "" || line == "again":
			t.emit(event.Cue{Text: "type your answer, or hint, solution or next"})
			return handled, nil
		case line == "hint":
			t.emit(event.Narration{Lines: []string{q.hint}})
			return handled, nil
		case line == "solution" || line == "next":
			t.emit(event.Cue{Text: "the answer is " + m.answer})
		case m.right:
			t.emit(event.Feedback{Right: true, Text: "right"})
		case startsStep(first) && (first != line || m.objection != "" || onlyLooks(first)):
			return ignored, nil
		case m.objection != "":
			t.emit(event.Cue{Text: m.objection})
			return handled, nil
		default:
			t.emit(event.Feedback{Text: "no, the answer is " + m.answer})
		}
		t.emit(m.reasons)
		return over, nil
	}})
}

func startsStep(word string) bool {
	return strings.HasPrefix(word, "@") || slices.Contains(syntax.Verbs, word) || slices.Contains(nextWords(""), word)
}

// onlyLooks tells a lone word that is surely a command from one, such as ack, that may be a wrong answer.
func onlyLooks(word string) bool {
	e := findEntry(word)
	return e != nil && (e.group == lookingGroup || word == "help" || word == "exit")
}
