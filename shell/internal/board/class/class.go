// Package class enrols students on an engine, and keeps track of where each is in the course.
package class

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/lazy"
	"stompsh/shell/internal/output/event"
)

const (
	maxStudents = 500
	// shownWrong limits the wrong answers that are listed of the class.
	shownWrong = 10
)

// Progress is all that a student's shell reports. Each report replaces the one before, so a lost one does no harm.
type Progress struct {
	Lesson string `json:"lesson"`
	Task   string `json:"task"`
	// Seconds is how long they have been at the task.
	Seconds int    `json:"seconds"`
	Failure string `json:"failure"`
	Record
}

type student struct {
	Progress
	reported time.Time
}

// Roster is a class. It is safe for concurrent use.
type Roster struct {
	engine   *engine.Engine
	password string
	// inherited has the fingerprints of the passwords that may be an earlier class's.
	inherited broker.Table

	mu       sync.Mutex // guards students, and keeps two enrolments from crossing
	students map[string]student
}

// New returns an empty class, in which anyone with the password may enrol.
func New(ctx context.Context, e *engine.Engine, password string) (*Roster, error) {
	inherited, err := inheritedPasswords(ctx, e)
	if err != nil {
		return nil, err
	}
	return &Roster{engine: e, password: password, inherited: inherited, students: map[string]student{}}, nil
}

var studentName = lazy.Regexp(`^[\pL\pN][\pL\pN._-]{0,31}$`)

// CheckName refuses a name that would be awkward in a URL or on a projector.
func CheckName(name string) error {
	if !studentName().MatchString(name) {
		return fmt.Errorf("a student's name is up to 32 letters, digits, dots and dashes, not %q", name)
	}
	return nil
}

// Report takes a student's progress.
func (r *Roster) Report(name string, p Progress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.students[name]; known || len(r.students) < maxStudents {
		p.Wrong = slices.Clone(p.Wrong[:min(len(p.Wrong), maxWrong)])
		r.students[name] = student{p, time.Now()}
	}
}

// Has reports whether a user is a student. The teacher is none, even after trying a lesson.
func (r *Roster) Has(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, known := r.students[name]
	return known && name != teacher
}

// Students lists the class by name.
func (r *Roster) Students() []event.Student {
	r.mu.Lock()
	defer r.mu.Unlock()
	rows := []event.Student{}
	for _, name := range slices.Sorted(maps.Keys(r.students)) {
		s := r.students[name]
		row := event.Student{Name: name, Lesson: s.Lesson, Task: s.Task, Hints: s.Hints, Failure: s.Failure}
		if s.Task != "" {
			row.Stuck = s.Seconds + int(time.Since(s.reported).Seconds())
		}
		rows = append(rows, row)
	}
	return rows
}

// WrongAnswers lists those that the most students have given.
func (r *Roster) WrongAnswers() []event.WrongAnswer {
	r.mu.Lock()
	defer r.mu.Unlock()
	counts := map[Answer]int{}
	for _, s := range r.students {
		for i, a := range s.Wrong {
			if !slices.Contains(s.Wrong[:i], a) {
				counts[a]++
			}
		}
	}
	rows := []event.WrongAnswer{}
	for a, n := range counts {
		rows = append(rows, event.WrongAnswer{Question: a.Question, Answer: a.Given, Students: n})
	}
	slices.SortFunc(rows, func(a, b event.WrongAnswer) int {
		return cmp.Or(b.Students-a.Students, cmp.Compare(a.Question, b.Question), cmp.Compare(a.Answer, b.Answer))
	})
	return rows[:min(len(rows), shownWrong)]
}
