package engine

import (
	"slices"
	"time"
)

// maxMarks limits a queue's marks. Beyond it every other one is dropped, and ages become less exact.
const maxMarks = 256

// history remembers, in little space, when a queue's messages came and who sent them.
type history struct {
	// marks holds the first message of each second that had any, in order.
	marks []mark
	// publishers holds the names of the latest connections that published, the newest first.
	publishers [4]string
}

type mark struct {
	position uint64
	at       instant
}

// noteArrival is called before a message takes a position. wasEmpty says that no earlier message is left.
func (h *history) noteArrival(position uint64, now instant, wasEmpty bool) {
	if wasEmpty {
		h.marks = h.marks[:0]
	}
	if len(h.marks) > 0 && now-h.marks[len(h.marks)-1].at < instant(time.Second) {
		return
	}
	if len(h.marks) == maxMarks {
		for i := range maxMarks / 2 {
			h.marks[i] = h.marks[2*i]
		}
		h.marks = h.marks[:maxMarks/2]
	}
	h.marks = append(h.marks, mark{position, now})
}

// arrivalOf returns about when the message at a position came. That is not known of one that was read from disk.
func (h *history) arrivalOf(position uint64) (at instant, known bool) {
	for _, m := range slices.Backward(h.marks) {
		if m.position <= position {
			return m.at, true
		}
	}
	return 0, false
}

func (h *history) notePublisher(name string) {
	if slices.Contains(h.publishers[:], name) {
		return
	}
	copy(h.publishers[1:], h.publishers[:])
	h.publishers[0] = name
}
