package class

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"stompsh/shell/internal/output/event"
)

// shownWrong limits the wrong answers that are listed of the class.
const shownWrong = 10

// Students lists the class by name.
func (r *Roster) Students() []event.Student {
	r.followAccounts()
	r.mu.Lock()
	defer r.mu.Unlock()
	columns := r.columns()
	rows := []event.Student{}
	for _, name := range slices.SortedFunc(maps.Keys(r.students), compareNames) {
		s := r.students[name]
		row := event.Student{
			Name:     name,
			Presence: s.presence(),
			Lesson:   s.Lesson,
			Hints:    s.Record.Hints,
			Failure:  s.failure,
			Lessons:  s.marksIn(columns),
		}
		if row.Presence == event.Here && s.task != "" {
			row.Task = s.task
			row.Stuck = int(time.Since(s.since).Seconds())
		}
		rows = append(rows, row)
	}
	return rows
}

// columns returns the lessons that the class is shown by: those that most students have, with the main course first.
// Only lessons that somebody has begun are added to that course. The caller holds mu.
func (r *Roster) columns() []event.LessonMark {
	lessons, students, begun := map[string]Lesson{}, map[string]int{}, map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(r.students)) {
		for _, m := range r.students[name].Record.Lessons {
			lessons[m.Name] = cmp.Or(lessons[m.Name], m.Lesson)
			students[m.Name]++
			begun[m.Name] = begun[m.Name] || m.Begun
		}
	}
	ranked := slices.SortedFunc(maps.Values(lessons), func(a, b Lesson) int {
		return cmp.Or(students[b.Name]-students[a.Name], a.Number-b.Number, cmp.Compare(a.Name, b.Name))
	})
	main := mainCourse(ranked, begun)
	numbered := map[int]Lesson{}
	var others []Lesson
	for _, l := range ranked {
		_, isTaken := numbered[l.Number]
		switch {
		case len(numbered)+len(others) == maxLessons:
		case l.Number > 0 && l.course() == main && !isTaken:
			numbered[l.Number] = l
		case begun[l.Name] && len(others) < len(letters):
			others = append(others, l)
		}
	}
	var columns []event.LessonMark
	for _, number := range slices.Sorted(maps.Keys(numbered)) {
		columns = append(columns, columnOf(numbered[number], strconv.Itoa(number)))
	}
	for i, l := range others {
		columns = append(columns, columnOf(l, letters[i:i+1]))
	}
	return columns
}

// letters head the lessons that are not of the main course.
const letters = "abcdefghijklmnopqrstuvwxyz"

// mainCourse returns the course of the first lesson that has been begun. Until then it is that of the first lesson.
func mainCourse(ranked []Lesson, begun map[string]bool) string {
	if len(ranked) == 0 {
		return ""
	}
	first := slices.IndexFunc(ranked, func(l Lesson) bool { return l.Number > 0 && begun[l.Name] })
	return ranked[max(first, 0)].course()
}

// course is the folder of a teacher's own course, and empty for the shipped one.
func (l Lesson) course() string {
	if folder, _, isOwn := strings.Cut(l.Name, "/"); isOwn {
		return folder
	}
	return ""
}

func columnOf(l Lesson, heading string) event.LessonMark {
	return event.LessonMark{Name: l.Name, Heading: heading, Title: l.Title, State: event.NotBegun}
}

// marksIn fills in a copy of the columns.
func (s *student) marksIn(columns []event.LessonMark) []event.LessonMark {
	marks := []event.LessonMark{}
	for _, column := range columns {
		if at := slices.IndexFunc(s.Record.Lessons, func(m Mark) bool { return m.Name == column.Name }); at >= 0 {
			column.State = s.Record.Lessons[at].state()
			column.SawAnswer = s.Record.Lessons[at].SawAnswer
			column.Current = column.Name == s.LessonName && s.presence() == event.Here
		}
		marks = append(marks, column)
	}
	return marks
}

func (m Mark) state() event.LessonState {
	switch {
	case m.Finished:
		return event.Finished
	case m.Skipped:
		return event.Skipped
	case m.Begun:
		return event.Begun
	}
	return event.NotBegun
}

// WrongAnswers lists those that the most students have given.
func (r *Roster) WrongAnswers() []event.WrongAnswer {
	r.mu.Lock()
	defer r.mu.Unlock()
	counts := map[Answer]int{}
	for _, s := range r.students {
		for _, a := range s.Record.Wrong {
			counts[a]++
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
