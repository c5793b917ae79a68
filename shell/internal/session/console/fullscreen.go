package console

import (
	"bytes"
	"math"
	"strings"

	prompt "github.com/c-bata/go-prompt"

	"stompsh/shell/internal/session/console/editor"
)

const (
	// The alternate screen is entered with line wrap off, so that a character of ambiguous width cannot scroll it.
	enterAltScreen = "\x1b[?1049h\x1b[?7l" + hideCursor + clearAll
	leaveAltScreen = "\x1b[?7h\x1b[?1049l" + showCursor
	cursorHome     = "\x1b[H"
	eraseRight     = "\x1b[K"
	// maxHeld is how many bytes of the most recent output are kept when held output is trimmed.
	maxHeld = 256 << 10
)

// FullScreen is the terminal's alternate screen. What is written to the Terminal meanwhile appears on Close.
type FullScreen struct{ terminal *Terminal }

// altScreen is the state of a FullScreen. The screen's lock guards it.
type altScreen struct {
	// shown is what was last drawn.
	shown string
	// held is the output to print once the normal screen is back.
	held []byte
}

// FullScreen switches to the alternate screen. No line may be read until it is closed.
func (t *Terminal) FullScreen() *FullScreen {
	s := t.screen
	s.mu.Lock()
	defer s.mu.Unlock()
	s.full = &altScreen{}
	_ = s.write(enterAltScreen) // a dead terminal shows as the end of input
	return &FullScreen{t}
}

// Size returns the screen's columns and rows.
func (f *FullScreen) Size() (columns, rows int) { return f.terminal.screen.size() }

// Show replaces what is on the screen. The lines must fit it.
func (f *FullScreen) Show(lines []string) {
	s := f.terminal.screen
	s.mu.Lock()
	defer s.mu.Unlock()
	// Each row is erased before it is written. Erasing after a full row would remove its last character.
	if text := cursorHome + eraseRight + strings.Join(lines, "\r\n"+eraseRight); text != s.full.shown {
		s.full.shown = text
		_ = s.write(text)
	}
}

func (a *altScreen) hold(p []byte) {
	a.held = append(a.held, p...)
	if len(a.held) > 2*maxHeld {
		_, rest, _ := bytes.Cut(a.held[len(a.held)-maxHeld:], []byte("\n"))
		a.held = append([]byte("… earlier lines were left out; show N prints any message\n"), rest...)
	}
}

// Close returns to the normal screen, and prints the output that was held back.
func (f *FullScreen) Close() {
	s := f.terminal.screen
	s.mu.Lock()
	held := s.full.held
	s.full = nil
	_ = s.write(leaveAltScreen)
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

func gestureOf(k editor.Key) Gesture {
	switch k {
	case editor.Typed("q"), editor.Typed("Q"), editor.Named(prompt.ControlD), editor.Named(prompt.ControlC):
		return Quit
	case editor.Named(prompt.Up), editor.Typed("k"):
		return lineUp
	case editor.Named(prompt.Down), editor.Typed("j"):
		return lineDown
	case editor.Named(prompt.PageUp):
		return pageUp
	case editor.Named(prompt.PageDown), editor.Typed(" "):
		return pageDown
	case editor.Named(prompt.Home):
		return toTop
	case editor.Named(prompt.End):
		return toBottom
	}
	return NoGesture
}

// Lines returns how many lines the gesture scrolls down, on a screen of this many rows. Up is negative.
func (g Gesture) Lines(rows int) int {
	page := max(1, rows/2)
	switch g {
	case lineUp:
		return -1
	case lineDown:
		return 1
	case pageUp:
		return -page
	case pageDown:
		return page
	case toTop:
		return -math.MaxInt32
	case toBottom:
		return math.MaxInt32
	default:
		return 0
	}
}

// Touched returns a channel that receives when a key may be waiting for Gesture.
func (f *FullScreen) Touched() <-chan struct{} { return f.terminal.touched }

// Gesture returns the meaning of the next key that has one. It does not block: with no such key, it returns NoGesture.
func (f *FullScreen) Gesture() Gesture {
	for {
		k, exists := f.terminal.nextKey()
		if !exists {
			return NoGesture
		}
		if gesture := gestureOf(k); gesture != NoGesture {
			return gesture
		}
	}
}
