//go:build !windows

package bystander

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// words is what a visit's steps have asked for. This is the one place where the judge knows commands by name.
// A command that is not named here has asked for nothing, so a new one fails the test if it touches a message.
type words struct {
	// taken holds the queues whose messages may be taken, if they are then saved, answered or copied.
	taken []string
	// consumed holds those of them whose messages may also go for good once they have been shown or expected.
	consumed []string
	// moved holds those of them whose messages may be published again, and so come back in another order.
	moved []string
	// movedTo holds the destinations of those. An empty name stands for one that the messages choose.
	movedTo []string
	// purged holds the queues that are purged, and deleted the queues, exchanges and policies that are deleted.
	purged, deleted []string
	// unbound holds the bindings that are removed.
	unbound []binding
	// blind holds what a subscription names that cannot see the broker. It is a consumer like any other.
	blind []string
	// expected counts the messages that expectations and acks may use up without showing them.
	expected int
	// fed holds the queues and exchanges that steps give more messages, for which a full queue may drop its oldest, as its owner chose.
	fed []string
	// copies is true if a step may put the bystander's messages in a queue where they would not have been.
	copies bool
	// edits is true if a step may change the copies.
	edits bool
	// limited holds the patterns of the policies with a tight limit, which may be set on queues that are empty.
	limited []string
	// givesBack is true if a step returns some messages, and not others.
	givesBack bool
}

type binding struct{ exchange, queue string }

func wordsOf(v *visit) (w words) {
	var held []string
	settles := false
	for _, s := range v.acting() {
		switch strings.ToLower(s.name) {
		case "subscribe", "reply":
			w.taken = append(w.taken, s.subject())
			if leavesSettling(s) {
				held = append(held, s.subject())
			} else {
				w.consumed = append(w.consumed, s.subject())
			}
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
			w.movedTo = append(w.movedTo, s.object())
			fallthrough
		case "replay":
			w.copies = true
			// A replay that cannot see its queues' limits is a publish like any other, since it removes nothing.
			if s.name == "replay" && !v.withAPI {
				w.fed = append(w.fed, s.subject())
			}
			w.edits = w.edits || overlap(s.words, []string{"--set", "--set-header", "--remove-header"})
		case "resend":
			w.copies = true
			w.fed = append(w.fed, s.subject())
			// STOMP makes text of every header.
			w.edits = w.edits || v.overSTOMP || overlap(s.words, []string{"--set", "--set-body", "--set-header", "--remove-header"})
		case "queue purge":
			w.purged = append(w.purged, s.subject())
		case "queue delete", "exchange delete", "policy delete":
			w.deleted = append(w.deleted, s.subject())
		case "unbind":
			w.unbound = append(w.unbound, binding{s.subject(), s.object()})
		case "send", "request":
			w.fed = append(w.fed, s.subject())
		case "bind":
			w.fed = append(w.fed, s.object())
			w.copies = true
		case "policy set":
			if !s.has(looseLimit) {
				w.limited = append(w.limited, s.words[1])
			}
		case "import":
			if v.inputs[definitionsFile] == tightPolicy {
				w.limited = append(w.limited, ".*")
			}
		case "ack":
			settles = true
			// Under ack:client it covers all up to the number that it names, even where nothing is shown.
			for _, word := range s.words {
				upTo, _ := strconv.Atoi(word[strings.LastIndex(word, "-")+1:]) // Any other word adds nothing.
				w.expected += upTo
				if word == "all" {
					w.expected += math.MaxInt16
				}
			}
		case "nack":
			w.givesBack = true
			settles = settles || s.has("--no-requeue") || s.has("--undeliverable")
			w.edits = w.edits || s.has("--annotate")
		case "expect message":
			w.expected += countOf(s)
		}
	}
	if settles {
		w.consumed = append(w.consumed, held...)
	}
	return w
}

// leavesSettling is true of a subscription whose messages only a later step may acknowledge.
func leavesSettling(s step) bool {
	return overlap(s.words, []string{"client", "client-individual", "ack:client", "ack:client-individual"})
}

// empties reports whether a step removes all that a queue holds.
func (w words) empties(queue string) bool {
	return slices.Contains(w.purged, queue) || slices.Contains(w.deleted, queue)
}

// limits reports whether a step sets a tight limit on a queue.
func (w words) limits(queue string) bool {
	return slices.ContainsFunc(w.limited, func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(queue) })
}

// cuts reports whether a step removes something that a route depends on.
func (w words) cuts(r route) bool {
	onRoute := func(b binding) bool {
		return slices.Contains(r.through, b.exchange) && (b.queue == r.to.name || slices.Contains(r.through, b.queue))
	}
	return overlap(w.deleted, r.through) || slices.ContainsFunc(w.unbound, onRoute)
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
