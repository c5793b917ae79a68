//go:build unix

package program

import (
	"syscall"
	"time"
)

// family is a program and all that it has started. They share a session, and with that a process group and no terminal.
type family struct {
	leader int
	// mark is an entry of the environment, by which those that have left the group are known.
	mark    string
	started time.Time
}

func familyOf(leader int, mark string) (family, error) { return family{leader, mark, time.Now()}, nil }

// signal reaches the whole group. It fails only if that is empty, or belongs to another user by now.
func (f family) signal(signal syscall.Signal) { _ = syscall.Kill(-f.leader, signal) }

func (f family) terminate() { f.signal(syscall.SIGTERM) }

// terminateStrays asks those that have left the group to end, and reports whether any of the family lives.
func (f family) terminateStrays() bool { return f.signalStrays(syscall.SIGTERM) }

func (f family) kill() {
	f.signal(syscall.SIGKILL)
	f.signalStrays(syscall.SIGKILL)
}

func (f family) signalStrays(signal syscall.Signal) (lives bool) {
	strays, lives := f.survey()
	for _, pid := range strays {
		_ = syscall.Kill(pid, signal)
	}
	return lives
}

func (f family) lives() bool {
	_, lives := f.survey()
	return lives
}

func (f family) groupExists() bool { return syscall.Kill(-f.leader, 0) == nil }

func (family) release() {}
