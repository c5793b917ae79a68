package serve

import (
	"context"

	"stompsh/gateway/server"
	"stompsh/shell/internal/board"
	"stompsh/shell/internal/board/class"
	"stompsh/shell/internal/lang/params"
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
	}
	b.Observe(s)
	options.Pages = b.Pages(options.User)
	return nil
}

func classCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "class", Summary: "Show where each student is, and the commonest wrong answers",
			Detail: "It is for the shell that has run listen --class. " +
				"Students report with: stompsh learn --class URL --name NAME. " +
				"To give one a new password, write: user set NAME password=TEXT",
			Examples: []string{"class"},
		},
		Traits: interp.OnlyLooks | interp.Unsaved, Control: runClass,
	}
}

func runClass(_ context.Context, call *interp.Call, s *interp.Session) error {
	roster := board.ClassOf(s)
	if roster == nil {
		call.Note("there is no class; start one with: listen --class")
		return nil
	}
	students, answers := event.Listing{Of: "students"}, event.Listing{Of: "wrong answers"}
	for _, row := range roster.Students() {
		students.Rows = append(students.Rows, row)
	}
	for _, row := range roster.WrongAnswers() {
		answers.Rows = append(answers.Rows, row)
	}
	call.Emit(students)
	call.Emit(answers)
	return nil
}
