// Package engine is the embedded broker. It behaves as RabbitMQ 4.2 does on one node.
//
// One mutex guards all of an engine's state. There is no goroutine and no OS timer per queue or
// message: each operation runs to its end under the lock, so the same operations at the same
// clock times always have the same results.
package engine

import (
	"cmp"
	"context"
	"crypto/subtle"
	"fmt"
	"maps"
	"slices"
	"sync"

	"stompsh/gateway/broker"
)

// Options configure an Engine. The zero value is a broker with the vhost "/" and the login guest/guest.
type Options struct {
	// Vhosts exist from the start, beside "/".
	Vhosts []string
	// User and Password are the one login.
	User, Password string
	// StopClock starts the clock at a fixed date, from which only Advance moves it.
	StopClock bool
	// LavinMQ follows LavinMQ 2.9 where it differs from RabbitMQ.
	LavinMQ bool
	// MaxBody limits a message's body. Zero means RabbitMQ's 16 MiB.
	MaxBody int
}

// Engine is an in-process broker. It is safe for concurrent use.
type Engine struct {
	options Options
	flavor  *flavor

	mu       sync.Mutex // guards everything below, and all that is reachable from it
	clock    clock
	vhosts   map[string]*vhost
	conns    map[uint64]*Conn
	observer func(broker.Event)
	router   router
	deaths   fifo[death]
	// serial orders connections, channels, queues and bindings by age.
	serial uint64
	// generated counts server-named queues.
	generated int
}

// New returns a running engine.
func New(options Options) *Engine {
	if options.User == "" {
		options.User, options.Password = "guest", "guest"
	}
	options.MaxBody = cmp.Or(options.MaxBody, 16<<20)
	e := &Engine{options: options, flavor: rabbitMQ, vhosts: map[string]*vhost{}, conns: map[uint64]*Conn{}}
	if options.LavinMQ {
		e.flavor = lavinMQ
	}
	e.clock.start(options.StopClock)
	for _, name := range append([]string{"/"}, options.Vhosts...) {
		e.vhosts[name] = newVhost(e, name)
	}
	return e
}

// Observe sets the function that hears events; nil hears none. It is called with the engine
// locked, so it must neither block nor call the engine.
func (e *Engine) Observe(observer func(broker.Event)) {
	e.lock()
	defer e.unlock()
	e.observer = observer
}

// Connect implements broker.Broker. An empty user means the engine's own login.
func (e *Engine) Connect(_ context.Context, login broker.Login, watcher broker.Watcher) (broker.Conn, error) {
	if login.User == "" {
		login.User, login.Password = e.options.User, e.options.Password
	}
	conn, err := e.Admit(login, broker.ConnectionInfo{Protocol: "in process"}, watcher)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// Admit logs in a client whose protocol and address are in from.
func (e *Engine) Admit(login broker.Login, from broker.ConnectionInfo, watcher broker.Watcher) (*Conn, error) {
	if login.User != e.options.User || subtle.ConstantTimeCompare([]byte(login.Password), []byte(e.options.Password)) != 1 {
		return nil, broker.Refuse(broker.AccessRefused, "Access refused for user '%s': wrong user name or password", login.User)
	}
	e.lock()
	defer e.unlock()
	v, err := e.vhost(login.Vhost)
	if err != nil {
		return nil, err
	}
	c := &Conn{vhost: v, id: e.nextSerial(), watcher: watcher, channels: map[uint64]*Channel{}, owned: map[uint64]*queue{}}
	c.info = from
	c.info.Name, c.info.User, c.info.Vhost = cmp.Or(login.Name, fmt.Sprint("connection-", c.id)), login.User, v.name
	e.conns[c.id] = c
	return c, nil
}

// Close ends every connection and stops the clock.
func (e *Engine) Close() error {
	e.lock()
	defer e.unlock()
	e.evict(nil, broker.Refuse(broker.ConnectionForced, "the broker is shutting down"))
	e.clock.stop()
	return nil
}

// evict ends the connections to a vhost, or with nil to all, telling each why.
func (e *Engine) evict(from *vhost, cause error) {
	conns := slices.DeleteFunc(inOrder(e.conns), func(c *Conn) bool { return from != nil && c.vhost != from })
	for _, c := range conns {
		c.silence()
	}
	for _, c := range conns {
		c.close()
		c.watcher.Lost(cause)
	}
}

func (e *Engine) vhost(name string) (*vhost, error) {
	v := e.vhosts[cmp.Or(name, "/")]
	if v == nil {
		return nil, broker.Refuse(broker.NotAllowed, "Virtual host '%s' not found", name)
	}
	return v, nil
}

// lock begins an operation. Timers that are due fire first.
func (e *Engine) lock() {
	e.mu.Lock()
	if e.clock.running {
		e.runUntil(e.clock.wall())
	}
}

func (e *Engine) unlock() {
	e.routeDeaths()
	e.armAlarm()
	e.mu.Unlock()
}

func (e *Engine) nextSerial() uint64 {
	e.serial++
	return e.serial
}

// inOrder returns a map's values by key, since the order of a range over it is random.
func inOrder[K cmp.Ordered, V any](m map[K]V) []V {
	values := make([]V, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}
