// Package save observes a session, and writes what was done as a script that passes.
package save

import (
	"context"
	"errors"
	"slices"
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
	pending journalEntry
	// blocks holds the test and retry steps that are running, outermost first.
	blocks   []*interp.Step
	lastStep time.Time
	// retried is true from a failed try until the next step after its block that could cause a message.
	retried bool
	// lastAct is when the last step began that could cause a message.
	lastAct time.Time
	count   int
	bytes   int
	full    bool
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
	// fileVariables names those in the file that it expanded.
	fileVariables []string

	// taking is nil unless it is an expect message, and lastBefore is the number of the latest message when it began.
	taking     *interp.Taking
	lastBefore int
	// expectError is the step that was typed after its refusal, if that names one.
	expectError string
	answer      answer
	block       blockPart
	// unsteady is true if its arrivals may be more or fewer in a replay, or come where no step can expect them.
	unsteady bool
	// implied is true if the step is left out because the end of its block runs it.
	implied bool

	// hoisted and wait are the plan's. They are the expectations that follow its arrivals, and how long to sleep after those.
	hoisted []journalEntry
	wait    time.Duration
}

// blockPart says whether an entry opens or closes a test or a retry.
type blockPart int

const (
	notABlock blockPart = iota
	opens
	closes
)

// answer is what an http or an exec step has got.
type answer struct {
	// family and variable are as in response and response.body.
	family, variable, text string
}

// variables names those that the entry's step uses.
func (e *journalEntry) variables() []string {
	return append(e.step.Undeferred().Variables(), e.fileVariables...)
}

type arrival struct {
	event.Message
	// after is how long it came after the last step that could have caused it.
	after time.Duration
	// outside is true if another program may have sent it, so that its ids and its turn may differ in a replay.
	outside bool
	// answered is true if it came to a reply step.
	answered bool
}

// Keep starts a journal of the session, for its save steps. timed says that time passes between steps, as at the prompt.
func Keep(s *interp.Session, timed bool) {
	s.Observe(&journal{session: s, timed: timed, lastStep: time.Now(), lastAct: time.Now()})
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
	j.flushArrivals()
	j.pending.lastBefore = j.session.Hub.Inbox().Last()
	j.pending.on = conn.Name
	if m := j.session.Hub.Inbox().Expected; m != nil {
		j.pending.expected = m.N
	}
	if j.timed {
		j.pending.idle += time.Since(j.lastStep)
	}
	j.lastStep = time.Now()
	if (&journalEntry{step: st}).acts() && !st.Has(interp.Expectation|interp.RunsOthers) {
		j.lastAct = j.lastStep
		j.retried = j.retried && j.inRetry()
	}
	if st.Has(interp.Tests | interp.Retries) {
		opening := j.pending
		opening.block, opening.step, opening.current = opens, st, conn.Name
		j.addLocals(&opening, j.session.Variables.Locals())
		j.blocks = append(j.blocks, st)
		j.end(opening, len(st.Text))
	}
}

// flushArrivals gives what arrived since the last step to that step.
func (j *journal) flushArrivals() {
	if len(j.entries) > 0 {
		last := &j.entries[len(j.entries)-1]
		last.arrivals = append(last.arrivals, j.pending.arrivals...)
		j.pending.arrivals = nil
	}
}

// BeforeTry lets the steps of a failed try be left out. What arrived meanwhile is kept, as arrivals of no step.
func (j *journal) BeforeTry(*interp.Step) (forget func()) {
	first := len(j.entries)
	return func() {
		j.retried = true
		for i := first; i < len(j.entries); i++ {
			j.entries[i].step, j.entries[i].block = nil, notABlock
		}
	}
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
	sub := j.session.Hub.Find(m.Connection).Subs.Find(m.Subscription)
	if m.Full || sub == nil || !j.grow(len(m.Frame.Body)) {
		return
	}
	m.Frame.Headers = slices.Clone(m.Frame.Headers)
	j.pending.arrivals = append(j.pending.arrivals, arrival{
		Message: m, after: time.Since(j.lastAct), answered: sub.Intake.Answer != nil,
		outside: !j.session.Hub.Clock().IsVirtual() || j.session.HasReached(),
	})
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
	entry.fileVariables = outcome.FileVariables
	entry.taking = outcome.Taken
	st := outcome.Step
	switch {
	case len(j.blocks) > 0 && j.blocks[len(j.blocks)-1] == st:
		j.flushArrivals()
		j.blocks = j.blocks[:len(j.blocks)-1]
		entry = journalEntry{block: closes, current: entry.current, arrivals: j.pending.arrivals}
	case st.Has(interp.CatchesRefusal) && outcome.Err == nil:
		j.keepExpectError(st)
	case (outcome.Err == nil || entry.refusal != nil && !st.Has(interp.TakesMessages)) && isSaved(outcome):
		j.addLocals(&entry, outcome.Locals)
		entry.step = st
		entry.answer = j.answerOf(st)
	}
	isTimedRun := st.Has(interp.Timed) && st.Has(interp.Repeats) && st.Call.Has("count")
	entry.unsteady = outcome.Implied || isTimedRun || j.retried || j.inRetry()
	entry.implied = outcome.Implied
	j.end(entry, len(st.Text)+len(entry.answer.text))
}

func (j *journal) inRetry() bool {
	return slices.ContainsFunc(j.blocks, func(block *interp.Step) bool { return block.Has(interp.Retries) })
}

// end adds an entry of so many bytes, and begins the next.
func (j *journal) end(entry journalEntry, bytes int) {
	j.pending = journalEntry{}
	j.lastStep = time.Now()
	if j.grow(bytes) {
		j.entries = append(j.entries, entry)
	}
}

func (j *journal) addLocals(entry *journalEntry, locals map[string]string) {
	entry.locals = locals
	for name := range locals {
		if j.session.Variables.IsGlobal(name) {
			entry.hidden = append(entry.hidden, name)
		}
	}
}

// keepExpectError gives a typed expect error to the refused step before it. Where it has no text, or a variable, the code is written.
func (j *journal) keepExpectError(st *interp.Step) {
	if len(j.entries) > 0 && st.Call.Has("TEXT") && len(st.Variables()) == 0 && !match.GeneratedName().MatchString(st.Text) {
		j.entries[len(j.entries)-1].expectError = st.Text
	}
}

// answerOf returns what a step has just got, if it is an http or an exec.
func (j *journal) answerOf(st *interp.Step) (a answer) {
	if st.Has(interp.Reaches) {
		a = map[string]answer{"http": {"response", "response.body", ""}, "exec": {"exec", "exec.output", ""}}[st.Entry.Name]
	}
	if a.variable != "" {
		a.text, _ = j.session.NewCall(st).Lookup()(a.variable) // A dry run has got nothing.
	}
	return a
}

// isSaved leaves out a step that could have written a file but only printed, such as a plain show.
// What a sourced file defers is saved when it runs.
func isSaved(outcome interp.Outcome) bool {
	st := outcome.Step
	if outcome.Implied || st.Has(interp.RunsOthers) && st.Later == nil {
		return false
	}
	if st.Later != nil {
		return !outcome.Sourced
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
