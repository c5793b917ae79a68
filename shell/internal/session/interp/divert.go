package interp

import (
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/link"
)

// This file sends a step's results somewhere other than the screen. All else stays there: notes, errors, traces, and
// above all the messages that arrive on subscriptions, which are acknowledged for having been shown.

// diversion is the output of the steps that run within Divert. A step may keep it, as proxy does,
// so what comes through it afterwards goes to the screen.
type diversion struct {
	*observedOutput
	// results is nil once the diversion has ended.
	results event.Output
	hub     *link.Hub
}

// Emit takes what a step itself reports.
func (d *diversion) Emit(e event.Event) {
	switch e.(type) {
	case event.Note, event.Error, event.Progress, event.Cue:
		d.emitTo(nil, e)
	default:
		d.emitTo(d.results, e)
	}
}

// answersAStep reports whether an event of a connection's is of a kind that a step can have as its result.
func answersAStep(e event.Event) bool {
	switch e := e.(type) {
	case event.Message:
		return e.Fetched
	case event.Subscribed, event.Unsubscribed, event.Sent, event.Settled, event.Transaction, event.Change,
		event.Connected, event.Disconnected:
		return true
	}
	return false
}

// Divert runs work, and sends the results of its steps to another output. The caller must flush that.
func (s *Session) Divert(results event.Output, work func() error) error {
	d := &diversion{observedOutput: s.out, results: results, hub: s.Hub}
	s.Reporter, s.out.diversion = Reporter{d}, d
	defer func() {
		s.Reporter, s.out.diversion = Reporter{s.out}, nil
		d.results = nil
	}()
	return work()
}
