package clients

import (
	"context"
	"fmt"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
)

// Limits on the frames that wait to be printed. Those beyond them are only counted.
const (
	maxBacklog      = 20_000
	maxBacklogBytes = 32 << 20
)

// entry is a frame of a watch or, if run is set, other work for the shell's goroutine.
type entry struct {
	watch *Watch
	frame event.Frame
	run   func(context.Context)
}

type backlog struct {
	entries []entry
	bytes   int
	// skipped counts the frames that found no room, and lastSkipped is the number of the latest.
	skipped, lastSkipped int
}

func (b *backlog) isFull() bool { return len(b.entries) >= maxBacklog || b.bytes >= maxBacklogBytes }

func sizeOf(f event.Frame) int {
	const overhead = 512
	size := overhead + f.Content.Frame.Size() + sizeOfValue(f.Fields) + len(f.Link.Name)
	if m := f.Content.Source; m != nil {
		size += sizeOfValue(m.Headers)
		if m.Original != nil {
			size += len(m.Original.Annotations) + len(m.Original.Bare)
		}
	}
	return size
}

// sizeOfValue estimates the memory that a field takes.
func sizeOfValue(value broker.Value) int {
	size := 32
	switch value := value.(type) {
	case broker.String:
		size += len(value)
	case broker.Bytes:
		size += len(value)
	case broker.Table:
		for _, field := range value {
			size += len(field.Name) + sizeOfValue(field.Value)
		}
	case broker.Array:
		for _, item := range value {
			size += sizeOfValue(item)
		}
	}
	return size
}

// enqueue adds an entry. The caller holds the lock.
func (m *Monitor) enqueue(e entry) {
	m.backlog.entries = append(m.backlog.entries, e)
	m.backlog.bytes += sizeOf(e.frame)
	if len(m.backlog.entries) == 1 {
		m.post(m.drain)
	}
}

// note prints a remark, in its turn among the frames. The caller holds the lock.
func (m *Monitor) note(format string, args ...any) {
	if m.backlog.isFull() {
		m.backlog.skipped++
		return
	}
	text := fmt.Sprintf(format, args...)
	m.enqueue(entry{run: func(context.Context) { m.out.Emit(event.Note{Text: text}) }})
}

// drain prints the backlog, and keeps its frames.
func (m *Monitor) drain(ctx context.Context) {
	m.mu.Lock()
	taken := m.backlog
	m.backlog = backlog{}
	m.mu.Unlock()
	for _, e := range taken.entries {
		if e.run != nil {
			e.run(ctx)
			continue
		}
		if e.watch.Keep {
			m.kept.add(e.frame)
		}
		if e.watch.Shows != nil && e.watch.Shows(e.frame) {
			m.out.Emit(e.frame)
		}
	}
	if taken.skipped > 0 {
		m.kept.lostUpTo = max(m.kept.lostUpTo, taken.lastSkipped)
		m.out.Emit(event.Note{Text: fmt.Sprintf("%d more frames came too fast to print; they were forwarded and checked", taken.skipped)})
	}
}
