package engine

import "stompsh/gateway/broker"

// maxRepeats limits the repeats that one dead letter may set off.
const maxRepeats = 10_000

// stormGuard stops dead letters from multiplying under the lock. Full queues that dead-letter into one
// another would otherwise make a copy for every order in which they can be visited.
//
// A round is one call of routeDeadLetters. A repeat is one of several copies that a round has made of a
// dead letter, when that same round dead-letters it again. Only repeats are counted and dropped. A
// message that was queued before the round is none, nor is one that passes down a plain chain of queues.
type stormGuard struct {
	// round is the number of the latest round, from 1.
	round   uint64
	inRound bool
	// repeats is the counter of the dead letter that is being routed or, between rounds, that of latest.
	repeats *int
	// latest is the last message that was dead-lettered between rounds. All its copies share a counter.
	latest *broker.Message
}

func (g *stormGuard) beginRound() { *g = stormGuard{round: g.round + 1, inRound: true} }

func (g *stormGuard) endRound() { *g = stormGuard{round: g.round} }

// noteCopies records in a dead letter whether it is about to be given to more than one queue.
func (g *stormGuard) noteCopies(meta *messageMeta, copies int) {
	meta.copiedIn = 0
	if copies > 1 {
		meta.copiedIn = g.round
	}
}

// admit reports whether a message may be dead-lettered. Afterwards g.repeats is the counter for it.
func (g *stormGuard) admit(env envelope) bool {
	if !g.inRound {
		if env.message != g.latest {
			g.latest = env.message
			g.repeats = new(0)
		}
		return true
	}
	if env.meta == nil || env.meta.copiedIn != g.round {
		return true
	}
	*g.repeats++
	return *g.repeats <= maxRepeats
}
