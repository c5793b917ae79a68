package assist

import (
	"context"
	"maps"
	"sync"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/snapshot"
)

const (
	// freshFor is how long a snapshot is trusted while no step runs.
	freshFor = 3 * time.Second
	// restFactor is how many times as long as a load took the broker is left alone before the same load.
	restFactor = 10
	// A load that takes longer than slowLoad is not repeated just because a step has run, unless the preview needs it.
	slowLoad = 100 * time.Millisecond
	// loadTimeout keeps a broker that does not answer from holding the one turn for good.
	loadTimeout = time.Minute
	maxEntries  = 32
)

// extent is how much of a vhost a snapshot holds.
type extent int

const (
	queueNames extent = iota
	exchanges
	// routesFrom is all that a message to one exchange could pass through.
	routesFrom
	// oneQueue is enough to route to one queue by the default exchange.
	oneQueue
)

// request names a snapshot. name is that of the exchange or the queue, if the extent has one.
type request struct {
	vhost  inspect.Vhost
	extent extent
	name   string
}

func (r request) load(ctx context.Context) (*snapshot.Vhost, error) {
	switch {
	case r.extent == queueNames:
		return r.vhost.LoadQueueNames(ctx)
	case r.extent == exchanges:
		return r.vhost.Load(ctx, snapshot.Exchanges)
	case r.extent == oneQueue:
		return r.vhost.LoadRoutes(ctx, &broker.Message{RoutingKey: r.name})
	case r.vhost.Target.Engine != nil:
		return r.vhost.LoadExchange(ctx, r.name) // The engine routes by itself, so LoadRoutes would list no binding.
	}
	return r.vhost.LoadRoutes(ctx, &broker.Message{Exchange: r.name})
}

// loaded is the outcome of a load. The zero value stands for none yet.
type loaded struct {
	// seen is nil after a failure.
	seen *snapshot.Vhost
	// steps counts those that had run when the load began.
	steps int
	ended time.Time
	took  time.Duration
}

type entry struct {
	loaded
	// pending is closed when the load that is under way ends. It is nil if there is none.
	pending chan struct{}
}

// cache loads snapshots in the background, one at a time, and only when it is asked for one. It has no timer.
type cache struct {
	now  func() time.Time
	load func(request, context.Context) (*snapshot.Vhost, error)
	// life ends with the cache.
	life    context.Context //nolint:containedctx // Loads outlive the keys that ask for them.
	stop    context.CancelFunc
	running sync.WaitGroup
	// turn is full during a load.
	turn chan struct{}

	mu      sync.Mutex // guards the rest
	steps   int
	entries map[request]*entry
}

func newCache(now func() time.Time) *cache {
	life, stop := context.WithCancel(context.Background())
	return &cache{now: now, load: request.load, life: life, stop: stop, turn: make(chan struct{}, 1), entries: map[request]*entry{}}
}

func (c *cache) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.steps++
}

func (c *cache) close() {
	c.mu.Lock()
	c.stop()
	c.mu.Unlock()
	c.running.Wait()
}

// inBackground runs work that close cancels and waits for. It must not be called after that.
func (c *cache) inBackground(work func(context.Context)) { c.running.Go(func() { work(c.life) }) }

// peek returns what there is, and whether a step has run since. It loads nothing.
func (c *cache) peek(r request) (_ loaded, outdated bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[r]; e != nil {
		return e.loaded, e.steps != c.steps
	}
	return loaded{}, true
}

// refresh starts a load if one is due, and returns a channel that is closed when it ends. That is nil if none is under way.
// If urgent is true, a step makes even a slow load due.
func (c *cache) refresh(r request, urgent bool) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return nil
	}
	e := c.entries[r]
	if e == nil {
		c.makeRoom()
		e = &entry{}
		c.entries[r] = e
	}
	rested := c.now().Sub(e.ended) > max(freshFor, restFactor*e.took)
	afterStep := e.steps != c.steps && (urgent || e.took < slowLoad)
	if e.pending == nil && (rested || afterStep) {
		e.pending = make(chan struct{})
		c.inBackground(func(ctx context.Context) { c.fill(ctx, r, e) })
	}
	return e.pending
}

// makeRoom forgets the snapshots of single exchanges and queues, once there are many.
func (c *cache) makeRoom() {
	if len(c.entries) >= maxEntries {
		maps.DeleteFunc(c.entries, func(r request, e *entry) bool { return r.name != "" && e.pending == nil })
	}
}

func (c *cache) fill(ctx context.Context, r request, e *entry) {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	c.mu.Lock()
	steps := c.steps
	c.mu.Unlock()

	began := c.now()
	seen, _ := c.load(r, ctx) // A failure leaves the broker unknown, and is for a step to report.
	ended := c.now()

	c.mu.Lock()
	defer c.mu.Unlock()
	e.loaded = loaded{seen: seen, steps: steps, ended: ended, took: ended.Sub(began)}
	close(e.pending)
	e.pending = nil
}

// latest returns the best that can be had before ctx ends, however old.
func (c *cache) latest(ctx context.Context, r request) (_ loaded, outdated bool) {
	pending := c.refresh(r, false)
	if old, outdated := c.peek(r); pending == nil || old.took >= slowLoad {
		return old, outdated // A wait for a load that is known to be slow would only delay the key.
	}
	select {
	case <-pending:
	case <-ctx.Done():
	}
	return c.peek(r)
}

// current waits for a snapshot whose load began after the last step. It returns the zero value if ctx ends first.
func (c *cache) current(ctx context.Context, r request) loaded {
	for ctx.Err() == nil && c.life.Err() == nil {
		if pending := c.refresh(r, true); pending != nil {
			select {
			case <-pending:
			case <-ctx.Done():
				return loaded{}
			}
		}
		if found, outdated := c.peek(r); !outdated {
			return found
		}
	}
	return loaded{}
}
