package console

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/term"

	"stompsh/shell/internal/session/console/editor"
)

// Options configure a Terminal.
type Options struct {
	Colour bool
	// HistoryFile may be empty, for a history that is not kept.
	HistoryFile string
	// Assist's functions are called during ReadEntry, on any goroutine, and keys wait for them.
	editor.Assist
	// Preview, if it is set, is given the text before the cursor, and returns a line to show below it.
	// No key waits for it. Its context ends when the text changes.
	Preview func(ctx context.Context, before string) string
	// Interrupt is called, from another goroutine, on Ctrl-C. It returns false if no step is running,
	// and the key then goes to the editor.
	Interrupt func() bool
}

// Terminal is the full console. It holds raw mode from Open to Close, except while it is lent.
type Terminal struct {
	options  Options
	screen   *screen
	keyboard keyboard
	history  *history
	// entries is the editor of ReadEntry, and previews asks for the line below its text.
	entries  *editor.Editor
	previews previewer
	resized  chan os.Signal
	resizer  sync.WaitGroup
	isLent   atomic.Bool
	// touched receives when a key has come that no read has taken.
	touched chan struct{}

	mu sync.Mutex // guards the rest and the editors, and is taken before the screen's
	// typedAhead holds the keys that wait for the next read.
	typedAhead []editor.Press
	// reading is nil between reads.
	reading    *reading
	inputEnded bool
}

// Open puts the terminal in raw mode. The caller must Close it, on every way out.
func Open(in, out *os.File, options Options) (*Terminal, error) {
	cooked, err := term.GetState(int(in.Fd()))
	if err != nil {
		return nil, err
	}
	if err := enableEscapes(); err != nil {
		return nil, err
	}
	t := &Terminal{
		options: options,
		screen:  &screen{in: in, out: out, cooked: cooked},
		history: loadHistory(options.HistoryFile),
		entries: &editor.Editor{Assist: options.Assist, Colour: options.Colour},
		resized: make(chan os.Signal, 1),
		touched: make(chan struct{}, 1),
	}
	t.keyboard.terminal = t
	t.previews.terminal = t
	if err := t.screen.enterRawMode(); err != nil {
		return nil, err
	}
	if err := t.keyboard.start(); err != nil {
		t.screen.close()
		return nil, err
	}
	notifyResize(t.resized)
	t.resizer.Go(t.followResizes)
	return t, nil
}

// restoreOnPanic restores the terminal before a panic on this goroutine ends the process.
func (t *Terminal) restoreOnPanic() {
	if cause := recover(); cause != nil {
		t.screen.close()
		panic(cause)
	}
}

func (t *Terminal) followResizes() {
	defer t.restoreOnPanic()
	for range t.resized {
		t.change(func() {})
	}
}

// Write implements Console.
func (t *Terminal) Write(p []byte) (int, error) { return len(p), t.screen.print(p) }

// Clear empties the window.
func (t *Terminal) Clear() { t.screen.clear() }

// Remember implements Console.
func (t *Terminal) Remember(step string) { t.history.add(step) }

// History returns the steps that have been typed, oldest first.
func (t *Terminal) History() []string { return slices.Clone(t.history.entries) }

// Close implements Console.
func (t *Terminal) Close() {
	signal.Stop(t.resized)
	close(t.resized)
	t.screen.close()
	t.keyboard.stop()
	t.resizer.Wait()
}
