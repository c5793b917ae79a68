package jq

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

// An expression may take timeLimit and maxMemory on one message. It is given as much again for each bytesPerLimit of body.
// The result of a single operation must fit in maxMemory, whatever the body.
const (
	timeLimit     = time.Second
	maxMemory     = 256 << 20
	bytesPerLimit = 4 << 20
)

// checkEvery is the time between two looks at what an expression has taken.
const checkEvery = 2 * time.Millisecond

// ErrLimit is wrapped by the error for an expression that ran out of time or memory.
var ErrLimit = errors.New("the expression")

func errMemory(limit int) error {
	return fmt.Errorf("%w needs more memory than the limit of %d MiB", ErrLimit, limit>>20)
}

// watch is a context that ends when an expression has taken too much. gojq calls Done before each instruction,
// so the checks run on the expression's own goroutine, which takes nothing more meanwhile.
type watch struct {
	context.Context //nolint:containedctx // It is that context.

	stop context.CancelCauseFunc
	// shares is how many times the limits the expression is given.
	shares int
	began  time.Time
	timer  *time.Timer
	isDue  atomic.Bool
	// heapAtFirst is 0 until the first check, which most expressions never reach.
	heapAtFirst int
}

// startWatch returns the watch for a message of that size. The caller must end it.
func startWatch(size int) *watch {
	w := &watch{shares: 1 + size/bytesPerLimit, began: time.Now()}
	w.Context, w.stop = context.WithCancelCause(context.Background())
	w.timer = time.AfterFunc(checkEvery, func() { w.isDue.Store(true) })
	return w
}

func (w *watch) end() {
	w.timer.Stop()
	w.stop(nil)
}

// Done implements context.Context.
func (w *watch) Done() <-chan struct{} {
	if w.isDue.Load() {
		w.isDue.Store(false)
		w.check()
		w.timer.Reset(checkEvery)
	}
	return w.Context.Done()
}

func (w *watch) check() {
	if limit := timeLimit * time.Duration(w.shares); time.Since(w.began) > limit {
		w.stop(fmt.Errorf("%w does not end within the limit of %v", ErrLimit, limit))
	}
	if w.heapAtFirst == 0 {
		w.heapAtFirst = heapBytes()
	}
	if limit := maxMemory * w.shares; heapBytes()-w.heapAtFirst > limit {
		runtime.GC() // Garbage does not count.
		if heapBytes()-w.heapAtFirst > limit {
			w.stop(errMemory(limit))
		}
	}
}

func heapBytes() int {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}
