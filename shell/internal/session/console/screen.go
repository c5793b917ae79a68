package console

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"stompsh/shell/internal/session/console/editor"
)

const (
	pasteOn    = "\x1b[?2004h"
	pasteOff   = "\x1b[?2004l"
	showCursor = "\x1b[?25h"
	hideCursor = "\x1b[?25l"
	eraseDown  = "\x1b[J"
	clearAll   = "\x1b[H\x1b[2J"
)

// screen owns the terminal's modes and output. It keeps the prompt below whatever is printed.
type screen struct {
	in, out *os.File
	cooked  *term.State

	mu sync.Mutex // guards the rest, and writing
	// prompt has no rows between reads.
	prompt editor.Picture
	// partial is the start of a line whose end has not been written yet.
	partial []byte
	closed  bool
	// written is the time of the last write, and midLine is true if the last print left the cursor within a line.
	written time.Time
	midLine bool
	// hasNotice is true while the cursor's line holds a notice, which the next write wipes.
	hasNotice bool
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
	if s.closed || text == "" {
		return nil
	}
	if s.hasNotice {
		s.hasNotice = false
		text = eraseRight + text
	}
	s.written = time.Now()
	_, err := s.out.WriteString(text)
	return err
}

// erase returns the escape sequence that removes the prompt. It assumes that a resized terminal reflows its lines.
func (s *screen) erase() string {
	if s.prompt.Rows == nil {
		return ""
	}
	columns, _ := s.size()
	return up(s.prompt.RowsAboveCursor(columns)) + "\r" + eraseDown
}

// redraw returns the escape sequences that draw the prompt anew. After a resize they are none, since it is about to be painted.
func (s *screen) redraw() string {
	if columns, _ := s.size(); columns < s.prompt.Columns {
		s.prompt = editor.Picture{}
	}
	return repaint(editor.Picture{}, s.prompt)
}

// paint replaces the prompt by one that is drawn for the window's present size.
func (s *screen) paint(draw func(columns, rows int) editor.Picture) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := draw(s.size())
	text := ""
	if p.Columns != s.prompt.Columns {
		text = s.erase()
		s.prompt = editor.Picture{}
	}
	_ = s.write(text + repaint(s.prompt, p)) // A dead terminal shows as the end of input.
	s.prompt = p
}

// commit replaces the prompt by the lines of a finished entry.
func (s *screen) commit(lines []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.write(s.erase() + strings.Join(lines, "\r\n") + "\r\n")
	s.midLine = false
	s.prompt = editor.Picture{}
}

// lend leaves raw mode for some work, during which nothing is written.
func (s *screen) lend(work func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return os.ErrClosed
	}
	s.restore()
	s.prompt = editor.Picture{}
	err := work()
	reclaim(s.in)
	// A row of spaces wraps only if the program has left the cursor within a line, which the prompt would overwrite.
	columns, _ := s.size()
	_ = s.write(strings.Repeat(" ", columns) + "\r" + eraseRight)
	return errors.Join(err, s.enterRawMode())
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
	if s.prompt.Rows == nil {
		end = len(s.partial) // with no prompt in the way, a progress line can be shown as it is
	}
	if end == 0 {
		return nil
	}
	lines := strings.ReplaceAll(string(s.partial[:end]), "\n", "\r\n")
	s.midLine = !strings.HasSuffix(lines, "\n") && !strings.HasSuffix(lines, "\r")
	s.partial = bytes.Clone(s.partial[end:])
	return s.write(s.erase() + lines + s.redraw())
}

func (s *screen) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.write(clearAll + s.redraw())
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
		_ = s.write(s.redraw())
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
