package lesson

import (
	"errors"
	"io"
	"slices"
	"strings"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
)

// The words that a lesson adds to the language. Only those of a check have handlers, because the tutor acts on the others.
var (
	setupWord = &interp.Entry{Spec: params.Spec{Name: "setup"}, Sections: []string{"end"}, Traits: interp.TopLevel}
	taskWord  = &interp.Entry{
		Spec:     params.Spec{Name: "task", Params: params.Params{params.Remaining("HINT", params.Text)}},
		Sections: []string{"check", "end"},
		Traits:   interp.TopLevel,
	}
	predictWord = &interp.Entry{
		Spec: params.Spec{
			Name:   "predict",
			Params: params.Params{params.Required("EXCHANGE", params.Exchange), params.Required("KEY", params.Text)},
			Flags:  params.Params{params.HeaderFlag("")},
		},
		Traits: interp.TopLevel,
	}
	askWord = &interp.Entry{
		Spec: params.Spec{
			Name:   "ask",
			Params: params.Params{{Name: "ANSWER", Kind: params.Text, Repeated: true}},
			Flags:  params.Params{params.Flag("why", params.Text, ""), params.Flag("hint", params.Text, "")},
		},
		Traits: interp.TopLevel,
	}
	rightWord   = &interp.Entry{Spec: params.Spec{Name: "right"}, Sections: []string{"end"}, Traits: interp.TopLevel}
	wrongWord   = &interp.Entry{Spec: params.Spec{Name: "wrong"}, Sections: []string{"end"}, Traits: interp.TopLevel}
	lessonWords = []*interp.Entry{
		setupWord, taskWord, predictWord, askWord, rightWord, wrongWord, ackedWord, routesWord, subscribedWord,
		{Spec: params.Spec{Name: "check"}, Closes: "a task"},
		{Spec: params.Spec{Name: "end"}, Closes: "a task"},
	}
)

// Words returns the commands that only a lesson has.
func Words() []*interp.Entry { return lessonWords }

// lesson is a script whose comments are narration, and whose first comment is its title.
type lesson struct {
	*interp.Script
	name, title string
	// progressKey is its name in the progress file. A lesson that is in no course has none.
	progressKey string
	// number is its place in its course, from 1, or 0 if it is in none.
	number int
	// folder is that of a teacher's own course, if the lesson is in one.
	folder string
	// answers holds the right and wrong blocks that follow each task, by its line. They are not among the steps.
	answers map[int][]*interp.Step
}

// task is a step whose block holds a solution, and then a check.
type task struct {
	*interp.Step
	// answers are the author's right and wrong blocks.
	answers []*interp.Step
}

func (l *lesson) task(st *interp.Step) task { return task{st, l.answers[st.Pos.Line]} }

func (t task) solution() []interp.Step { return t.Sections[0].Steps }
func (t task) check() []interp.Step    { return t.Sections[1].Steps }

// closingText is narrated when the task has been done.
func (t task) closingText() []string { return t.Sections[1].Closing }

// mentions reports whether the task's text has a name among its words.
func (t task) mentions(name string) bool {
	return strings.Contains(spacedWords(strings.Join(t.Comments, " ")), spacedWords(name))
}

// namesID reports whether the task's text asks for a subscription's id. If it does not, any id will do.
func (t task) namesID(id string) bool {
	return t.mentions(id) && slices.ContainsFunc([]string{"id", "ids", "named", "called"}, t.mentions)
}

func readLesson(table *interp.Table, r io.Reader, name, dir string) (*lesson, error) {
	loader := table.NewLoader()
	loader.Extra = lessonWords
	script, err := loader.Read(r, name, dir)
	if err != nil {
		return nil, err
	}
	if len(script.Steps) == 0 || len(script.Steps[0].Comments) == 0 {
		return nil, fail.Usage("%s is no lesson: it must start with its title, as a # comment, and have a step", name)
	}
	for i := range script.Steps {
		t := task{Step: &script.Steps[i]}
		if t.Entry == taskWord && (len(t.solution()) == 0 || len(t.check()) == 0) {
			err := errors.New("a task needs a solution before check, and an expectation after it")
			return nil, &syntax.Error{Pos: t.Pos, Err: err}
		}
	}
	first := &script.Steps[0]
	title := first.Comments[0]
	first.Comments = first.Comments[1:]
	l := &lesson{Script: script, name: name, title: title}
	return l, l.setAnswersAside()
}

// setAnswersAside takes the right and wrong blocks out of the steps, so that no learner sees them or their comments.
func (l *lesson) setAnswersAside() error {
	l.answers = map[int][]*interp.Step{}
	var steps []interp.Step
	for _, st := range l.Steps {
		if st.Entry != rightWord && st.Entry != wrongWord {
			steps = append(steps, st)
			continue
		}
		if len(steps) == 0 || steps[len(steps)-1].Entry != taskWord {
			return &syntax.Error{Pos: st.Pos, Err: errors.New(st.Entry.Name + " belongs straight after the end of a task")}
		}
		line := steps[len(steps)-1].Pos.Line
		l.answers[line] = append(l.answers[line], &st)
	}
	l.Steps = steps
	return nil
}

// plannedSteps returns what runs for one step of a lesson if the learner does nothing else:
// a block's steps, a task's solution, nothing for a question, or the step itself.
func plannedSteps(st *interp.Step) history {
	switch st.Entry {
	case predictWord, askWord:
		return nil
	case setupWord, taskWord, rightWord, wrongWord:
		var steps history
		for i := range st.Sections[0].Steps {
			steps = append(steps, &st.Sections[0].Steps[i])
		}
		return steps
	}
	return history{st}
}
