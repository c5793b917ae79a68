package shell

import (
	"errors"
	"fmt"
	"io"

	"stompsh/shell/internal/command"
	"stompsh/shell/internal/syntax"
)

// lessonWords are all that a lesson adds to the language. They are no commands: the tutor acts on them.
var lessonWords = map[string]*entry{
	"setup": {Spec: command.Spec{Name: "setup"}},
	"predict": {Spec: command.Spec{
		Name: "predict", Params: params{required("EXCHANGE", command.Exchange), required("KEY", command.Text)}, Flags: params{headerFlag("")},
	}},
	"ask":   {Spec: command.Spec{Name: "ask", Params: params{{Name: "ANSWER", Kind: command.Text, Repeated: true}}, Flags: params{flag("why", command.Text, "")}}},
	"task":  {Spec: command.Spec{Name: "task", Params: params{remaining("HINT", command.Text)}}},
	"check": {Spec: command.Spec{Name: "check"}},
	"end":   {Spec: command.Spec{Name: "end"}},
}

// lesson is a script whose comments are narration, and whose first comment is its title.
type lesson struct {
	// name is what progress is remembered by.
	name, title string
	parts       []lessonPart
	closing     []string
}

// lessonPart is one step, or a block from setup or task to end.
type lessonPart struct {
	*step
	// onward is this step and all after it.
	onward []step
	// body is a setup's steps, or a task's solution.
	body  []step
	check []step
	// praise is narrated when a task has been done.
	praise []string
}

func readLesson(r io.Reader, name, dir string) (*lesson, error) {
	l := newLoader()
	l.extra = lessonWords
	s, err := l.read(r, name, dir)
	if err != nil {
		return nil, err
	}
	if len(s.steps) == 0 || len(s.steps[0].Comments) == 0 {
		return nil, usage("%s is no lesson: it must start with its title, as a # comment, and have a step", name)
	}
	first := &s.steps[0]
	read := &lesson{name: name, title: first.Comments[0], closing: s.closing}
	first.Comments = first.Comments[1:]
	for rest := s.steps; len(rest) > 0; {
		var part lessonPart
		if part, rest, err = cutPart(rest); err != nil {
			return nil, &syntax.Error{Pos: part.Pos, Err: err}
		}
		read.parts = append(read.parts, part)
	}
	return read, nil
}

func cutPart(steps []step) (part lessonPart, rest []step, err error) {
	part.step, part.onward, rest = &steps[0], steps, steps[1:]
	switch {
	case part.is("setup"):
		part.body, _, rest, err = cutBlock(rest, "end")
	case part.is("task"):
		if part.body, _, rest, err = cutBlock(rest, "check"); err == nil {
			part.check, part.praise, rest, err = cutBlock(rest, "end")
		}
		if err == nil && (len(part.body) == 0 || len(part.check) == 0) {
			err = errors.New("a task needs a solution before check, and an expectation after it")
		}
	case part.is("check", "end"):
		err = fmt.Errorf("%s belongs to a task, and none is open", part.entry.Name)
	}
	return part, rest, err
}

// cutBlock returns the steps up to the closing word, and the comments on that word.
func cutBlock(steps []step, closer string) (block []step, comments []string, rest []step, _ error) {
	for i := range steps {
		if st := &steps[i]; st.is(closer) {
			return steps[:i], st.Comments, steps[i+1:], nil
		} else if st.entry != nil && lessonWords[st.entry.Name] != nil {
			return nil, nil, nil, fmt.Errorf("this block needs its %s before the %s on line %d", closer, st.entry.Name, st.Pos.Line)
		}
	}
	return nil, nil, nil, fmt.Errorf("this block has no %s", closer)
}

// steps are those that the part runs, if it is left to do so itself.
func (p *lessonPart) steps() (all history) {
	for i := range p.body {
		all = append(all, &p.body[i])
	}
	if p.entry == nil || lessonWords[p.entry.Name] == nil {
		all = append(all, p.step)
	}
	return all
}
