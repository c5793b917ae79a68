package serve

import (
	"cmp"
	"os"
	"runtime"
	"runtime/debug"

	"stompsh/gateway/engine"
)

// tuneCollector sets Go's garbage collector for a server whose messages may take maxMemory, unless the user has set it.
func tuneCollector(maxMemory int) (restore func()) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	// A server whose consumers keep up has a tiny heap, which would be collected hundreds of times a second.
	// The ballast makes the heap look larger. It is never touched, so it takes no memory itself.
	ballast := make([]byte, 8<<20)
	// Near this limit the collector runs more often, instead of letting the heap double.
	const forTheRest = 48 << 20
	before := debug.SetMemoryLimit(int64(2*cmp.Or(maxMemory, engine.DefaultMaxMemory) + forTheRest + len(ballast)))
	return func() {
		debug.SetMemoryLimit(before)
		runtime.KeepAlive(ballast)
	}
}
