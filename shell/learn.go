package shell

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"stompsh/scripts"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/link"
	"stompsh/shell/internal/spelling"
)

func (a *app) learnCommand() *cobra.Command {
	var verify bool
	cmd := &cobra.Command{
		Use: "learn [LESSON]", Short: "List the course on AMQP routing, or take a lesson", Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeLessons,
		Long: "List the course on AMQP routing, or take a lesson.\n\nLESSON is a number, a name, or a file of your own. It runs on a fresh engine.",
	}
	cmd.Flags().BoolVar(&verify, "check", false, "check that each task fails, and passes after its solution")
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		if a.data != "" || a.broker != "" && a.broker != "embedded" {
			return usage("a lesson runs on a fresh engine, so learn takes neither --broker nor --data")
		}
		lessons, err := course()
		if err == nil && len(args) > 0 {
			lessons, err = lessonsFrom(lessons, args[0])
		}
		switch {
		case err != nil:
			return err
		case verify && len(args) > 0:
			return a.verifyLessons(ctx, lessons[:1])
		case verify:
			return a.verifyLessons(ctx, lessons)
		case len(args) == 0:
			return a.listCourse(lessons)
		}
		return a.withPrompt(classroom, classroomOptions, func(r *repl) error { return (&tutor{repl: r}).teach(ctx, lessons) })
	})
	return cmd
}

// Every lesson has an engine whose clock moves only by steps, so that the same steps always rebuild it.
var (
	classroom, _     = link.ParseAddress("embedded")
	classroomOptions = link.Options{Scripted: true, Sealed: true}
)

// course returns the shipped lessons in order. Their files are named NUMBER-NAME.lesson.
func course() (lessons []*lesson, _ error) {
	files, _ := fs.Glob(scripts.Files, "lessons/*.lesson") // the pattern is well formed
	for _, file := range files {
		text, _ := scripts.Files.ReadFile(file) // it is compiled in
		l, err := readLesson(bytes.NewReader(text), builtIn+file, "")
		if err != nil {
			return nil, err
		}
		_, l.name, _ = strings.Cut(strings.TrimSuffix(path.Base(file), ".lesson"), "-")
		lessons = append(lessons, l)
	}
	return lessons, nil
}

// lessonsFrom returns the chosen lesson, and the rest of the course after it.
func lessonsFrom(course []*lesson, choice string) ([]*lesson, error) {
	var names []string
	number, _ := strconv.Atoi(choice) // zero is no lesson's
	for i, l := range course {
		if names = append(names, l.name); l.name == choice || i+1 == number {
			return course[i:], nil
		}
	}
	file, err := os.Open(choice)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, usage("%q is neither a lesson nor a file%s", choice, cmp.Or(spelling.DidYouMean(choice, names), "; stompsh learn lists the lessons"))
	} else if err != nil {
		return nil, usageError{err}
	}
	defer func() { _ = file.Close() }()
	own, err := readLesson(file, choice, filepath.Dir(choice))
	return []*lesson{own}, err
}

func (a *app) listCourse(lessons []*lesson) error {
	out, listing, done := a.printer(), event.Listing{Of: "lessons"}, lessonsDone()
	next := ""
	for i, l := range lessons {
		row := event.Lesson{Number: i + 1, Name: l.name, Title: l.title, Done: slices.Contains(done, l.name)}
		listing.Rows, next = append(listing.Rows, row), cmp.Or(next, unless(row.Done, "Next: stompsh learn %d", row.Number))
	}
	out.Emit(listing)
	out.Emit(event.Help{Text: "\n" + cmp.Or(next, "All done. Take any again with: stompsh learn NUMBER")})
	return out.Flush()
}

// progressFile holds the name of each finished lesson, a line each.
const progressFile = "progress"

func lessonsDone() []string {
	text, _ := readText(statePath(progressFile), maxConfig) // without the file, nothing has been done
	return strings.Fields(string(text))
}

func rememberDone(name string) error {
	done := lessonsDone()
	if slices.Contains(done, name) {
		return nil
	}
	file := statePath(progressFile)
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(strings.Join(append(done, name), "\n")+"\n"), 0o600)
}
