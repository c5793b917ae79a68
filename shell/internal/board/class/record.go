package class

import (
	"fmt"
	"slices"
)

// These bound what one student can make the teacher keep.
const (
	maxLessons = 60
	maxWrong   = 50
	// maxText is in characters.
	maxText  = 120
	maxCount = 1_000_000
)

// Record is what a student has done. It only grows, so the student's copy and the teacher's can be merged in any order,
// and whichever side has restarted gets it back from the other.
type Record struct {
	// Lessons has each lesson of the student's course, begun or not.
	Lessons []Mark `json:"lessons"`
	// Hints counts the hints, and the looks at a task's solution.
	Hints int      `json:"hints"`
	Wrong []Answer `json:"wrong"`
}

// Lesson identifies a lesson.
type Lesson struct {
	// Name is unique among courses, and Number is 0 for a lesson that is in none.
	Name   string `json:"name"`
	Number int    `json:"number"`
	Title  string `json:"title"`
}

// Mark is what a student has done in one lesson, in all their tries at it.
type Mark struct {
	Lesson
	Begun bool `json:"begun,omitempty"`
	// Finished means that they have once got to the end with no task skipped.
	Finished  bool `json:"finished,omitempty"`
	Skipped   bool `json:"skipped,omitempty"`
	SawAnswer bool `json:"saw_answer,omitempty"`
}

// Answer is what a student said to a question.
type Answer struct {
	Question string `json:"question"`
	Given    string `json:"given"`
}

// merge adds what another record has, within the bounds.
func (r *Record) merge(other Record) {
	r.Hints = min(max(r.Hints, other.Hints), maxCount)
	for _, m := range other.Lessons {
		r.mark(m)
	}
	for _, a := range other.Wrong {
		r.addWrong(a)
	}
}

// mark adds to what is known of a lesson. In a full record, a lesson that was begun takes the place of one that was not.
func (r *Record) mark(m Mark) {
	m.Lesson = Lesson{Name: clip(m.Name), Number: min(max(m.Number, 0), maxCount), Title: clip(m.Title)}
	m.Begun = m.Begun || m.Finished || m.Skipped || m.SawAnswer
	if at := slices.IndexFunc(r.Lessons, func(known Mark) bool { return known.Name == m.Name }); at >= 0 {
		known := &r.Lessons[at]
		known.Lesson = m.Lesson
		known.Begun = known.Begun || m.Begun
		known.Finished = known.Finished || m.Finished
		known.Skipped = known.Skipped || m.Skipped
		known.SawAnswer = known.SawAnswer || m.SawAnswer
		return
	}
	if len(r.Lessons) < maxLessons {
		r.Lessons = append(r.Lessons, m)
		return
	}
	if spare := slices.IndexFunc(r.Lessons, func(known Mark) bool { return !known.Begun }); spare >= 0 && m.Begun {
		r.Lessons[spare] = m
	}
}

// addWrong keeps the newest wrong answers.
func (r *Record) addWrong(a Answer) {
	a = Answer{Question: clip(a.Question), Given: clip(a.Given)}
	if !slices.Contains(r.Wrong, a) {
		r.Wrong = append(r.Wrong[max(0, len(r.Wrong)-maxWrong+1):], a)
	}
}

func clip(text string) string { return fmt.Sprintf("%.*s", maxText, text) }
