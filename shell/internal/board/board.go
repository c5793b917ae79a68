// Package board serves the page that animates a broker, and tells it what has happened.
// The page asks a few times a second, so nothing waits for a browser, and nothing is done while none is open.
package board

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/board/class"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/secret"
)

const (
	engineRefresh = 200 * time.Millisecond
	liveRefresh   = 2 * time.Second
	// restFactor is the least wait after a look at the broker, as a multiple of how long that took.
	// It stops a large topology from keeping a processor busy.
	restFactor = 20
	// forgetAfter is how long a vhost's picture outlives its last viewer.
	forgetAfter = time.Minute
	// sampledFor is how long the page says that it shows a sample, after a message was last left out.
	sampledFor   = 3 * time.Second
	keptFindings = 8
)

// Board is the picture of one broker. It is safe for concurrent use.
type Board struct {
	// Class is nil unless there is one. It is set before the board is served.
	Class *class.Roster
	// ViewOnly takes away the box to publish from.
	ViewOnly bool

	secrets *secret.Masker
	target  atomic.Pointer[target.Target]
	// stop ends the server that Listen has started. It does nothing while Carry has set keepServing.
	stop        func() error
	keepServing atomic.Bool
	// lit holds a litRoute for each vhost that has one.
	lit sync.Map

	mu sync.Mutex // guards the rest
	// run is a random id. It changes with the server or the engine, so that a page knows to start afresh.
	run      string
	pictures map[string]*picture
	findings []event.Finding
	// sharedWith is an earlier board of the same engine, or nil. The engine keeps one sample, which only one
	// board may take, so that board answers for this one too.
	sharedWith *Board
	// numbered counts the messages seen on a live broker, which does not tell which delivery is of which publish.
	numbered uint64
}

// picture is what all the viewers of one vhost share.
type picture struct {
	secrets *secret.Masker

	asked time.Time
	// seen holds the movements on a live broker that have not been routed yet. Like asked, it is guarded by the board's lock.
	seen       []broker.Movement
	seenPartly bool

	mu       sync.Mutex // guards the rest, and is held during a look at the broker
	nextLook time.Time
	vhost    *snapshot.Vhost
	scene    json.RawMessage
	problem  string
	history  history
	// sampledAt is when a message was last left out.
	sampledAt time.Time
}

// New returns the board of a broker, which must have target.Admin.
func New(t *target.Target, secrets *secret.Masker) *Board {
	b := &Board{secrets: secrets, run: rand.Text(), pictures: map[string]*picture{}}
	b.target.Store(t)
	return b
}

// Show changes to another engine, as when a lesson starts afresh. Pages forget the old one, whose messages had the same numbers.
func (b *Board) Show(t *target.Target) {
	t.Engine.View("/").Movements() // This starts the sampling, so that what is sent before the next look is not missed.
	b.mu.Lock()
	defer b.mu.Unlock()
	b.target.Store(t)
	b.run = rand.Text()
	b.sharedWith = nil
	clear(b.pictures)
}

// sampler returns the board that takes the broker's movements for this one.
func (b *Board) sampler() *Board {
	b.mu.Lock()
	defer b.mu.Unlock()
	return cmp.Or(b.sharedWith, b)
}

func (b *Board) current() (t *target.Target, run string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.target.Load(), b.run
}

// pictureOf returns a vhost's picture, and takes the movements that have been seen there on a live broker.
// It also drops the pictures that nobody has asked for lately.
func (b *Board) pictureOf(vhost string) (p *picture, seen []broker.Movement, partial bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.pictures, func(_ string, p *picture) bool { return time.Since(p.asked) > forgetAfter })
	if b.pictures[vhost] == nil {
		b.pictures[vhost] = &picture{secrets: b.secrets}
	}
	p = b.pictures[vhost]
	p.asked = time.Now()
	seen, partial = p.seen, p.seenPartly
	p.seen, p.seenPartly = nil, false
	return p, seen, partial
}

// state is the answer to the page's question.
type state struct {
	Run        string            `json:"run"`
	Broker     string            `json:"broker"`
	Vhost      string            `json:"vhost"`
	Vhosts     []string          `json:"vhosts"`
	Scene      json.RawMessage   `json:"scene"`
	Problem    string            `json:"problem"`
	Moves      []json.RawMessage `json:"moves"`
	LastMove   int               `json:"lastMove"`
	Sampled    bool              `json:"sampled"`
	Remark     string            `json:"remark"`
	CanPublish bool              `json:"canPublish"`
	Findings   []event.Finding   `json:"findings"`
	Lit        *litRoute         `json:"lit"`
	Class      *classState       `json:"class"`
}

type classState struct {
	Students []event.Student     `json:"students"`
	Wrong    []event.WrongAnswer `json:"wrong"`
}

// stateOf looks at the broker if that is due, and returns the movements after a given one.
func (b *Board) stateOf(ctx context.Context, vhost string, after int) state {
	p, seen, partial := b.pictureOf(vhost)
	t, run := b.current()
	p.mu.Lock()
	defer p.mu.Unlock()
	if began := time.Now(); began.After(p.nextLook) {
		interval := liveRefresh
		if t.Engine != nil {
			interval = engineRefresh
			seen, partial = t.Engine.View(vhost).Movements()
			if partial && p.scene == nil {
				// Nobody was watching. The sample filled up when the last viewer left, so these are not the last messages.
				seen, partial = nil, false
			}
		}
		p.look(ctx, t, vhost)
		p.nextLook = time.Now().Add(max(interval, restFactor*time.Since(began)))
	}
	if partial {
		p.sampledAt = time.Now()
	}
	for _, m := range seen {
		p.add(m, t.Engine == nil)
	}
	moves, complete := p.history.after(after)
	// A page that has just opened is not told of what was dropped before it came.
	fellBehind := after > 0 && !complete
	s := state{
		Run:      run,
		Broker:   t.Label,
		Vhost:    vhost,
		Scene:    p.scene,
		Problem:  p.problem,
		Lit:      b.litIn(vhost),
		Moves:    moves,
		LastMove: p.history.last,
		Sampled:  fellBehind || time.Since(p.sampledAt) < sampledFor,
	}
	if t.Engine == nil {
		s.Remark = "Figures are up to 5 s old. Dots are only for what this shell or its proxy sees."
	}
	return s
}

// look keeps the old scene if it cannot get a new one, so that a short outage does not clear the page.
func (p *picture) look(ctx context.Context, t *target.Target, vhost string) {
	v, s, err := survey(ctx, t, vhost)
	if err != nil {
		p.problem = secret.Hide(err.Error())
		return
	}
	p.vhost = v
	p.problem = ""
	p.scene, _ = json.Marshal(secret.Without(p.secrets, s)) // It holds only text and numbers.
}

// add records a movement. needsRoute is true on a live broker, which does not tell where a message went.
func (p *picture) add(m broker.Movement, needsRoute bool) {
	if needsRoute && m.Kind == broker.MovePublished && p.vhost != nil {
		route, _ := p.vhost.Route(m.Message) // Without one, the dot ends at its exchange.
		m.Queues = route.Queues
		m.Bindings = route.Bindings()
	}
	if !p.history.add(secret.Without(p.secrets, moveOf(m))) {
		p.sampledAt = time.Now()
	}
}
