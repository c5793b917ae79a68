package console

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

const (
	pasteOn    = "\x1b[?2004h"
	pasteOff   = "\x1b[?2004l"
	showCursor = "\x1b[?25h"
	hideCursor = "\x1b[?25l"
	eraseDown  = "\x1b[J"
	clearAll   = "\x1b[H\x1b[2J"
)

// picture is a drawing of the prompt that starts in column zero.
type picture struct {
	text string
	// row and column are where it leaves the cursor, and width is the screen's at the time.
	row, column, width int
}

// screen owns the terminal's modes and output. It keeps the prompt below whatever is printed.
type screen struct {
	in, out *os.File
	cooked  *term.State

	mu     sync.Mutex // guards the rest, and writing
	prompt picture
	// partial is the start of a line whose end has not been written yet.
	partial []byte
	closed  bool
	// full is nil unless the alternate screen is in use.
	full *altScreen
}

// size returns the terminal's size, or 80×24 if it reports none.
func (s *screen) size() (columns, rows int) {
	columns, rows, err := term.GetSize(int(s.out.Fd()))
	if err != nil || columns == 0 || rows == 0 {
		return 80, 24
	}
	return columns, rows
}

func (s *screen) enterRawMode() error {
	if _, err := term.MakeRaw(int(s.in.Fd())); err != nil {
		return err
	}
	if s.full != nil {
		return s.write(pasteOn + enterAltScreen + s.full.shown)
	}
	return s.write(pasteOn)
}

func (s *screen) restore() {
	if s.full != nil {
		_ = s.write(leaveAltScreen)
	}
	_ = s.write(s.erase() + pasteOff + showCursor) // after a hang-up there is nothing to restore
	_ = term.Restore(int(s.in.Fd()), s.cooked)
}

func (s *screen) write(text string) error {
	if s.closed {
		return nil
	}
	_, err := s.out.WriteString(text)
	return err
}

// erase returns the escape sequence that removes the prompt. It assumes that a resized terminal reflows its lines.
func (s *screen) erase() string {
	p := s.prompt
	if p.text == "" {
		return ""
	}
	columns, _ := s.size()
	if up := (p.row*p.width + min(p.column, p.width-1)) / columns; up > 0 {
		return fmt.Sprintf("\x1b[%dA\r%s", up, eraseDown)
	}
	return "\r" + eraseDown
}

func (s *screen) paint(p picture) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.write(hideCursor + s.erase() + p.text + showCursor) // a dead terminal shows as the end of input
	s.prompt = p
}

// commit replaces the prompt by a finished line.
func (s *screen) commit(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.write(s.erase() + line + "\r\n")
	s.prompt = picture{}
}

func (s *screen) print(p []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.full != nil {
		s.full.hold(p)
		return nil
	}
	s.partial = append(s.partial, p...)
	end := bytes.LastIndexByte(s.partial, '\n') + 1
	if s.prompt.text == "" {
		end = len(s.partial) // with no prompt in the way, a progress line can be shown as it is
	}
	if end == 0 {
		return nil
	}
	lines := strings.ReplaceAll(string(s.partial[:end]), "\n", "\r\n")
	s.partial = bytes.Clone(s.partial[end:])
	return s.write(s.erase() + lines + s.prompt.text)
}

func (s *screen) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.write(clearAll + s.prompt.text)
}

func (s *screen) suspend() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	s.restore()
	stopUntilContinued()
	if s.enterRawMode() == nil {
		_ = s.write(s.prompt.text)
	}
}

func (s *screen) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.restore()
		s.closed = true
	}
}
