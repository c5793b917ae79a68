package shell

import (
	"context"
	"errors"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/link"
)

// journal is what has been done in a session, and what arrived, for save. It stops at the inbox's limits.
type journal struct {
	session *session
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
	step    *step
	refusal *broker.Refusal
	// idle is the time between the step before and this one.
	idle     time.Duration
	arrivals []arrival
	// expected is the number of the message behind ${message.…} when the step began.
	expected int
	// settled is the message that it acknowledged or rejected, or 0.
	settled int
	// headers are the -H flags of that ack or nack.
	headers []command.Value
	// named maps the queue names that a broker made up to the variables that stand for them.
	named map[string]string
	// on is the connection that it ran on, and current the one in use after it.
	on, current string
}

type arrival struct {
	event.Message
	// after is how long after the last step it came.
	after time.Duration
}

func (s *session) keepJournal(timed bool) {
	j := &journal{session: s, timed: timed, lastStep: time.Now()}
	s.journal, s.out.listener, s.afterStep = j, j.see, j.record
}

func (j *journal) grow(bytes int) bool {
	j.count, j.bytes = j.count+1, j.bytes+bytes
	if j.full = j.count > link.MaxKept || j.bytes > link.MaxKeptBytes; j.full {
		j.entries, j.pending = nil, journalEntry{}
	}
	return !j.full
}

// begin is called as a step starts.
func (j *journal) begin(conn *link.Conn) {
	if len(j.entries) > 0 {
		last := &j.entries[len(j.entries)-1]
		last.arrivals, j.pending.arrivals = append(last.arrivals, j.pending.arrivals...), nil
	}
	j.pending.on = conn.Name
	if m := j.session.hub.Inbox.Expected; m != nil {
		j.pending.expected = m.N
	}
	if j.timed {
		j.pending.idle += time.Since(j.lastStep)
	}
	j.lastStep = time.Now()
}

func (j *journal) see(e event.Event) {
	name := func(queue, variable string) {
		if generatedName.MatchString(queue) {
			if j.pending.named == nil {
				j.pending.named = map[string]string{}
			}
			j.pending.named[queue] = variable
		}
	}
	switch e := e.(type) {
	case event.Message:
		if c := j.session.hub.Find(e.Connection); !e.Full && c.Sub(e.Subscription) != nil && j.grow(len(e.Frame.Body)) {
			j.pending.arrivals = append(j.pending.arrivals, arrival{e, time.Since(j.lastStep)})
		}
	case event.Subscribed:
		name(e.Queue, "sub."+e.ID+".queue")
	case event.Change:
		if e.Action == "declared" {
			name(e.Name, "declared.queue")
		}
	}
}

func (j *journal) record(_ context.Context, st *step, err error) {
	entry := j.pending
	entry.step, entry.current = st, j.session.hub.Current.Name
	entry.refusal, _ = errors.AsType[*broker.Refusal](err)
	j.pending, j.lastStep = journalEntry{}, time.Now()
	if err != nil && entry.refusal == nil || st.is(unsaved...) || st.is("show") && !st.call.Has("save") {
		entry.step = nil
	}
	if j.grow(len(st.Text)) {
		j.entries = append(j.entries, entry)
	}
}

// unsaved are the commands that save leaves out. It writes expectations of its own, and source's steps one by one.
var unsaved = []string{"expect message", "expect error", "source", "save", "help", "exit", "watch"}
