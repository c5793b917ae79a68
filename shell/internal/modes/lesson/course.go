// Package lesson is the course: it reads lessons, takes a learner through them, and checks the answers.
package lesson

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"stompsh/scripts"
	"stompsh/shell/internal/board"
	"stompsh/shell/internal/board/class"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/modes/repl"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/text/wording"
)

// Options say what is learnt, and who else sees it.
type Options struct {
	// Folder holds a teacher's own course. Without it, the course is the shipped one.
	Folder string
	// Choice is a lesson's number or name, or a file.
	Choice string
	// Class is told of the learner's progress, unless it is nil.
	Class *class.Reporter
	// Web shows the board beside the lessons.
	Web bool
	// Strict makes Verify fail where it would warn.
	Strict bool
}

// Learn teaches from the chosen lesson on. Without a choice it lists the course and, if any option
// is set, starts the first lesson that has not been finished.
func Learn(ctx context.Context, env *interp.Env, o Options) error {
	lessons, err := course(env.Table, o.Folder)
	if err != nil {
		return err
	}
	o.Class.Offer(marksOf(lessons))
	if o.Choice == "" {
		next, err := listCourse(env, lessons, o)
		onlyLists := o == Options{}
		if err != nil || next < 0 || onlyLists {
			return err
		}
		o.Choice = strconv.Itoa(next + 1)
	}
	lessons, err = lessonsFrom(env.Table, lessons, o)
	if err != nil {
		return err
	}
	return withTutor(ctx, env, o, func(t *tutor) error { return t.teach(ctx, lessons) })
}

// withTutor opens the prompt, and the board if that is asked for.
func withTutor(ctx context.Context, env *interp.Env, o Options, run func(*tutor) error) error {
	return repl.WithAt(env, lessonBroker, lessonOptions, func(r *repl.REPL) error {
		t := &tutor{REPL: r, class: o.Class}
		if o.Web {
			t.board = board.New(r.Hub.Current.Target, &r.Env.Secrets)
			t.board.ViewOnly = true
			address, stop, err := t.board.Listen("0", "/")
			if err != nil {
				return err
			}
			defer func() { _ = stop() }()
			t.Emit(event.Help{Text: "The board is at " + address})
		}
		defer o.Class.Announce(ctx, r.Tell)()
		return run(t)
	})
}

// Verify checks that each task passes after its solution, and neither at first nor after a near miss: in the chosen lesson or, without one, in all.
func Verify(ctx context.Context, env *interp.Env, o Options) error {
	lessons, err := course(env.Table, o.Folder)
	if err != nil {
		return err
	}
	if o.Choice == "" {
		return verifyLessons(ctx, env, lessons, o.Strict)
	}
	lessons, err = lessonsFrom(env.Table, lessons, o)
	if err != nil {
		return err
	}
	return verifyLessons(ctx, env, lessons[:1], o.Strict)
}

// Contents lists the shipped lessons, without the learner's progress.
func Contents(table *interp.Table) []event.Lesson {
	lessons, _ := course(table, "") // They are compiled in, and a test reads them.
	var rows []event.Lesson
	for i, l := range lessons {
		rows = append(rows, event.Lesson{Number: i + 1, Name: l.name, Title: l.title})
	}
	return rows
}

// Every lesson has an engine whose clock moves only by steps, so that the same steps always rebuild it.
var (
	lessonBroker, _ = target.ParseAddress("embedded")
	lessonOptions   = link.Options{Scripted: true, EmbeddedOnly: true}
)

// course returns the lessons of a folder, or else the shipped ones.
// Their files are named NUMBER-NAME.lesson, and go by that number.
func course(table *interp.Table, folder string) (lessons []*lesson, _ error) {
	from, _ := fs.Sub(scripts.Files, "lessons") // The name is valid.
	label, keyPrefix := interp.BuiltIn+"lessons", ""
	if folder != "" {
		whole, _ := filepath.Abs(folder) // Without a current folder, its name is as good.
		from = os.DirFS(folder)
		label = folder
		keyPrefix = url.PathEscape(filepath.Base(cmp.Or(whole, folder))) + "/"
	}
	files, _ := fs.Glob(from, "*.lesson") // The pattern is well formed.
	if len(files) == 0 {
		return nil, fail.Usage("%s has no .lesson file", folder)
	}
	slices.SortStableFunc(files, func(a, b string) int {
		first, _ := splitNumber(a)
		second, _ := splitNumber(b)
		return first - second
	})
	for _, file := range files {
		text, err := from.Open(file)
		if err != nil {
			return nil, fail.AsUsage(err)
		}
		l, err := readLesson(table, text, path.Join(label, file), folder)
		_ = text.Close()
		if err != nil {
			return nil, err
		}
		_, l.name = splitNumber(file)
		l.progressKey = keyPrefix + url.PathEscape(l.name)
		l.folder = folder
		l.number = len(lessons) + 1
		lessons = append(lessons, l)
	}
	return lessons, nil
}

func splitNumber(file string) (number int, name string) {
	name = strings.TrimSuffix(file, ".lesson")
	digits, rest, _ := strings.Cut(name, "-")
	number, err := strconv.Atoi(digits)
	if err != nil || rest == "" {
		return number, name
	}
	return number, rest
}

// lessonsFrom returns the chosen lesson, and the rest of the course after it.
func lessonsFrom(table *interp.Table, course []*lesson, o Options) ([]*lesson, error) {
	choice := o.Choice
	var names []string
	number, _ := strconv.Atoi(choice) // zero is no lesson's
	for i, l := range course {
		if l.name == choice || i+1 == number {
			return course[i:], nil
		}
		names = append(names, l.name)
	}
	file, err := os.Open(choice)
	if errors.Is(err, fs.ErrNotExist) {
		hint := cmp.Or(wording.DidYouMean(choice, names), "; "+learnCommand(o.Folder)+" lists the lessons")
		return nil, fail.Usage("%q is neither a lesson nor a file%s", choice, hint)
	}
	if err != nil {
		return nil, fail.AsUsage(err)
	}
	defer func() { _ = file.Close() }()
	own, err := readLesson(table, file, choice, filepath.Dir(choice))
	return []*lesson{own}, err
}

// listCourse prints the lessons, and returns the index of the first that has not been finished, or -1.
func listCourse(env *interp.Env, lessons []*lesson, o Options) (next int, _ error) {
	done := lessonsDone()
	listing := event.Listing{Of: "lessons"}
	for i, l := range lessons {
		row := event.Lesson{Number: i + 1, Name: l.name, Title: l.title, Done: slices.Contains(done, l.progressKey)}
		listing.Rows = append(listing.Rows, row)
	}
	out := env.Printer()
	out.Emit(listing)
	next = slices.IndexFunc(lessons, func(l *lesson) bool { return !slices.Contains(done, l.progressKey) })
	switch {
	case next < 0:
		out.Emit(event.Help{Text: "\nAll done. Take any again with: " + learnCommand(o.Folder) + " NUMBER"})
	case o == (Options{}):
		out.Emit(event.Help{Text: "\nNext: stompsh learn " + strconv.Itoa(next+1) + "\nFor practice: stompsh learn drill"})
	}
	return next, out.Flush()
}

// learnCommand is what a learner types to list a course. Without a folder, that is the shipped one.
func learnCommand(folder string) string {
	if folder == "" {
		return "stompsh learn"
	}
	return "stompsh learn " + syntax.Quote(folder)
}
