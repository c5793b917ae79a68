package inbox

import (
	"crypto/sha256"
	"slices"
)

// This file hides the messages of a failed test from the expectations of later ones.

// IsWaiting reports whether an expectation could still take the message.
func (m *Message) IsWaiting() bool { return !m.taken && len(m.waitlists) > 0 }

func (in *Inbox) after(n int) []*Message {
	at, _ := slices.BinarySearchFunc(in.kept, n+1, compareNumber)
	return in.kept[at:]
}

// OfferedAfter counts the messages after number n that any expectation could see, whether they have been taken or not.
func (in *Inbox) OfferedAfter(n int) (count int) {
	for _, m := range in.after(n) {
		if len(m.waitlists) > 1 { // One that a reply step answers is only on its subscription's.
			count++
		}
	}
	return count
}

// TakeAfter takes the waiting messages after number n, and counts them.
func (in *Inbox) TakeAfter(n int) (count int) {
	for _, m := range in.after(n) {
		if m.IsWaiting() {
			m.Take()
			count++
		}
	}
	return count
}

// likeness is what a message keeps when it is delivered again.
type likeness struct {
	destination string
	body        [sha256.Size]byte
}

func likenessOf(m *Message) likeness {
	return likeness{m.Frame.Headers.Get("destination"), sha256.Sum256(m.Frame.Body)}
}

// Disown keeps message n off the waitlists when it is delivered again.
func (in *Inbox) Disown(n int) {
	m := in.Get(n)
	if m == nil || len(m.waitlists) == 0 {
		return // In the second case it has been disowned before.
	}
	if in.disowned == nil {
		in.disowned = map[likeness]int{}
	}
	in.disowned[likenessOf(m)]++
}

// isDisowned reports whether a message that has come by a subscription is one that was disowned. Those are at the head of
// their queue, so once the subscription has had them all, a further one that looks the same is another.
func (in *Inbox) isDisowned(m *Message, subscription *Waitlist) bool {
	if len(in.disowned) == 0 || m.Frame.Headers.Get("redelivered") != "true" {
		return false
	}
	like := likenessOf(m)
	if subscription.disowned[like] >= in.disowned[like] {
		return false
	}
	if subscription.disowned == nil {
		subscription.disowned = map[likeness]int{}
	}
	subscription.disowned[like]++
	return true
}

// Renew is for the waitlist of a subscription that begins again, and so gets the disowned messages again.
func (w *Waitlist) Renew() { w.disowned = nil }
