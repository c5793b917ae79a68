package engine

import "stompsh/gateway/broker"

const (
	// maxRepeats limits the repeats that one dead letter may set off.
	maxRepeats = 10_000
	// A round may dead-letter maxCopies of the copies that it has made, and copiesPerMessage more for each message
	// that has fanned out. This bounds the memory of many small storms, whose dead letters all wait at once.
	maxCopies        = 100_000
	copiesPerMessage = 16
)

// stormGuard stops dead letters from multiplying under the lock. Full queues that dead-letter into one
// another would otherwise make a copy for every order in which they can be visited.
//
// A round is one call of routeDeadLetters. In it, each message may fan out once, and may pass down any
// chain of single queues. The copies that it makes by fanning out again are repeats, which count against
// its storm. The round as a whole also counts every copy that is dead-lettered again.
type stormGuard struct {
	// round is the number of the latest round, from 1.
	round   uint64
	inRound bool
	// fannedOut holds the messages that this round has given to several queues. Other queues may hold them too.
	fannedOut map[*broker.Message]bool
	// copies counts the dead letters that had fanned out in this round before they died.
	copies int
	// warned is true once this round has dropped a dead letter.
	warned bool
	// storm is that of the dead letter that is being routed or, between rounds, that of latest.
	storm *storm
	// latest is the last message that was dead-lettered between rounds. All its copies share a storm.
	latest *broker.Message
}

// storm is what one dead letter has set off, including the messages that it has pushed out of full queues.
type storm struct{ repeats int }

func (g *stormGuard) beginRound() { *g = stormGuard{round: g.round + 1, inRound: true} }

func (g *stormGuard) endRound() { *g = stormGuard{round: g.round} }

// noteDeath counts a new dead letter, and returns the storm that it belongs to.
func (g *stormGuard) noteDeath(env envelope) *storm {
	if !g.inRound && env.message != g.latest {
		g.latest = env.message
		g.storm = &storm{}
	}
	if g.hasFannedOut(env) {
		g.copies++
	}
	return g.storm
}

// hasFannedOut reports whether this round has given a message, or the one it was copied from, to several queues.
func (g *stormGuard) hasFannedOut(env envelope) bool {
	if !g.inRound {
		return false
	}
	return g.fannedOut[env.message] || env.meta != nil && env.meta.copiedIn == g.round
}

// noteCopies is told that a dead letter is about to be given, as next, to so many queues.
func (g *stormGuard) noteCopies(dead, next envelope, copies int) {
	if copies < 2 {
		return
	}
	next.meta.copiedIn = g.round
	if g.hasFannedOut(dead) {
		g.storm.repeats += copies
		return
	}
	if g.fannedOut == nil {
		g.fannedOut = map[*broker.Message]bool{}
	}
	g.fannedOut[dead.message] = true
}

// cuts reports whether a dead letter is to be dropped. One that has not yet fanned out never is.
func (g *stormGuard) cuts(d deadLetter) bool {
	tooMany := d.storm.repeats > maxRepeats || g.copies > maxCopies+copiesPerMessage*len(g.fannedOut)
	return tooMany && g.hasFannedOut(d.envelope)
}
