// Package link holds the shell's connections, and the messages that have come over them.
//
// Everything here runs on the shell's one goroutine. Brokers' goroutines only post to the hub's
// mailbox, which Pump empties.
package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/shell/internal/connect/cleanup"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/files/msgfile"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/inbox"
	"stompsh/shell/internal/session/link/mailbox"
	"stompsh/shell/internal/session/link/outside"
)

// Options configure a Hub.
type Options struct {
	// Interactive lets an engine's clock run by itself, and a lost connection end nothing.
	Interactive bool
	// Scripted keeps an engine's clock stopped even so, as in a script.
	Scripted bool
	// EmbeddedOnly refuses listeners and live brokers, so that nothing from outside has an effect.
	EmbeddedOnly bool
	// Forget keeps no message once it has been printed.
	Forget bool
	// NoOutput says that nobody would see a message, because standard output is closed.
	NoOutput bool
	// Unseen says that nobody reads what is printed, so that printing a message does not count as showing it.
	Unseen bool
	// Paced says that a person reads what is printed as it comes, so that a flood must be held back.
	Paced bool
	// SparesFolder is where messages on their last delivery are kept while the shell has them.
	SparesFolder string
	// CleanUp keeps track of what is made on live brokers, for Hub.CleanUp.
	CleanUp bool
	// Engine holds the limits of every engine, and the data folder of the first.
	Engine engine.Options
}

// Hub is all of a shell's connections.
type Hub struct {
	// Current is the connection in use.
	Current *Conn
	// OnPublish, if it is set before a connection opens, is told of each message that a broker has confirmed. It may be
	// called on any goroutine. Over STOMP it is not told of those in a transaction, or of a repeat of the SEND before.
	OnPublish func(t *target.Target, vhost string, m *broker.Message)
	// OnSend are told of each SEND as it leaves, before it can come back by a subscription. They must not keep the request.
	OnSend []func(*Conn, adapter.Request)

	mailbox   *mailbox.Mailbox
	outside   *outside.Ports
	clock     Clock
	custodian Custodian
	// waits counts the calls of Wait that are in progress.
	waits atomic.Int32
	inbox inbox.Inbox
	// lastSend is the last SEND that a step made, on lastSender.
	lastSend   adapter.Request
	lastSender *Conn
	// hushes is nil except during Conn.Hush.
	hushes func(m event.Message, mustShow bool) bool

	// label starts the names by which a live broker lists this shell's connections.
	label   string
	options Options
	out     event.Output
	targets []*target.Target
	records map[*target.Target]records
	// authorship is filled only if the hub is to clean up.
	authorship *cleanup.Authorship
	conns      []*Conn
	recordings msgfile.Recordings
	// lateRefusal is one that a server without receipts sent as its connection was being closed.
	lateRefusal   error
	sessions      int
	tracing       bool
	performatives *performatives
	// reactions are what arrivals have made due, such as answers. They wait while a step is sending, unless
	// it pauses, because their confirms would otherwise be counted with the step's.
	reactions []func(context.Context)
	// byItself is true while a reaction or a reconnection runs.
	byItself bool
	// sending is the run of SENDs in progress, or nil.
	sending *sendRun
	// fault is what ends a script from outside any step: a lost connection, or output that cannot be written.
	fault error
}

// NewHub returns a hub whose one connection, main, is not yet open.
func NewHub(a target.Address, out event.Output, options Options) (*Hub, error) {
	traced := &performatives{Output: out}
	out = traced
	h := &Hub{
		performatives: traced,
		label:         fmt.Sprintf("stompsh[%d] ", os.Getpid()),
		options:       options,
		out:           out,
		records:       map[*target.Target]records{},
		mailbox:       mailbox.New(out),
		recordings:    msgfile.Recordings{},
		authorship:    cleanup.NewAuthorship(),
	}
	traced.mailbox = h.mailbox
	h.clock.hub = h
	h.custodian.hub = h
	h.outside = outside.New(h.mailbox, out, h.clock.run)
	if options.EmbeddedOnly {
		h.outside.Refusal = errEmbeddedOnly
	}
	first, err := h.Target(a)
	if err != nil {
		return nil, err
	}
	h.Current = h.Add("main", first)
	return h, nil
}

var errEmbeddedOnly = errors.New("a lesson keeps to its own engine; " +
	"for other brokers and clients, start stompsh by itself")

// Target returns the broker at an address. Each kind of embedded engine is started once.
func (h *Hub) Target(a target.Address) (*target.Target, error) {
	for _, t := range h.targets {
		if t.Address == a || a.Protocol == target.Embedded && t.Label == a.Label {
			return t, nil
		}
	}
	if h.options.EmbeddedOnly && a.Protocol != target.Embedded {
		return nil, errEmbeddedOnly
	}
	options := h.options.Engine
	options.StopClock = !h.options.Interactive || h.options.Scripted
	h.options.Engine.DataDir = "" // Only the first broker gets the data folder.
	t, err := target.New(a, options)
	if err != nil {
		return nil, err
	}
	if t.Engine != nil && t.Engine.Recovery() != "" {
		h.note("%s", t.Engine.Recovery())
	}
	if t.Engine != nil {
		t.Engine.OnWarning(func(text string) { h.mailbox.PostEvent(event.Note{Text: text}) })
	}
	if a.IgnoredParameters != "" {
		h.note("ignored in the URL, as unknown or as needing TLS: %s", a.IgnoredParameters)
	}
	if h.options.Interactive {
		t.StartSearch()
	}
	h.targets = append(h.targets, t)
	h.records[t] = newRecords(t, h.authorship)
	h.SetTrace(h.tracing)
	return t, nil
}

// InheritReadOnly makes an address read-only if it leads to another node of a read-only broker that is in use.
func (h *Hub) InheritReadOnly(ctx context.Context, a target.Address) target.Address {
	for _, t := range h.targets {
		if t.ReadOnly && !a.ReadOnly && !a.Writable && a.SharesCluster(ctx, t.Address) {
			a.ReadOnly = true
			a.ReadOnlyAs = cmp.Or(t.ReadOnlyAs, t.Label)
		}
	}
	return a
}

// Add makes a connection that is not yet open, in place of any closed one of that name.
func (h *Hub) Add(name string, t *target.Target) *Conn {
	c := h.Find(name)
	if c == nil {
		c = newConn(h, name, t)
		h.conns = append(h.conns, c)
	}
	c.Target = t
	c.login = nil
	return c
}

// Remove forgets a connection that never opened.
func (h *Hub) Remove(c *Conn) {
	h.conns = slices.DeleteFunc(h.conns, func(other *Conn) bool { return other == c })
}

// Find returns the named connection, or nil.
func (h *Hub) Find(name string) *Conn {
	for _, c := range h.conns {
		if c.Name == name {
			return c
		}
	}
	return nil
}

// Mailbox returns where other goroutines post work for Pump.
func (h *Hub) Mailbox() *mailbox.Mailbox { return h.mailbox }

// Outside returns the listeners and proxies.
func (h *Hub) Outside() *outside.Ports { return h.outside }

// Clock returns the time that steps go by.
func (h *Hub) Clock() *Clock { return &h.clock }

// Custodian returns what acknowledges messages for the user.
func (h *Hub) Custodian() *Custodian { return &h.custodian }

// Recordings returns the files of --record, which stay open until the hub closes.
func (h *Hub) Recordings() msgfile.Recordings { return h.recordings }

// Inbox returns the messages of all the connections.
func (h *Hub) Inbox() *inbox.Inbox { return &h.inbox }

// LastSend returns the last SEND that a step made, and its connection, which is nil if there has been none.
func (h *Hub) LastSend() (adapter.Request, *Conn) { return h.lastSend, h.lastSender }

// Conns returns the connections, oldest first.
func (h *Hub) Conns() []*Conn { return h.conns }

// SetTrace turns tracing on or off.
func (h *Hub) SetTrace(on bool) {
	h.tracing = on
	h.performatives.isOn.Store(on)
	h.outside.SetTrace(on)
	for _, t := range h.targets {
		if t.Engine == nil {
			continue
		}
		t.Engine.Observe(nil)
		if on {
			t.Engine.Observe(func(e broker.Event) { h.mailbox.PostEvent(traceOfEngine(e)) })
		}
	}
}

func (h *Hub) note(format string, args ...any) {
	h.out.Emit(event.Note{Text: fmt.Sprintf(format, args...)})
}

func (h *Hub) hangUp() {
	h.SetTrace(false)
	ctx, cancel := grace.CleanupContext(context.Background())
	defer cancel()
	for _, c := range h.conns {
		c.transactions.noteOpen()
		c.hangUp(ctx)
	}
}

// Close disconnects every connection without reporting it, and stops the listeners and engines.
func (h *Hub) Close() (err error) {
	h.hangUp()
	err = errors.Join(h.lateRefusal, h.recordings.Close(), h.outside.Close())
	for _, t := range h.targets {
		err = errors.Join(err, t.Close())
	}
	return err
}

// Restart restarts an engine, and reopens the connections that were open to it.
func (h *Hub) Restart(ctx context.Context, t *target.Target) error {
	t.Engine.Restart()
	for _, c := range h.conns {
		if c.Target != t || !c.IsOpen() {
			continue
		}
		c.drop("")
		c.wasOpened = false // the restart is reported as a whole
		if err := c.Open(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Borrow makes a connection for the length of one step. It opens when it is first used, and release closes and forgets it.
func (h *Hub) Borrow(t *target.Target) (_ *Conn, release func()) {
	c := h.Add("to broker", t) // No user's connection can have a space in its name.
	return c, func() {
		ctx, cancel := grace.CleanupContext(context.Background())
		defer cancel()
		c.hangUp(ctx)
		h.Remove(c)
	}
}

// Tracing reports whether trace is on.
func (h *Hub) Tracing() bool { return h.tracing }

// KeepsMessages is false if nothing is kept once it has been printed.
func (h *Hub) KeepsMessages() bool { return !h.options.Forget }

// Remember says whether the messages that arrive from now on are kept for expectations.
func (h *Hub) Remember(keep bool) { h.options.Forget = !keep }

// Unopened returns a connection to a vhost that is not among the hub's. It is for looking through the engine or the API.
func (h *Hub) Unopened(t *target.Target, vhost string) *Conn {
	c := newConn(h, "advice", t)
	c.login = frames.Headers{{Name: "host", Value: vhost}}
	return c
}
