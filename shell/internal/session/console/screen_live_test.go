//go:build live && !windows

package console

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/fatih/color"

	"stompsh/shell/internal/session/console/editor"
)

// These tests use tmux for a terminal, since it has wide characters, and reflows its lines on a resize.

type pane struct {
	t             *testing.T
	socket        string
	tty           *os.File
	columns, rows int
}

func openPane(t *testing.T) *pane {
	folder, err := os.MkdirTemp("", "tmux") // A socket's path must be short.
	if err != nil {
		t.Fatal(err)
	}
	p := &pane{t: t, socket: filepath.Join(folder, "socket"), columns: 40, rows: 12}
	name := p.tmux("new-session", "-d", "-x", "40", "-y", "12", "-P", "-F", "#{pane_tty}", "sleep 600")
	t.Cleanup(func() {
		p.tmux("kill-server")
		_ = os.RemoveAll(folder)
	})
	if p.tty, err = os.OpenFile(strings.TrimSpace(name), os.O_RDWR|syscall.O_NOCTTY, 0); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.tty.Close() })
	return p
}

func (p *pane) tmux(words ...string) string {
	cmd := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", p.socket}, words...)...)
	cmd.Env = append(os.Environ(), "LC_ALL=C.UTF-8")
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("tmux %v: %v: %s", words, err, out)
	}
	return string(out)
}

func (p *pane) press(keys string) {
	p.tmux(append([]string{"send-keys", "-H"}, strings.Fields(fmt.Sprintf("% x", keys))...)...)
}

// capture returns the rows that have scrolled away and those in the window, and the cursor's place among them.
func (p *pane) capture() (rows []string, row, column int) {
	place, text, _ := strings.Cut(p.tmux("display", "-p", "#{history_size} #{cursor_y} #{cursor_x}", ";", "capture-pane", "-p", "-S", "-"), "\n")
	var scrolled int
	_, _ = fmt.Sscan(place, &scrolled, &row, &column)
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n"), scrolled + row, column
}

// model is the buffer as a list of characters, edited in the plainest way.
type model struct {
	text, killed []string
	cursor       int
}

var widths = map[string]int{"a": 1, "z": 1, " ": 1, "é": 1, "e\u0301": 1, "東": 2, "😀": 2}

func (m *model) replace(from, to int, with ...string) {
	m.text = slices.Replace(m.text, from, to, with...)
	m.cursor = from + len(with)
}

func (m *model) lineStart() int {
	start := m.cursor
	for start > 0 && m.text[start-1] != "\n" {
		start--
	}
	return start
}

func (m *model) lineEnd() int {
	return m.cursor + slices.Index(append(slices.Clone(m.text[m.cursor:]), "\n"), "\n")
}

// edit makes a random change, and returns the keys for it.
func (m *model) edit(random *rand.Rand) string {
	some := func(most int, from ...string) (text []string) {
		for range 1 + random.IntN(most) {
			text = append(text, from[random.IntN(len(from))])
		}
		return text
	}
	characters := []string{"a", "a", "z", " ", "é", "e\u0301", "東", "東", "😀"}
	times := 1 + random.IntN(6)
	switch random.IntN(12) {
	case 0, 1, 2:
		text := some(9, characters...)
		m.replace(m.cursor, m.cursor, text...)
		return strings.Join(text, "")
	case 3:
		text := some(30, append(characters, "\n")...)
		m.replace(m.cursor, m.cursor, text...)
		return "\x1b[200~" + strings.Join(text, "") + "\x1b[201~"
	case 4:
		m.replace(m.cursor, m.cursor, "\n")
		return "\x1b\r"
	case 5:
		m.replace(max(0, m.cursor-3*times), m.cursor)
		return strings.Repeat("\x7f", 3*times)
	case 6:
		m.replace(m.cursor, min(len(m.text), m.cursor+times))
		return strings.Repeat("\x1b[3~", times)
	case 7:
		m.cursor = max(0, m.cursor-2*times)
		return strings.Repeat("\x1b[D", 2*times)
	case 8:
		m.cursor = min(len(m.text), m.cursor+times)
		return strings.Repeat("\x1b[C", times)
	case 9:
		m.cursor = m.lineEnd()
		return "\x05"
	case 10:
		m.cursor = m.lineStart()
		if end := m.lineEnd(); end > m.cursor {
			m.killed = slices.Clone(m.text[m.cursor:end])
			m.replace(m.cursor, end)
			return "\x01\x0b"
		}
		return "\x01"
	}
	m.replace(m.cursor, m.cursor, m.killed...)
	return "\x19"
}

// draw returns the rows that the buffer takes, and the cursor's cell.
func (m *model) draw(columns int) (rows []string, row, column int) {
	rows, used := []string{"> "}, 2
	for i, c := range append(slices.Clone(m.text), "\n") {
		if used+max(1, widths[c]) > columns {
			rows, used = append(rows, ""), 0
		}
		if i == m.cursor {
			row, column = len(rows)-1, used
		}
		if c == "\n" {
			rows, used = append(rows, editor.Continuation), len(editor.Continuation)
		} else {
			rows[len(rows)-1] += c
			used += widths[c]
		}
	}
	for i := range rows {
		rows[i] = strings.TrimRight(rows[i], " ")
	}
	return rows[:len(rows)-1], row, column
}

// compare returns what is wrong with the screen, or "". Above the buffer stand all arrivals, and nothing else
// unless a resize may have pushed some of the buffer out of reach.
func (p *pane) compare(m *model, arrivals []string, mayHaveStale bool) string {
	got, gotRow, gotColumn := p.capture()
	want, row, column := m.draw(p.columns)
	problem := func(what string) string {
		return fmt.Sprintf("%s at %d×%d. The cursor is at %d,%d of:\n%s\nIt should be at %d,%d of:\n%s",
			what, p.columns, p.rows, gotRow, gotColumn, strings.Join(got, "\n"), row, column, strings.Join(want, "\n"))
	}
	from, to := 0, len(want)
	if isTall := len(want) >= p.rows; isTall {
		status := slices.IndexFunc(got[gotRow:], func(r string) bool { return strings.HasPrefix(r, "line ") })
		to = row + status
		from = to - (p.rows - 2)
		if status < 1 || from < 0 || to > len(want) {
			return problem("a tall buffer does not fill the window")
		}
		got = slices.Delete(got, gotRow+status, gotRow+status+1)
	}
	top := gotRow - (row - from)
	if top < 0 || gotColumn != column || strings.TrimRight(strings.Join(got[top:], "\n"), "\n") != strings.TrimRight(strings.Join(want[from:to], "\n"), "\n") {
		return problem("the buffer differs")
	}
	above := slices.DeleteFunc(slices.Clone(got[:top]), func(r string) bool { return mayHaveStale && !strings.HasPrefix(r, "#") })
	if !slices.Equal(above, arrivals) {
		return problem("the arrivals differ")
	}
	return ""
}

// resize changes the window, and passes on the signal that only the pane's own process gets.
func (p *pane) resize(terminal *Terminal, columns, rows int) {
	p.columns, p.rows = columns, rows
	p.tmux("resize-window", "-x", fmt.Sprint(columns), "-y", fmt.Sprint(rows))
	p.await(func() string {
		if c, r := terminal.screen.size(); c != columns || r != rows {
			return "the size has not changed"
		}
		return ""
	})
	terminal.resized <- syscall.SIGWINCH
}

func (p *pane) await(problem func() string) {
	p.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); problem() != ""; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatal(problem())
		}
	}
}

func TestLiveTheScreenShowsTheBufferAmidArrivalsAndResizes(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			checkScreen(t, rand.New(rand.NewPCG(seed, 0)))
		})
	}
}

func checkScreen(t *testing.T, random *rand.Rand) {
	p := openPane(t)
	assist := editor.Assist{
		Check: func(string) editor.Verdict { return editor.Verdict{} },
		Look: func(text string) editor.Look {
			return editor.Look{Spans: []editor.Span{{Start: max(0, strings.Index(text, "z")), End: strings.LastIndex(text, "z") + 1, Style: color.FgGreen}}}
		},
	}
	terminal, err := Open(p.tty, p.tty, Options{Colour: true, Assist: assist})
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	ctx, stop := context.WithCancel(t.Context())
	var reader sync.WaitGroup
	defer reader.Wait()
	defer stop()

	var m model
	var arrivals []string
	arrive := func(count int) {
		for range count {
			arrivals = append(arrivals, fmt.Sprint("#", len(arrivals)))
			_, _ = fmt.Fprintln(terminal, arrivals[len(arrivals)-1])
		}
	}
	// tmux copies a screen that is erased from its first cell into the history, so the prompt must not start there.
	arrive(1)
	reader.Go(func() { _, _ = terminal.ReadEntry(ctx, "> ", "") })
	arrive(29)
	mayHaveStale := false
	for range 80 {
		if random.IntN(10) == 0 {
			before, _, _ := m.draw(p.columns)
			columns, rows := 14+random.IntN(30), 6+random.IntN(25)
			growth := (p.columns + columns - 2) / (columns - 1)
			mayHaveStale = mayHaveStale || min(len(before)+1, p.rows)*growth > min(rows, p.rows)
			p.resize(terminal, columns, rows)
		} else {
			p.press(m.edit(random))
		}
		arrive(random.IntN(5) / 3 * (1 + random.IntN(3))) // These race with the keys.
		p.await(func() string { return p.compare(&m, arrivals, mayHaveStale) })
	}
}
