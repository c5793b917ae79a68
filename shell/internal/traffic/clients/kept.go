package clients

import (
	"cmp"
	"slices"

	"stompsh/shell/internal/output/event"
)

// Limits on the frames that are kept for expectations. The oldest go first.
const (
	maxKept      = 50_000
	maxKeptBytes = 64 << 20
)

type keptFrames struct {
	frames []event.Frame
	bytes  int
	// cursor is the number of the last frame that is of no more interest.
	cursor int
	// lostUpTo is the number of the last frame that was dropped for want of room.
	lostUpTo int
}

func (k *keptFrames) add(f event.Frame) {
	if f.N <= k.cursor {
		return
	}
	k.frames = append(k.frames, f)
	k.bytes += sizeOf(f)
	for len(k.frames) > maxKept || k.bytes > maxKeptBytes {
		k.lostUpTo = max(k.lostUpTo, k.frames[0].N)
		k.dropOldest()
	}
}

func (k *keptFrames) dropOldest() {
	k.bytes -= sizeOf(k.frames[0])
	k.frames[0] = event.Frame{}
	k.frames = k.frames[1:]
}

// KeptAfter returns the kept frames whose numbers are above n, oldest first. The caller must not change them.
func (m *Monitor) KeptAfter(n int) []event.Frame {
	at, _ := slices.BinarySearchFunc(m.kept.frames, n+1, func(f event.Frame, n int) int { return cmp.Compare(f.N, n) })
	return m.kept.frames[at:]
}

// LostFrames reports whether frames that are still of interest were dropped for want of room.
func (m *Monitor) LostFrames() bool { return m.kept.lostUpTo > m.kept.cursor }

// ForgetUpTo lets go of frame n, and of all before it.
func (m *Monitor) ForgetUpTo(n int) {
	k := &m.kept
	k.cursor = max(k.cursor, n)
	for len(k.frames) > 0 && k.frames[0].N <= n {
		k.dropOldest()
	}
}
