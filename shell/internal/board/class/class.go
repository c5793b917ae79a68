// Package class enrols students on an engine, keeps track of what each has done in the course, and puts questions to them all.
package class

import (
	"context"
	"sync"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/shell/internal/output/event"
)

const (
	maxStudents = 500
	// leftAfter is how long a shell may be silent before its student is shown as having left.
	leftAfter = 30 * time.Second
)

// Progress is all that a student's shell reports. Each report has everything, so a lost one does no harm.
type Progress struct {
	// Lesson is the title of the lesson that they are in, and LessonName its name in the Record.
	Lesson     string `json:"lesson"`
	LessonName string `json:"lesson_name"`
	Task       string `json:"task"`
	// Seconds is how long they have been at the task.
	Seconds int    `json:"seconds"`
	Failure string `json:"failure"`
	// Joining asks for the teacher's copy of the Record. Leaving marks the last report.
	Joining bool `json:"joining"`
	Leaving bool `json:"leaving"`
	Record
}

// Reply is the teacher's answer to a report.
type Reply struct {
	Record     *Record           `json:"record"`
	Prediction *event.Prediction `json:"prediction"`
}

type student struct {
	kept
	task, failure string
	// since is when they came to the task, and reported when their shell was last heard from. That is zero once they have quit.
	since, reported time.Time
	// looked is when their page last asked for the prediction.
	looked time.Time
	// stored is what the engine has of kept.
	stored broker.String
}

func (s *student) presence() event.Presence {
	switch {
	case time.Since(s.reported) < leftAfter:
		return event.Here
	case s.HasReported:
		return event.Left
	}
	return event.Enrolled
}

// Roster is a class. It is safe for concurrent use.
type Roster struct {
	engine   *engine.Engine
	password string
	// inherited has the fingerprints of the passwords that may be an earlier class's.
	inherited broker.Table

	// storing guards each student's stored, and so keeps an older record from being written over a newer one.
	// advancing keeps a prediction's message from being sent twice, and its question from being replaced meanwhile. Each is taken before mu.
	storing, advancing sync.Mutex

	mu       sync.Mutex // guards the rest, and keeps two enrolments from crossing
	students map[string]*student
	// poll is nil unless a prediction has been put.
	poll *poll
}

// New returns the class that an engine has stored, which may be empty. Anyone with the password may enrol.
func New(ctx context.Context, e *engine.Engine, password string) (*Roster, error) {
	inherited, err := inheritedPasswords(ctx, e)
	if err != nil {
		return nil, err
	}
	r := &Roster{engine: e, password: password, inherited: inherited, students: storedStudents(e)}
	r.followAccounts()
	return r, nil
}

func (r *Roster) accounts() broker.Accounts {
	accounts, _ := r.engine.Accounts(context.Background()) // The engine always has them.
	return accounts
}

// followAccounts lists the students whose users the teacher has made, and forgets those whose users have been deleted.
func (r *Roster) followAccounts() {
	r.storing.Lock()
	defer r.storing.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	accounts := r.accounts()
	for _, user := range studentsIn(accounts) {
		r.admit(user.Name)
	}
	exists := map[string]bool{}
	for _, user := range accounts.Users {
		exists[user.Name] = true
	}
	for name := range r.students {
		if !exists[name] {
			delete(r.students, name)
			_ = r.engine.DeleteGlobalParameter(studentParameter + name) // There is none if nothing was stored.
		}
	}
}

// admit returns a student, who is listed if they are new. It returns nil if the class is full. The caller holds mu.
func (r *Roster) admit(name string) *student {
	if r.students[name] == nil && len(r.students) < maxStudents {
		r.students[name] = &student{}
	}
	return r.students[name]
}

// Report takes a student's progress.
func (r *Roster) Report(name string, p Progress) Reply {
	defer r.store(name)
	r.mu.Lock()
	defer r.mu.Unlock()
	var reply Reply
	s := r.admit(name)
	if s == nil {
		return reply
	}
	s.HasReported = true
	s.Record.merge(p.Record)
	if p.Lesson != "" {
		s.Lesson = clip(p.Lesson)
		s.LessonName = clip(p.LessonName)
	}
	s.task = clip(p.Task)
	s.failure = clip(p.Failure)
	s.reported = time.Now()
	s.since = s.reported.Add(-time.Duration(min(max(p.Seconds, 0), maxCount)) * time.Second)
	if p.Leaving {
		s.reported = time.Time{}
	}
	if p.Joining {
		reply.Record = &Record{}
		reply.Record.merge(s.Record)
	}
	reply.Prediction = r.predictionFor(name)
	return reply
}
