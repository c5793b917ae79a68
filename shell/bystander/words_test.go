//go:build !windows

package bystander

import (
	"slices"
	"strconv"
	"strings"
)

// words is what a visit's steps have asked for. This is the one place that knows commands by name.
// A command that is not named here has asked for nothing, so a new one fails the test if it touches a message.
type words struct {
	// taken holds the queues whose messages may be taken, if they are then shown, saved, answered or copied.
	taken []string
	// moved holds those of them whose messages may be published again, and so come back in another order, or edited.
	moved []string
	// erased holds what is purged, deleted or unbound.
	erased []string
	// blind holds what a subscription names that cannot see the broker. It is a consumer like any other.
	blind []string
	// expected counts the messages that expectations may use up without showing them.
	expected int
	// publishes is true if a step adds messages or bindings, for which a full queue may drop its oldest, as its owner chose.
	publishes bool
	// copies is true if a step may put the bystander's messages in a queue where they would not have been.
	copies bool
	// limits is true if a policy with a tight limit may be set, which then applies to queues that were empty.
	limits bool
	// givesBack is true if a step returns some messages, and not others.
	givesBack bool
	// skips is true if an expectation asks to pass over the messages that it does not match.
	skips bool
}

func wordsOf(v *visit) (w words) {
	for _, s := range v.acting() {
		switch strings.ToLower(s.name) {
		case "subscribe", "reply":
			w.taken = append(w.taken, s.subject())
			w.publishes = w.publishes || s.name == "reply"
			if !v.withAPI {
				w.blind = append(w.blind, s.subject())
			}
		case "dump":
			if s.has("--take") {
				w.taken = append(w.taken, s.subject())
			}
		case "move":
			w.taken = append(w.taken, s.subject())
			w.moved = append(w.moved, s.subject())
			w.copies = true
		case "replay":
			w.copies = true
		case "queue purge", "queue delete", "exchange delete", "unbind", "policy delete":
			w.erased = append(w.erased, s.subject())
		case "send", "request":
			w.publishes = true
		case "bind":
			w.publishes, w.copies = true, true
		case "policy set", "import":
			w.limits = w.limits || !s.has(looseLimit)
		case "nack":
			w.givesBack = true
		case "expect message":
			w.expected += countOf(s)
			w.skips = w.skips || s.has("--skip")
		}
	}
	return w
}

func countOf(s step) int {
	at := slices.Index(s.words, "--count")
	if at < 0 {
		return 1
	}
	count, _ := strconv.Atoi(s.words[at+1])
	return count
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}
