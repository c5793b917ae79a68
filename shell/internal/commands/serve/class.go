package serve

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"stompsh/gateway/server"
	"stompsh/shell/internal/board"
	"stompsh/shell/internal/board/class"
	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/compose"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
)

// addBoard gives an engine's listeners the board and, with --class, a roster.
func addBoard(ctx context.Context, call *interp.Call, s *interp.Session, options *server.Options) error {
	t := call.Conn.Target
	if call.Has("class") && (call.Has("user") || t.Engine == nil) {
		return fail.Usage("--class is for the engine, and not with --user: the teacher is guest, on this machine")
	}
	if t.Engine == nil {
		return nil
	}
	b := board.New(t, call.Secrets())
	if call.Has("class") {
		password, err := clientPassword(ctx, s)
		if err != nil {
			return err
		}
		b.Class, err = class.New(ctx, t.Engine, password)
		if err != nil {
			return err
		}
		options.Enrol = b.Class.Enrol
		options.UserOf = b.Class.UserOf
	}
	b.Observe(s)
	options.Pages = b.Pages(options.User)
	return nil
}

const classExample = "listen --class --http 0"

var askExample = []string{classExample, "queue declare eu", "bind amq.topic eu orders.eu.*", "class ask amq.topic orders.eu.created"}

// ClassCommands returns class and its family.
func ClassCommands() []*interp.Entry {
	return []*interp.Entry{{
		Spec: params.Spec{
			Name: "class", Summary: "Show what each student has done, and the commonest wrong answers",
			Detail: "It is for the shell that has run listen --class. " +
				"Students report with: stompsh learn --class URL --name NAME. " +
				"To give one a new password, write: user set NAME password=TEXT. " +
				"At a student's prompt it shows the prediction that is before the class.",
			Examples: []string{"class"},
		},
		Traits: interp.OnlyLooks | interp.Unsaved | interp.HeadsFamily, Control: runClass,
	}, {
		Spec: params.Spec{
			Name: "class save", Summary: "Write the class as CSV, with a column for each lesson",
			Params:   params.Params{interp.Written(params.Required("FILE", params.File), outfile.Table)},
			Examples: []string{classExample, "class save class.csv"},
		},
		Traits: interp.WritesFile | interp.Unsaved, Control: asTeacher(runClassSave),
	}, {
		Spec: params.Spec{
			Name: "class ask", Summary: "Ask the whole class which queues a message would reach",
			Detail:   "Students are shown the bindings that lead on from the exchange, in this vhost. Nothing is sent yet.",
			Params:   params.Params{params.Required("EXCHANGE", params.Exchange), params.Optional("KEY", params.Text)},
			Flags:    params.Params{params.HeaderFlag("a header of the message; name:=JSON gives a typed one")},
			Examples: askExample,
		},
		Traits: interp.Unsaved, Control: asTeacher(runClassAsk),
	}, {
		Spec: params.Spec{
			Name: "class next", Summary: "Show the spread of answers, then send the message, then end the prediction",
			Detail:   "Once the spread is shown, no more answers are taken. The message is a real one, and the board plays its route.",
			Examples: append(slices.Clone(askExample), "class next", "class next"),
		},
		Traits: interp.Unsaved, Control: asTeacher(runClassNext),
	}, {
		Spec: params.Spec{
			Name: "class answer", Summary: "Answer the teacher's prediction with queues, none or all",
			Detail:   "It is for the prompt of learn --class, and leaves the lesson where it is. A later answer replaces an earlier one.",
			Params:   params.Params{{Name: "QUEUE", Kind: params.Text, Repeated: true}},
			Examples: []string{"class answer eu audit"},
		},
		// A lesson must not replay it, or take it for a try at the task.
		Traits: interp.OnlyLooks | interp.Unsaved, Control: runClassAnswer,
	}}
}

// asTeacher makes a handler of work that needs the board of a class.
func asTeacher(work func(context.Context, *interp.Call, *board.Board) error) func(context.Context, *interp.Call, *interp.Session) error {
	return func(ctx context.Context, call *interp.Call, s *interp.Session) error {
		if b := board.WithClass(s); b != nil {
			return work(ctx, call, b)
		}
		if class.ReporterOf(s) != nil {
			return fail.Usage("that is for the teacher; a student has class, and class answer")
		}
		return fail.Usage("%s", noClass)
	}
}

const noClass = "there is no class; start one with: listen --class"

func runClass(ctx context.Context, call *interp.Call, s *interp.Session) error {
	if reporter := class.ReporterOf(s); reporter != nil {
		return showToStudent(ctx, call, reporter)
	}
	b := board.WithClass(s)
	if b == nil {
		call.Note("%s", noClass)
		return nil
	}
	students, answers := event.Listing{Of: "students"}, event.Listing{Of: "wrong answers"}
	for _, row := range b.Class.Students() {
		students.Rows = append(students.Rows, row)
	}
	for _, row := range b.Class.WrongAnswers() {
		answers.Rows = append(answers.Rows, row)
	}
	call.Emit(students)
	call.Emit(answers)
	showPrediction(call, b.Class)
	return nil
}

func runClassSave(ctx context.Context, call *interp.Call, b *board.Board) error {
	if err := call.WriteFile(ctx, "FILE", b.Class.CSV(call.Secrets())); err != nil {
		return err
	}
	call.Note("the class is in %s", call.Text("FILE"))
	return nil
}

var nextSteps = map[event.PredictionStage]string{
	event.Asked:  "class counts the answers so far; class next shows their spread",
	event.Spread: "class next sends the message",
	event.Played: "class next takes it off the board; class ask puts another",
}

func showPrediction(call *interp.Call, roster *class.Roster) {
	if p := roster.Prediction(""); p != nil {
		call.Emit(*p)
		call.Emit(event.Cue{Text: nextSteps[p.Stage]})
	}
}

func runClassAsk(ctx context.Context, call *interp.Call, b *board.Board) error {
	if !b.Shows(call.Conn.Target) {
		return fail.Usage("the class is on the engine, and this connection is not; change to one that is, with use")
	}
	m, err := compose.Message(call.Text("EXCHANGE"), call.Text("KEY"), call.Values("header"))
	if err != nil {
		return err
	}
	if err := b.AskClass(ctx, call.Conn.Vhost(), m); err != nil {
		return err
	}
	showPrediction(call, b.Class)
	return nil
}

func runClassNext(ctx context.Context, call *interp.Call, b *board.Board) error {
	p := b.Class.Prediction("")
	if p == nil {
		return fail.Usage("%w; put one with: class ask EXCHANGE KEY", class.ErrNoPrediction)
	}
	played, err := b.AdvanceClass(ctx, class.Step{ID: p.ID, Stage: p.Stage})
	if err != nil {
		return err
	}
	if played != nil {
		call.Emit(*played)
	}
	if p.Stage == event.Played {
		call.Note("the prediction is over")
	}
	showPrediction(call, b.Class)
	return nil
}

func showToStudent(ctx context.Context, call *interp.Call, reporter *class.Reporter) error {
	p, err := reporter.Prediction(ctx)
	if errors.Is(err, class.ErrNoPrediction) {
		call.Note("the teacher sees your progress, and has put no prediction to the class")
		return nil
	}
	if err != nil {
		return fmt.Errorf("the teacher does not see your progress: %w", err)
	}
	for _, e := range class.ForStudent(p) {
		call.Emit(e)
	}
	return nil
}

func runClassAnswer(ctx context.Context, call *interp.Call, s *interp.Session) error {
	reporter := class.ReporterOf(s)
	if reporter == nil {
		return fail.Usage("this shell is in no class; join one with: stompsh learn --class URL --name NAME")
	}
	answer, err := reporter.Answer(ctx, call.Texts("QUEUE"))
	if err != nil {
		return fmt.Errorf("your answer was not taken: %w", err)
	}
	call.Emit(event.Cue{Text: "the teacher has your answer: " + answer})
	return nil
}
