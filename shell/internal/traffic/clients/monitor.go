// Package clients follows the connections of other programs, through a proxy or a listener, and says what is wrong with them.
//
// The connections' goroutines decode and analyse under one lock. They never wait for the shell's goroutine,
// which prints from a bounded backlog.
package clients

import (
	"context"
	"sync"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/finding"
)

const (
	// tickInterval is how often the rules that depend on time are applied.
	tickInterval = 250 * time.Millisecond
	// maxGone is how many clients that have left are still listed.
	maxGone = 50
)

// Advisor explains with what the shell knows of the broker. It is called on the shell's goroutine.
type Advisor interface {
	// Refusal returns the fix for a refusal. request is what was refused, as far as that is known.
	Refusal(ctx context.Context, vhost string, refusal *broker.Refusal, request Request) []string
	// Unrouted returns those of the messages that are known to reach no queue.
	Unrouted(ctx context.Context, vhost string, messages []*broker.Message) []*broker.Message
	// NearestMiss says why a message reaches no queue.
	NearestMiss(ctx context.Context, vhost string, m *broker.Message) []string
}

// Watch is how the clients of one proxy or listener are followed.
type Watch struct {
	Advisor Advisor
	// Shows says whether to print a frame. It is called on the shell's goroutine. If it is nil, none is printed.
	Shows func(event.Frame) bool
	// Heartbeats lets heart-beats be printed and kept.
	Heartbeats bool
	// Student is set for a class, and returns the student that a login means, if it is one. It is called under the monitor's lock.
	Student func(user string) (name string, isStudent bool)
	// Keep keeps frames for KeptAfter.
	Keep  bool
	Codec body.Codec
	// Dialect, unless it is zero, takes the place of the one that a STOMP server is recognised as.
	Dialect dialect.Dialect
	// OnFrame, if it is set, gets every frame, under the monitor's lock. asSent is the message that it carries, unmasked.
	OnFrame func(shown event.Frame, asSent event.Message)
	// OnTick, if it is set, is called on the shell's goroutine from time to time, while there are clients.
	OnTick func()
}

// Monitor follows all the clients of a shell. But for Open, its methods are for the shell's goroutine.
type Monitor struct {
	post    func(func(context.Context))
	out     event.Output
	watches []*Watch
	kept    keptFrames
	// announced holds the first finding with each code that has been printed.
	announced map[finding.Code]event.Finding

	mu          sync.Mutex // guards the rest, and all that the clients hold
	open        map[int]*client
	gone        []*client
	connections int
	frames      int
	backlog     backlog
	findings    tally
	keys        passingKeys
	// singleUses counts, for each application, the connections in a row that carried one message.
	singleUses map[string]streak
	// requeues counts how often a redelivered message has been given back, by its fingerprint.
	requeues map[uint64]int
	// unchecked holds the routes that the broker is yet to be asked about.
	unchecked []*route
	// ticker is nil while there is no client.
	ticker *time.Timer
	// tickPosted is true while tickOnShell is waiting to run.
	tickPosted bool
}

// New returns a monitor that prints to out. post must queue work for the shell's goroutine, without blocking.
func New(post func(func(context.Context)), out event.Output) *Monitor {
	return &Monitor{
		post:       post,
		out:        out,
		announced:  map[finding.Code]event.Finding{},
		open:       map[int]*client{},
		singleUses: map[string]streak{},
		requeues:   map[uint64]int{},
	}
}

// Add registers the watch of a proxy or listener that has opened.
func (m *Monitor) Add(w *Watch) { m.watches = append(m.watches, w) }

// Watching reports whether any proxy or listener has opened.
func (m *Monitor) Watching() bool { return len(m.watches) > 0 }

// Open returns the tap for a new client. Any goroutine may call it.
func (m *Monitor) Open(w *Watch, protocol wiretap.Protocol, peer string) wiretap.Tap {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.connections++
	c := newClient(m, w, protocol, peer)
	m.open[c.serial] = c
	if m.ticker == nil {
		m.ticker = time.AfterFunc(tickInterval, m.tick)
	}
	return c
}

func (m *Monitor) tick() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ticker == nil {
		return
	}
	now := time.Now()
	for _, c := range m.open {
		c.checkHeartbeats(now)
		c.checkPrefetch(now)
	}
	m.checkNearMisses(now)
	if !m.tickPosted {
		m.tickPosted = true
		m.post(m.tickOnShell)
	}
	if len(m.open) == 0 {
		m.ticker = nil
		return
	}
	m.ticker.Reset(tickInterval)
}

// tickOnShell does the part of a tick that asks the broker, or writes files.
func (m *Monitor) tickOnShell(ctx context.Context) {
	m.mu.Lock()
	m.tickPosted = false
	m.mu.Unlock()
	m.checkRoutes(ctx, false)
	for _, w := range m.watches {
		if w.OnTick != nil {
			w.OnTick()
		}
	}
}

// CatchUp looks for near misses, asks the broker about every route that has not been checked, and prints all that is waiting.
func (m *Monitor) CatchUp(ctx context.Context) {
	m.mu.Lock()
	m.findNearMisses(m.keys.takeBefore(time.Now().Add(-minArrivalTime)))
	m.mu.Unlock()
	m.checkRoutes(ctx, true)
	m.drain(ctx)
}

// Finding returns the first finding with that code that has been printed.
func (m *Monitor) Finding(code finding.Code) (event.Finding, bool) {
	f, found := m.announced[code]
	return f, found
}

// Summary counts the connections, frames and findings so far.
func (m *Monitor) Summary() event.Watched {
	m.mu.Lock()
	defer m.mu.Unlock()
	return event.Watched{Connections: m.connections, Frames: m.frames, Findings: m.findings.all()}
}

// Close prints what is left and, if any client came, the summary. The proxies and listeners must be closed first.
func (m *Monitor) Close(ctx context.Context) {
	m.mu.Lock()
	if m.ticker != nil {
		m.ticker.Stop()
		m.ticker = nil
	}
	m.mu.Unlock()
	m.CatchUp(ctx)
	if summary := m.Summary(); summary.Connections > 0 {
		m.out.Emit(summary)
	}
}
