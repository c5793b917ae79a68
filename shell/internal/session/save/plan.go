package save

import (
	"slices"
	"strings"
	"time"

	"stompsh/shell/internal/session/interp"
)

// This file decides which step of the script takes each message, and where that step stands.

// plan is a copy of the journal's entries, in which each typed expectation stands where a replay can meet it.
type plan struct {
	entries []journalEntry
	// messages holds the arrivals in their order, and byNumber the same.
	messages []*plannedMessage
	byNumber map[int]*plannedMessage
}

type plannedMessage struct {
	*arrival
	// entry is the index of the entry that it came in.
	entry int
	// typed is true if a typed expectation has matched it.
	typed bool
	// ignored is true if the script need not expect it, since it may not come again or may be taken unseen.
	ignored bool
	// named is true if a step has acted on it by its number.
	named bool
}

func newPlan(entries []journalEntry) *plan {
	p := &plan{entries: slices.Clone(entries), byNumber: map[int]*plannedMessage{}}
	for i, e := range entries {
		for j := range e.arrivals {
			m := &plannedMessage{arrival: &e.arrivals[j], entry: i, ignored: e.unsteady}
			p.messages = append(p.messages, m)
			p.byNumber[m.N] = m
		}
	}
	for _, e := range entries {
		if e.step != nil && e.naming != nil {
			for _, m := range p.numbered(e.naming.Numbers) {
				m.named = true
				m.ignored = false
			}
		}
		if e.isTypedExpectation() || e.implied && e.taking != nil {
			for _, m := range p.numbered(e.taking.Matched) {
				m.typed = true
			}
		}
	}
	for i, e := range entries {
		if e.isTypedExpectation() {
			p.ignoreSkipped(i)
			p.hoist(i)
		}
	}
	return p
}

// numbered returns those of the messages that came by a subscription.
func (p *plan) numbered(numbers []int) (found []*plannedMessage) {
	for _, n := range numbers {
		if m := p.byNumber[n]; m != nil {
			found = append(found, m)
		}
	}
	return found
}

func (e *journalEntry) isTypedExpectation() bool { return e.step != nil && e.taking != nil }

// acts reports whether an entry's step could cause a message, or depend on one having come.
func (e *journalEntry) acts() bool {
	return e.step != nil && !e.isTypedExpectation() && !e.step.Has(interp.OnlyLooks) &&
		(e.step.Entry == nil || !slices.Contains([]string{"set", "sleep", "echo"}, e.step.Entry.Name))
}

// sees reports whether a message is among those that a typed expectation looks at.
func (e *journalEntry) sees(m *plannedMessage) bool {
	return m.Connection == e.on && (e.taking.Subscription == m.Subscription || e.taking.Subscription == "" && !m.answered)
}

// ignoreSkipped leaves unexpected what a --skip has passed over, and what it would pass over if that came sooner.
func (p *plan) ignoreSkipped(i int) {
	e := p.entries[i]
	if !e.step.Call.Has("skip") {
		return
	}
	for _, m := range append(p.numbered(e.taking.Skipped), p.rivals(i)...) {
		m.ignored = !m.named || m.entry >= i && slices.Contains(e.taking.Skipped, m.N)
	}
}

const (
	// thinkingTime is a pause after which a step's messages have all come, so that later ones are another step's.
	thinkingTime = time.Second
	// maxRivals limits how many later messages are looked at for each typed expectation.
	maxRivals = 200
)

// rivals returns the messages from outside that came too late to be in a typed expectation's way, but may come sooner in a replay.
func (p *plan) rivals(i int) []*plannedMessage { return p.rivalsOf(p.entries[i], i) }

// rivalsOf is rivals for an expectation that stands before the arrivals of entry i.
func (p *plan) rivalsOf(e journalEntry, i int) (found []*plannedMessage) {
	first, _ := slices.BinarySearchFunc(p.messages, i, func(m *plannedMessage, entry int) int { return m.entry - entry })
	at := i
	for _, m := range p.messages[first:min(len(p.messages), first+maxRivals)] {
		for ; at < m.entry; at++ {
			if next := &p.entries[at+1]; next.acts() && next.idle >= thinkingTime {
				return found
			}
		}
		if m.outside && !m.typed && e.sees(m) {
			found = append(found, m)
		}
	}
	return found
}

// hoist moves a typed expectation up to where its messages came, if the steps between may depend on those.
// One that would mean something else there stays, and the script waits for the messages instead.
func (p *plan) hoist(i int) {
	e := p.entries[i]
	taken := p.numbered(e.taking.Matched)
	if len(taken) == 0 {
		return
	}
	last := taken[len(taken)-1]
	if last.entry >= i || !slices.ContainsFunc(taken, func(m *plannedMessage) bool { return m.outside || m.named }) {
		return
	}
	acted, sameSetting := false, p.entries[last.entry].current == e.current && !p.entries[last.entry].unsteady
	for _, between := range p.entries[last.entry+1 : i] {
		acted = acted || between.acts()
		sameSetting = sameSetting && between.block == notABlock
	}
	isSteady := func(name string) bool { return name == "run" || strings.HasPrefix(name, "env.") }
	switch home := &p.entries[last.entry]; {
	case !acted:
	case sameSetting && !slices.ContainsFunc(e.step.Variables(), func(name string) bool { return !isSteady(name) }):
		moved := e
		moved.arrivals, moved.hoisted = nil, nil
		home.hoisted = append(slices.Clip(home.hoisted), moved)
		p.entries[i].step = nil
	case last.outside && !home.unsteady:
		home.wait = max(home.wait, timeFor(last.after))
	}
}

// timeFor returns how long to sleep for a message that has taken so long to come.
func timeFor(took time.Duration) time.Duration {
	return (2*took + 500*time.Millisecond).Round(100 * time.Millisecond)
}
