// Package inbox numbers the messages that arrive, and keeps the latest for show and for expectations.
package inbox

import (
	"bytes"
	"iter"
	"slices"

	"stompsh/shell/internal/output/event"
)

// Limits on the messages kept for show and expect. The oldest go first.
const (
	MaxKept      = 100_000
	MaxKeptBytes = 128 << 20
)

// Message is a message that has arrived.
type Message struct {
	event.Message
	// NeedsAck is true if it came by a subscription whose messages the user must acknowledge.
	NeedsAck bool
	// Place is the broker and the vhost that it came from.
	Place Place
	// Draft is the text of an edit of it that has not been sent, or "".
	Draft string

	// taken is set once an expectation has matched it or passed over it, or it is no longer kept.
	taken     bool
	waitlists []*Waitlist
}

// Place is a vhost of a broker.
type Place struct {
	// Broker is the broker's label, and Host tells it from another with the same label.
	Broker, Host, Vhost string
}

func (p Place) String() string { return p.Broker + ", vhost " + p.Vhost }

// Inbox numbers messages, and keeps the latest.
type Inbox struct {
	// Expected is the last message that an expectation matched, or nil.
	Expected *Message

	last  int
	kept  []*Message
	bytes int
	// disowned counts the messages that failed tests have given back to their queues.
	disowned map[likeness]int
}

// Last returns the number of the latest message.
func (in *Inbox) Last() int { return in.last }

// Get returns message n, or nil if it has not come or is no longer kept.
func (in *Inbox) Get(n int) *Message {
	at, found := slices.BinarySearchFunc(in.kept, n, compareNumber)
	if !found {
		return nil
	}
	return in.kept[at]
}

// All yields the messages that are kept, oldest first.
func (in *Inbox) All() iter.Seq[*Message] { return slices.Values(in.kept) }

// Forgotten counts the messages that have come and are not kept.
func (in *Inbox) Forgotten() int { return in.last - len(in.kept) }

func compareNumber(m *Message, n int) int { return m.N - n }

// Number gives a message the next number.
func (in *Inbox) Number(m *Message) {
	in.last++
	m.N = in.last
}

// Keep holds the message that was numbered last, and puts it on the waitlists, of which its subscription's is the last.
// It may forget older ones to make room.
func (in *Inbox) Keep(m *Message, waitlists ...*Waitlist) {
	if len(waitlists) > 0 && in.isDisowned(m, waitlists[len(waitlists)-1]) {
		waitlists = nil
	}
	m.waitlists = waitlists
	in.kept = append(in.kept, m)
	in.bytes += m.Frame.Size()
	for _, w := range m.waitlists {
		w.messages = append(w.messages, m)
	}
	for len(in.kept) > MaxKept || in.bytes > MaxKeptBytes && len(in.kept) > 1 {
		oldest := in.kept[0]
		in.kept[0] = nil // The array would otherwise keep the message alive.
		in.kept = in.kept[1:]
		in.bytes -= oldest.Frame.Size()
		if !oldest.taken {
			for _, w := range oldest.waitlists {
				w.Overflowed++
			}
			oldest.Take()
		}
	}
}

// Take marks a message as dealt with by an expectation.
func (m *Message) Take() {
	m.taken = true
	for _, w := range m.waitlists {
		w.taken++
		for len(w.messages) > 0 && w.messages[0].taken {
			w.messages[0] = nil
			w.messages = w.messages[1:]
			w.taken--
		}
		// Those taken from the middle would otherwise be passed over by every later search.
		if w.taken > len(w.messages)/2 {
			w.messages = slices.DeleteFunc(w.messages, func(m *Message) bool { return m.taken })
			w.taken = 0
		}
	}
}

// maxLookBack limits the search for a duplicate.
const maxLookBack = 1000

// Duplicated returns an expected message that came by the same subscription as m, with the same destination and body, or nil.
func (in *Inbox) Duplicated(m *Message) *Message {
	for _, other := range slices.Backward(in.kept[max(0, len(in.kept)-maxLookBack):]) {
		sameWay := other.Subscription == m.Subscription && other.Frame.Headers.Get("destination") == m.Frame.Headers.Get("destination")
		if other != m && other.taken && sameWay && bytes.Equal(other.Frame.Body, m.Frame.Body) {
			return other
		}
	}
	return nil
}

// Waitlist holds the messages that no expectation has taken, on one subscription or one connection.
type Waitlist struct {
	// Overflowed counts those that were dropped from the inbox before they were expected.
	Overflowed int
	messages   []*Message
	// taken counts those among messages that have been taken out of turn.
	taken int
	// disowned counts those of the inbox's disowned messages that have come by its subscription.
	disowned map[likeness]int
}

// After returns the oldest waiting message whose number is above n, or nil.
func (w *Waitlist) After(n int) *Message {
	at, _ := slices.BinarySearchFunc(w.messages, n+1, compareNumber)
	for _, m := range w.messages[at:] {
		if !m.taken {
			return m
		}
	}
	return nil
}

// Oldest returns the next message to expect, or nil.
func (w *Waitlist) Oldest() *Message {
	if len(w.messages) == 0 {
		return nil
	}
	return w.messages[0]
}

// All returns the waiting messages, oldest first.
func (w *Waitlist) All() (waiting []*Message) {
	for _, m := range w.messages {
		if !m.taken {
			waiting = append(waiting, m)
		}
	}
	return waiting
}
