package engine

import "stompsh/gateway/broker"

// maxRepeats limits the repeats that one dead letter may set off.
const maxRepeats = 10_000

// stormGuard stops dead letters from multiplying under the lock. Full queues that dead-letter into one
// another would otherwise make a copy for every order in which they can be visited.
//
// A round is one call of routeDeadLetters. In it, each message may fan out once, and may pass down any
// chain of single queues. The copies that it makes by fanning out again are repeats. Only those are counted.
type stormGuard struct {
	// round is the number of the latest round, from 1.
	round   uint64
	inRound bool
	// fannedOut holds the messages that this round has given to several queues. Other queues may hold them too.
	fannedOut map[*broker.Message]bool
	// storm is that of the dead letter that is being routed or, between rounds, that of latest.
	storm *storm
	// latest is the last message that was dead-lettered between rounds. All its copies share a storm.
	latest *broker.Message
}

// storm is what one dead letter has set off, including the messages that it has pushed out of full queues.
type storm struct {
	repeats, dropped int
}

func (g *stormGuard) beginRound() { *g = stormGuard{round: g.round + 1, inRound: true} }

func (g *stormGuard) endRound() { *g = stormGuard{round: g.round} }

// stormOf returns the storm that a new dead letter belongs to.
func (g *stormGuard) stormOf(m *broker.Message) *storm {
	if !g.inRound && m != g.latest {
		g.latest = m
		g.storm = &storm{}
	}
	return g.storm
}

// hasFannedOut reports whether this round has given a message, or the one it was copied from, to several queues.
func (g *stormGuard) hasFannedOut(env envelope) bool {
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
	return d.storm.repeats > maxRepeats && g.hasFannedOut(d.envelope)
}
