package clients

import (
	"sync/atomic"
	"time"

	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/output/finding"
)

// A side has missed its heart-beats once it has been silent for this many intervals.
// A peer may give up a little sooner, so less is enough if the connection is then closed.
const (
	silenceWhileOpen = 2.0
	silenceAtClose   = 1.5
)

// side is the client or the broker, as a sender.
type side struct {
	// listeningSince is in nanoseconds after start, or 0 while nobody is waiting for its bytes.
	listeningSince atomic.Int64
	// heartbeat is the longest that it has promised to be silent, or 0.
	heartbeat      time.Duration
	reportedSilent bool
	ended          bool
}

// start is the origin of listeningSince, which keeps that on the monotonic clock.
var start = time.Now()

func (c *client) Listening(d wiretap.Direction, listening bool) {
	var since time.Duration
	if listening {
		since = time.Since(start)
	}
	c.sides[d].listeningSince.Store(int64(since))
}

func (c *client) checkHeartbeats(now time.Time) {
	c.checkSilence(wiretap.ToBroker, now, silenceWhileOpen)
	c.checkSilence(wiretap.ToClient, now, silenceWhileOpen)
}

// checkSilence reports a side that has been silent for more than so many intervals, and returns whether it has.
func (c *client) checkSilence(d wiretap.Direction, now time.Time, intervals float64) bool {
	s := &c.sides[d]
	since := time.Duration(s.listeningSince.Load())
	if s.reportedSilent || s.heartbeat == 0 || since == 0 || c.leaving {
		return s.reportedSilent
	}
	silence := now.Sub(start) - since
	if silence.Seconds() <= intervals*s.heartbeat.Seconds() {
		return false
	}
	s.reportedSilent = true
	silence = silence.Round(100 * time.Millisecond)
	if d == wiretap.ToClient {
		c.find(finding.HeartbeatMissed, "broker", "the broker was silent for %v, though a heart-beat was due every %v; "+
			"look at its load, and at the network", silence, s.heartbeat)
		return true
	}
	c.find(finding.HeartbeatMissed, "client", "the client was silent for %v, though a heart-beat was due every %v, so the broker may close "+
		"the connection; do long work away from the connection's thread, or agree on a longer interval", silence, s.heartbeat)
	return true
}
