package shell

import (
	"time"

	"stompsh/shell/internal/event"
)

// progressEvery is how often progress is shown, and how long a run must last to show any.
const progressEvery = 200 * time.Millisecond

type progress struct {
	session *session
	report  event.Progress
	last    time.Time
	shown   bool
}

// newProgress takes a total of zero to mean that it is not known.
func (s *session) newProgress(verb string, total int) *progress {
	return &progress{session: s, report: event.Progress{Verb: verb, Total: total}, last: time.Now()}
}

func (p *progress) set(done int) {
	if now := time.Now(); now.Sub(p.last) >= progressEvery {
		p.report.Done, p.last, p.shown = done, now, true
		p.session.emit(p.report)
	}
}

func (p *progress) finish() {
	if p.shown {
		p.session.emit(event.Progress{})
	}
}
