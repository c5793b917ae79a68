package render

import (
	"fmt"
	"sync"
	"time"

	"stompsh/shell/internal/event"
)

// A person can read no more than this. What comes faster is counted instead of printed.
const (
	floodBurst     = 200
	floodPerSecond = 50
	floodSummary   = 500 * time.Millisecond
)

// FloodGate sums up a flood of arrivals, so that a slow terminal stalls neither the connection nor the prompt.
type FloodGate struct {
	mu     sync.Mutex // guards all of it, out included
	out    event.Output
	credit float64
	at     time.Time
	// While a flood lasts, timer is set and these count what has been held back.
	timer            *time.Timer
	messages, others int
	first, last      int
}

// NewFloodGate returns a gate before out. The caller must Close it.
func NewFloodGate(out event.Output) *FloodGate { return &FloodGate{out: out} }

// Emit passes the event on, unless it is part of a flood.
func (g *FloodGate) Emit(e event.Event) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch m := e.(type) {
	case event.Message:
		if !m.Full && !g.admit() {
			if g.messages++; g.messages == 1 {
				g.first = m.N
			}
			g.last = m.N
			return
		}
	case event.Trace, event.Receipt:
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
	g.credit, g.at = min(floodBurst, g.credit+now.Sub(g.at).Seconds()*floodPerSecond), now
	if g.credit < 1 {
		g.timer = time.AfterFunc(floodSummary, g.tick)
		return false
	}
	g.credit--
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
		g.out.Emit(event.Note{Text: fmt.Sprintf("%s came too fast to print (#%d to #%d); show N prints one", Count(g.messages, "more message"), g.first, g.last)})
	}
	if g.others > 0 {
		g.out.Emit(event.Note{Text: Count(g.others, "more line") + " of trace or receipts came too fast to print"})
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
