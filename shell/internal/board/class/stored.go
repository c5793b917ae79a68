package class

import (
	"encoding/json"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
)

// studentParameter starts the name of the global parameter that holds what is kept of one student, as JSON text.
// An engine with a data folder stores its parameters, so the class lasts exactly as long as its users and vhosts.
const studentParameter = "stompsh-student:"

// kept is the part of a student that outlives the teacher's shell.
type kept struct {
	HasReported bool   `json:"has_reported"`
	Lesson      string `json:"lesson"`
	LessonName  string `json:"lesson_name"`
	Record      Record `json:"record"`
	Proof       proof  `json:"proof"`
}

// storedStudents passes over a parameter that it cannot read. That student's shell sends its record again.
func storedStudents(e *engine.Engine) map[string]*student {
	students := map[string]*student{}
	for _, p := range e.GlobalParameters() {
		name, isStudent := strings.CutPrefix(p.Name, studentParameter)
		text, _ := p.Value.(broker.String)
		s := &student{stored: text}
		if isStudent && len(students) < maxStudents && json.Unmarshal([]byte(text), &s.kept) == nil {
			students[name] = s
		}
	}
	return students
}

// store gives the engine what is kept of a student, if that has changed. After a failure, the next report tries again.
func (r *Roster) store(name string) {
	r.storing.Lock()
	defer r.storing.Unlock()
	r.mu.Lock()
	s := r.students[name]
	var text []byte
	if s != nil {
		text, _ = json.Marshal(s.kept) // It holds only text and numbers.
	}
	r.mu.Unlock()
	value := broker.String(text)
	if s != nil && value != s.stored && r.engine.SetGlobalParameters(broker.Parameter{Name: studentParameter + name, Value: value}) == nil {
		s.stored = value
	}
}
