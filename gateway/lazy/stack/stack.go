// Package stack grows a goroutine's stack before the work that needs it. A stack that doubles under deep calls makes
// the runtime page in the tables of every function on it, which is a twentieth of a short run.
//
// It serves stompsh, and may change from release to release.
package stack

import "runtime"

// With no other import, this package is initialised before the libraries whose set-up goes deep.
func init() { Grow() }

// Grow gives the calling goroutine, in one step, the stack that a short run needs.
//
//go:noinline
func Grow() {
	var frame [20 << 10]byte
	runtime.KeepAlive(&frame)
}
