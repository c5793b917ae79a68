// Package engine is the embedded broker. It behaves as RabbitMQ 4.2 does on one node.
//
// One mutex guards all of an engine's state. There is no goroutine and no OS timer per queue or
// message: each operation runs to its end under the lock, so the same operations at the same
// clock times always have the same results.
//
// It serves the shell, and may change from release to release.
package engine

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine/store"
	"stompsh/gateway/journal"
)

// Options configure an Engine. The zero value is a broker with the vhost "/", which keeps nothing on disk.
type Options struct {
	// Vhosts exist from the start, beside "/".
	Vhosts []string
	// DataDir is a folder in which durable topology and persistent messages are kept. Empty keeps nothing.
	DataDir string
	// MaxMemory limits the bytes that messages take. At the limit, outside publishers wait. Zero means 1 GiB.
	MaxMemory int
	// StopClock starts the clock at a fixed date, from which only Advance moves it.
	StopClock bool
	// StartToday has a stopped clock start at the real time, for an engine whose times outside clients will read.
	StartToday bool
	// LavinMQ follows LavinMQ 2.9 where it differs from RabbitMQ.
	LavinMQ bool
	// MaxBody limits a message's body. Zero means RabbitMQ's 16 MiB.
	MaxBody int
	// RabbitMQ43 follows RabbitMQ 4.3 where it differs from 4.2. LavinMQ wins over it.
	RabbitMQ43 bool
	// DelayedMessages adds the exchange type x-delayed-message, as RabbitMQ's plugin does.
	DelayedMessages bool
	// KeepTransient also keeps in DataDir the messages of durable queues that are not persistent.
	KeepTransient bool
}

// DefaultMaxMemory is what a MaxMemory of zero means.
const DefaultMaxMemory = 1 << 30

// Engine is an in-process broker. It is safe for concurrent use.
type Engine struct {
	options Options
	flavor  *flavor

	mu     sync.Mutex // guards everything below, and all that is reachable from it
	clock  clock
	vhosts map[string]*vhost
	conns  map[uint64]*Conn
	users  map[string]*user
	// globals are the runtime parameters of no vhost, by name.
	globals map[string]globalParameter
	started instant
	// accountChanges counts the changes to users and permissions.
	accountChanges uint64
	// journal has the latest movements of the messages in each vhost.
	journal journal.Journal
	// alarmRaised blocks publishers as a lack of memory does.
	alarmRaised bool
	// channels holds those that may have unacked messages: the open ones, and any that is just closing.
	channels    map[*Channel]bool
	observer    func(broker.Event)
	witness     Witness
	warn        func(text string)
	router      router
	deadLetters fifo[deadLetter]
	guard       stormGuard
	// serial orders connections, channels, queues and bindings by age.
	serial uint64
	// generatedNames counts the names made up for server-named queues and direct reply-to addresses.
	generatedNames int
	// memory is the sum of the sizes of all queued, unacked and delayed messages.
	memory int
	// peakMemory is the most that memory has been since returnTimer was last set to give some back to the system.
	peakMemory  int
	returnTimer *time.Timer
	// topologyMemory is what queues, exchanges, bindings and consumers are taken to cost.
	topologyMemory int
	// cachedKeys counts the keys in all deduplication caches.
	cachedKeys int
	// nextKeySweep is when those caches may next be searched for expired keys.
	nextKeySweep instant
	// warnedOfKeys is true once it has been said that those caches are full.
	warnedOfKeys bool
	// memoryFreed is closed to wake blocked publishers. It is nil unless one is waiting.
	memoryFreed chan struct{}
	// store is nil without a DataDir.
	store *store.Store
	// mustCommit makes the operation in progress wait for the disk as it ends.
	mustCommit bool
	// messagesSaved counts calls of saveMessage, so that a publish can tell whether it wrote anything.
	messagesSaved uint64
	// undo holds the steps that revert the current operation's durable changes if its commit fails.
	undo []func()
	// maybeDelivered counts the messages that may have been delivered before a crash.
	maybeDelivered int
	closed         bool
	// filterWork is what filters have cost in this turn at the lock.
	filterWork int64
}

// New returns a running engine that keeps nothing on disk.
func New(options Options) *Engine {
	e := newEmpty(options)
	e.addFirstVhosts()
	return e
}

func newEmpty(options Options) *Engine {
	options.MaxBody = cmp.Or(options.MaxBody, 16<<20)
	options.MaxMemory = cmp.Or(options.MaxMemory, DefaultMaxMemory)
	e := &Engine{
		options:  options,
		flavor:   rabbitMQ,
		vhosts:   map[string]*vhost{},
		conns:    map[uint64]*Conn{},
		users:    map[string]*user{},
		globals:  map[string]globalParameter{},
		channels: map[*Channel]bool{},
		warn:     func(string) {},
	}
	if options.RabbitMQ43 {
		e.flavor = rabbitMQ43
	}
	if options.LavinMQ {
		e.flavor = lavinMQ
	}
	if options.DelayedMessages {
		e.flavor = e.flavor.with(delayedMessage)
	}
	e.clock.start(options)
	e.started = e.clock.now
	return e
}

func (e *Engine) addFirstVhosts() {
	for _, name := range append([]string{"/"}, e.options.Vhosts...) {
		e.addVhostFor(name, Guest)
	}
	e.addGuest()
}

// Recovery says what opening the data folder could not recover, or returns "".
func (e *Engine) Recovery() string {
	if e.store == nil {
		return ""
	}
	return e.store.Recovery
}

// MaxBody returns the limit on a message's body.
func (e *Engine) MaxBody() int { return e.options.MaxBody }

// Observe sets the function that receives events, or with nil removes it.
// It is called with the engine locked, so it must neither block nor call the engine.
func (e *Engine) Observe(observer func(broker.Event)) {
	e.lock()
	defer e.unlock()
	e.observer = observer
}

// OnWarning sets the function that is told when a limit makes the engine drop messages.
// It is called with the engine locked.
func (e *Engine) OnWarning(warn func(text string)) {
	e.lock()
	defer e.unlock()
	e.warn = warn
}

// Close ends every connection, stops the clock, and writes what is left to write.
func (e *Engine) Close() error {
	e.lock()
	e.closeConnections(anyConn, broker.Refuse(broker.ConnectionForced, "the broker is shutting down"))
	e.clock.stop()
	alreadyClosed := e.closed
	// Messages that may have been delivered before a crash must be marked as redelivered after the next start too.
	keepCrashMark := e.maybeDelivered > 0
	e.closed = true
	e.unlock()
	if e.store == nil || alreadyClosed {
		return nil
	}
	return e.store.Close(keepCrashMark)
}

func anyConn(*Conn) bool { return true }

// closeConnections ends the chosen connections, and tells each the cause.
func (e *Engine) closeConnections(chosen func(*Conn) bool, cause error) {
	conns := slices.DeleteFunc(sortedValues(e.conns), func(c *Conn) bool { return !chosen(c) })
	for _, c := range conns {
		c.stallChannels()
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

func (e *Engine) nextSerial() uint64 {
	e.serial++
	return e.serial
}

// sortedValues returns a map's values in order of key, since the order of a range over it is random.
func sortedValues[K cmp.Ordered, V any](m map[K]V) []V {
	values := make([]V, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}

func mapSlice[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
