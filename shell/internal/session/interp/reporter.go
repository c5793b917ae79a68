package interp

import (
	"fmt"
	"time"

	"stompsh/shell/internal/output/event"
)

// Reporter turns what a step has to say into events.
type Reporter struct{ event.Output }

// Note prints a remark beside the results.
func (r Reporter) Note(format string, args ...any) {
	r.Emit(event.Note{Text: fmt.Sprintf(format, args...)})
}

// Warn notes that an expectation has passed without showing anything.
func (r Reporter) Warn(format string, args ...any) {
	r.Emit(event.Note{Text: fmt.Sprintf(format, args...), Warning: true})
}

// Passed reports that an expectation held. It returns nil, for a handler to return.
func (r Reporter) Passed(format string, args ...any) error {
	r.Emit(event.Passed{Text: fmt.Sprintf(format, args...)})
	return nil
}

// Changed reports a change unless making it failed. It returns err.
func (r Reporter) Changed(err error, change event.Change) error {
	if err == nil {
		r.Emit(change)
	}
	return err
}

// progressEvery is how often progress is shown, and how long a run must last to show any.
const progressEvery = 200 * time.Millisecond

// Progress shows how far a long step has come.
type Progress struct {
	out    event.Output
	report event.Progress
	last   time.Time
	shown  bool
}

// NewProgress starts a count, as in "sent 5 of 10". A total of zero means that it is not known.
func (r Reporter) NewProgress(verb string, total int) *Progress {
	return &Progress{out: r.Output, report: event.Progress{Verb: verb, Total: total}, last: time.Now()}
}

// Set says how many are done.
func (p *Progress) Set(done int) {
	now := time.Now()
	if now.Sub(p.last) < progressEvery {
		return
	}
	p.report.Done = done
	p.last = now
	p.shown = true
	p.out.Emit(p.report)
}

// Finish clears the count from the screen.
func (p *Progress) Finish() {
	if p.shown {
		p.out.Emit(event.Progress{})
	}
}
