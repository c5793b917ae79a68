// Package board serves the page that animates a broker, and tells it what has happened.
// The page asks a few times a second, so nothing waits for a browser, and the broker is not looked at while none is open.
package board

import (
	"crypto/rand"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"stompsh/shell/internal/board/class"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/secret"
)

const (
	// forgetAfter is how long a vhost's picture outlives its last viewer.
	forgetAfter  = time.Minute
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

	// seen has the movements on a live broker. An engine keeps its own.
	seen sightings

	mu sync.Mutex // guards the rest
	// run is a random id. It changes with the server or the engine, so that a page knows to start afresh.
	run      string
	pictures map[string]*picture
	findings []event.Finding
}

// New returns the board of a broker, which must have target.Admin.
func New(t *target.Target, secrets *secret.Masker) *Board {
	b := &Board{secrets: secrets, run: rand.Text(), pictures: map[string]*picture{}}
	b.target.Store(t)
	return b
}

// Show changes to another engine, as when a lesson starts afresh. Pages forget the old one, whose messages had the same numbers.
func (b *Board) Show(t *target.Target) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.target.Store(t)
	b.run = rand.Text()
	clear(b.pictures)
}

// pictureOf returns a vhost's picture, and the run that it belongs to. It drops those that nobody has asked for lately.
func (b *Board) pictureOf(vhost string) (_ *picture, run string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.pictures, func(_ string, p *picture) bool { return time.Since(p.asked) > forgetAfter })
	p := b.pictures[vhost]
	if p == nil {
		p = &picture{secrets: b.secrets, target: b.target.Load(), name: vhost, seen: &b.seen}
		b.pictures[vhost] = p
	}
	p.asked = time.Now()
	return p, b.run
}
