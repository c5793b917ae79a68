package class

import "stompsh/shell/internal/session/interp"

// attendance is how the class command finds a student's Reporter.
type attendance struct {
	interp.Hooks
	reporter *Reporter
}

// Attend makes a session that of a student. It must be called again for each new engine.
func (r *Reporter) Attend(s *interp.Session) {
	if r != nil {
		s.Observe(&attendance{reporter: r})
	}
}

// ReporterOf returns the Reporter of a student's session, or nil.
func ReporterOf(s *interp.Session) *Reporter {
	for _, each := range s.Observers() {
		if a, ok := each.(*attendance); ok {
			return a.reporter
		}
	}
	return nil
}
