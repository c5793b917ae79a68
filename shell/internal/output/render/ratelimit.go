package render

import (
	"fmt"
	"sync"
	"time"

	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/wording"
)

// These limit output to about what a person can read. Events that come faster are counted, not printed.
const (
	floodBurst     = 200
	floodPerSecond = 50
	floodSummary   = 500 * time.Millisecond
)

// FloodGate rate-limits messages, traces and receipts with a token bucket, and prints a summary of those it
// skips. This keeps a slow terminal from stalling the connection or the prompt. It passes every message that is
// acknowledged for having been shown, since those are held back at their broker.
type FloodGate struct {
	mu         sync.Mutex // guards all of it, out included
	out        event.Output
	tokens     float64
	refilledAt time.Time
	// timer is set while events are being skipped. It prints the summaries.
	timer *time.Timer
	// messages and others count the events skipped since the last summary.
	messages, others int
	// first and last are the numbers of the first and last skipped message.
	first, last int
}

// NewFloodGate returns a FloodGate that writes to out. The caller must Close it.
func NewFloodGate(out event.Output) *FloodGate { return &FloodGate{out: out} }

// Emit passes the event on, unless the rate limit skips it.
func (g *FloodGate) Emit(e event.Event) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch m := e.(type) {
	case event.Message:
		if !m.Full && !m.Paced && !m.Muted && !g.admit() {
			g.messages++
			if g.messages == 1 {
				g.first = m.N
			}
			g.last = m.N
			return
		}
	case event.Trace, event.Receipt, event.Frame:
		if !g.admit() {
			g.others++
			return
		}
	}
	g.out.Emit(e)
}

func (g *FloodGate) admit() bool {
	if g.timer != nil {
		return false
	}
	now := time.Now()
	g.tokens = min(floodBurst, g.tokens+now.Sub(g.refilledAt).Seconds()*floodPerSecond)
	g.refilledAt = now
	if g.tokens < 1 {
		g.timer = time.AfterFunc(floodSummary, g.tick)
		return false
	}
	g.tokens--
	return true
}

func (g *FloodGate) tick() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.timer == nil {
		return
	}
	if stillFlooding := g.messages+g.others > floodPerSecond; stillFlooding {
		g.timer.Reset(floodSummary)
	} else {
		g.timer = nil
	}
	g.summarise()
}

func (g *FloodGate) summarise() {
	if g.messages > 0 {
		text := fmt.Sprintf("%s came too fast to print (#%d to #%d); show N prints one",
			wording.Count(g.messages, "more message"), g.first, g.last)
		g.out.Emit(event.Note{Text: text})
	}
	if g.others > 0 {
		g.out.Emit(event.Note{Text: wording.Count(g.others, "more line") + " of trace, frames or receipts came too fast to print"})
	}
	g.messages, g.others = 0, 0
}

// Flush implements event.Output.
func (g *FloodGate) Flush() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.out.Flush()
}

// Close prints the last summary.
func (g *FloodGate) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.timer != nil {
		g.timer.Stop()
		g.timer = nil
	}
	g.summarise()
}
