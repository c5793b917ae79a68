package serve

import (
	"cmp"
	"os"
	"runtime"
	"runtime/debug"

	"stompsh/gateway/engine"
)

const ballastSize = 16 << 20

// holdBallast makes the heap look larger. A server whose consumers keep up has a tiny heap, which would be collected
// hundreds of times a second. The ballast is never touched, so it takes no memory itself.
func holdBallast() (release func()) {
	ballast := make([]byte, ballastSize)
	return func() { runtime.KeepAlive(ballast) }
}

// tuneCollector sets Go's garbage collector for a server whose messages may take maxMemory, unless the user has set it.
func tuneCollector(maxMemory int) (restore func()) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	release := holdBallast()
	// Near this limit the collector runs more often, instead of letting the heap double.
	const forTheRest = 48 << 20
	before := debug.SetMemoryLimit(int64(2*cmp.Or(maxMemory, engine.DefaultMaxMemory) + forTheRest + ballastSize))
	return func() {
		debug.SetMemoryLimit(before)
		release()
	}
}
