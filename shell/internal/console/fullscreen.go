package console

import (
	"bytes"
	"math"
	"strings"
)

const (
	// The second screen is entered with line wrap off, so that a glyph of disputed width cannot scroll it.
	secondScreen = "\x1b[?1049h\x1b[?7l" + hideCursor + clearAll
	firstScreen  = "\x1b[?7h\x1b[?1049l" + showCursor
	home         = "\x1b[H"
	eraseRight   = "\x1b[K"
	// maxHeld is how much of what is printed meanwhile is kept, the latest last.
	maxHeld = 256 << 10
)

// FullScreen is the terminal's second screen. What is written to the Terminal meanwhile appears on Close.
type FullScreen struct{ terminal *Terminal }

// takeover is the state of a FullScreen, under the screen's lock.
type takeover struct {
	shown string
	held  []byte
}

// FullScreen switches to the second screen. No line may be read until it is closed.
func (t *Terminal) FullScreen() *FullScreen {
	s := t.screen
	s.mu.Lock()
	defer s.mu.Unlock()
	s.full = &takeover{}
	_ = s.write(secondScreen) // a dead terminal shows as the end of input
	return &FullScreen{t}
}

// Size returns the screen's columns and rows.
func (f *FullScreen) Size() (columns, rows int) { return f.terminal.screen.size() }

// Show replaces the picture, by lines that fit the screen.
func (f *FullScreen) Show(lines []string) {
	s := f.terminal.screen
	s.mu.Lock()
	defer s.mu.Unlock()
	// Erasing comes first: after a line that fills the row, it would take the last character.
	if text := home + eraseRight + strings.Join(lines, "\r\n"+eraseRight); text != s.full.shown {
		s.full.shown = text
		_ = s.write(text)
	}
}

func (t *takeover) hold(p []byte) {
	if t.held = append(t.held, p...); len(t.held) > 2*maxHeld {
		_, rest, _ := bytes.Cut(t.held[len(t.held)-maxHeld:], []byte("\n"))
		t.held = append([]byte("… earlier lines were left out; show N prints any message\n"), rest...)
	}
}

// Close returns to the first screen.
func (f *FullScreen) Close() {
	s := f.terminal.screen
	s.mu.Lock()
	held := s.full.held
	s.full = nil
	_ = s.write(firstScreen)
	s.mu.Unlock()
	_ = s.print(held)
}

// Gesture is what a key means on the full screen.
type Gesture int

// The gestures.
const (
	NoGesture Gesture = iota
	Quit
	lineUp
	lineDown
	pageUp
	pageDown
	toTop
	toBottom
)

var gestures = map[key]Gesture{
	"q": Quit, "Q": Quit, keyCtrlD: Quit, keyCtrlC: Quit, keyClosed: Quit,
	keyUp: lineUp, "k": lineUp, keyDown: lineDown, "j": lineDown, "\x1b[5~": pageUp, "\x1b[6~": pageDown, " ": pageDown,
	keyHome: toTop, "\x1b[1~": toTop, keyEnd: toBottom, "\x1b[4~": toBottom,
}

// Lines returns how far the gesture scrolls down.
func (g Gesture) Lines(rows int) int {
	page := max(1, rows/2)
	return map[Gesture]int{lineUp: -1, lineDown: 1, pageUp: -page, pageDown: page, toTop: -math.MaxInt32, toBottom: math.MaxInt32}[g]
}

// Touched receives when Gesture may have something.
func (f *FullScreen) Touched() <-chan struct{} { return f.terminal.keys.arrived }

// Gesture takes the next key that means something, and does not wait for one.
func (f *FullScreen) Gesture() Gesture {
	for {
		if k := f.terminal.keys.popOne(); k == "" || gestures[k] != NoGesture {
			return gestures[k]
		}
	}
}
