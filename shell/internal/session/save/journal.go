// Package save observes a session, and writes what was done as a script that passes.
package save

import (
	"context"
	"errors"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/inbox"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/match"
)

// journal records a session's steps and the messages that arrived, for save. It stops at the inbox's limits.
type journal struct {
	session *interp.Session
	// timed is true where time passes between steps.
	timed   bool
	entries []journalEntry
	// pending is what has happened since the last step ended.
	pending  journalEntry
	lastStep time.Time
	count    int
	bytes    int
	full     bool
}

// journalEntry is one step. Its arrivals are those that came during it, or before the next.
type journalEntry struct {
	step    *interp.Step
	refusal *broker.Refusal
	// idle is the time between the step before and this one.
	idle     time.Duration
	arrivals []arrival
	// expected is the number of the message behind ${message.…} when the step began.
	expected int
	// naming holds the messages that it acted on by their numbers, or is nil.
	naming *interp.Naming
	// consented holds the harms that the user has said yes to.
	consented []guard.Harm
	// named maps the queue names that a broker made up to the variables that stand for them.
	named map[string]string
	// on is the connection that it ran on, and current the one in use after it.
	on, current string
	// locals are the variables of the loops and sourced files that it ran in.
	locals map[string]string
	// hidden names the locals that hide a variable of the session.
	hidden []string
	// passed names the variables that the for and source steps before it used.
	passed []string
}

type arrival struct {
	event.Message
	// after is how long after the last step it came.
	after time.Duration
}

// Keep starts a journal of the session, for its save steps. timed says that time passes between steps, as at the prompt.
func Keep(s *interp.Session, timed bool) {
	s.Observe(&journal{session: s, timed: timed, lastStep: time.Now()})
}

// journalOf returns the session's journal, or nil.
func journalOf(s *interp.Session) *journal {
	for _, observer := range s.Observers() {
		if j, ok := observer.(*journal); ok {
			return j
		}
	}
	return nil
}

// grow counts one more step or message, and reports whether there is room for it.
// A full journal cannot be saved, so it lets go of what it holds.
func (j *journal) grow(bytes int) bool {
	j.count++
	j.bytes += bytes
	j.full = j.count > inbox.MaxKept || j.bytes > inbox.MaxKeptBytes
	if j.full {
		j.entries = nil
		j.pending = journalEntry{}
	}
	return !j.full
}

// BeforeStep gives what arrived since the last step to that step, and notes the state that this one starts from.
func (j *journal) BeforeStep(st *interp.Step, conn *link.Conn) {
	if st.Has(interp.RunsOthers) {
		j.pending.passed = append(j.pending.passed, st.Variables()...)
	}
	if len(j.entries) > 0 {
		last := &j.entries[len(j.entries)-1]
		last.arrivals = append(last.arrivals, j.pending.arrivals...)
		j.pending.arrivals = nil
	}
	j.pending.on = conn.Name
	if m := j.session.Hub.Inbox().Expected; m != nil {
		j.pending.expected = m.N
	}
	if j.timed {
		j.pending.idle += time.Since(j.lastStep)
	}
	j.lastStep = time.Now()
}

// Event notes the messages that arrive, and the names that the broker makes up.
func (j *journal) Event(e event.Event) {
	switch e := e.(type) {
	case event.Message:
		j.addArrival(e)
	case event.Subscribed:
		j.addQueueName(e.Queue, "sub."+e.ID+".queue")
	case event.Change:
		if e.Action == "declared" {
			j.addQueueName(e.Name, "declared.queue")
		}
	}
}

// addArrival records a message, unless it is only being shown again or came by no subscription.
func (j *journal) addArrival(m event.Message) {
	if m.Full || j.session.Hub.Find(m.Connection).Subs.Find(m.Subscription) == nil {
		return
	}
	if j.grow(len(m.Frame.Body)) {
		j.pending.arrivals = append(j.pending.arrivals, arrival{m, time.Since(j.lastStep)})
	}
}

// addQueueName records which variable holds a queue's name, if the broker made that name up.
func (j *journal) addQueueName(queue, variable string) {
	if !match.GeneratedName().MatchString(queue) {
		return
	}
	if j.pending.named == nil {
		j.pending.named = map[string]string{}
	}
	j.pending.named[queue] = variable
}

// AfterStep ends the pending entry. A step that cannot be replayed is left out, but its arrivals are kept.
func (j *journal) AfterStep(_ context.Context, outcome interp.Outcome) {
	entry := j.pending
	entry.current = j.session.Hub.Current.Name
	entry.naming = outcome.Named
	entry.consented = outcome.Consented
	entry.refusal, _ = errors.AsType[*broker.Refusal](outcome.Err)
	if (outcome.Err == nil || entry.refusal != nil) && isSaved(outcome) {
		entry.locals = outcome.Locals
		for name := range outcome.Locals {
			if j.session.Variables.IsGlobal(name) {
				entry.hidden = append(entry.hidden, name)
			}
		}
		entry.step = outcome.Step
	}
	j.pending = journalEntry{}
	j.lastStep = time.Now()
	if j.grow(len(outcome.Step.Text)) {
		j.entries = append(j.entries, entry)
	}
}

// isSaved leaves out a step that could have written a file but only printed, such as a plain show.
// What a sourced file or a test defers is saved when it runs.
func isSaved(outcome interp.Outcome) bool {
	st := outcome.Step
	if st.Later != nil {
		return !outcome.Enclosed
	}
	if st.Entry != nil && st.Entry.Name == "set" {
		name, _ := st.Call.Literal("NAME")
		if _, local := outcome.Locals[name]; local {
			return false // A local variable is set before each step that uses it.
		}
	}
	if st.Has(interp.WritesFile) && !st.Call.HasKind(params.File) {
		return false
	}
	return !st.Has(interp.Unsaved)
}
