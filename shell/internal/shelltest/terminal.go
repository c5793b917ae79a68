//go:build !windows

package shelltest

import (
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/hinshun/vt10x"
	"golang.org/x/term"
)

const IdlePrompt = "main@embedded>"

func OpenPrompt(t *testing.T, words ...string) *Terminal {
	t.Helper()
	return OpenTerminal(t, 80, 24, words...).EndsWith(IdlePrompt)
}

// Terminal is stompsh on a real pty, with an emulator for a screen.
type Terminal struct {
	t        *testing.T
	Process  *exec.Cmd
	pty, tty *os.File
	cooked   *term.State
	screen   vt10x.Terminal
	changed  chan struct{}

	mu  sync.Mutex
	raw []byte
}

// OpenTerminal starts stompsh. Words with = in them are environment variables, and the rest arguments.
func OpenTerminal(t *testing.T, columns, rows int, words ...string) *Terminal {
	t.Helper()
	master, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	v := &Terminal{t: t, pty: master, tty: tty, Process: exec.Command("stompsh"), changed: make(chan struct{}, 1), screen: vt10x.New(vt10x.WithSize(80, 24))}
	v.Process.Env = append(os.Environ(), "TERM=xterm", "XDG_CONFIG_HOME="+t.TempDir(), "HOME="+t.TempDir())
	for _, word := range words {
		if strings.Contains(word, "=") {
			v.Process.Env = append(v.Process.Env, word)
		} else {
			v.Process.Args = append(v.Process.Args, word)
		}
	}
	v.Resize(columns, rows)
	v.cooked, _ = term.GetState(int(tty.Fd()))
	v.Process.Stdin, v.Process.Stdout, v.Process.Stderr = tty, tty, tty
	v.Process.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := v.Process.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		KillAndWait(v.Process)
		_ = tty.Close()
		_ = master.Close()
	})
	go v.display()
	return v
}

func (v *Terminal) display() {
	buffer, fed := make([]byte, 64<<10), 0
	for {
		n, err := v.pty.Read(buffer)
		v.mu.Lock()
		v.raw = append(v.raw, buffer[:n]...)
		taken, _ := v.screen.Write(v.raw[fed:]) // it leaves half a character for the next time
		fed += taken
		v.mu.Unlock()
		select {
		case v.changed <- struct{}{}:
		default:
		}
		if err != nil {
			return
		}
	}
}

func (v *Terminal) Resize(columns, rows int) {
	if columns > 0 {
		v.screen.Resize(columns, rows)
	}
	if err := pty.Setsize(v.pty, &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)}); err != nil {
		v.t.Fatal(err)
	}
}

func (v *Terminal) Text() string {
	lines := strings.Split(v.screen.String(), "\n")
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	return strings.TrimRight(strings.Join(lines, "\n"), "\n")
}

func (v *Terminal) Output() string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return string(v.raw)
}

func (v *Terminal) Types(keys string) *Terminal {
	if _, err := v.pty.WriteString(keys); err != nil {
		v.t.Fatal(err)
	}
	return v
}

func (v *Terminal) Until(what string, holds func(screen string) bool) *Terminal {
	v.t.Helper()
	for deadline := time.After(Patience); !holds(v.Text()); {
		select {
		case <-v.changed:
		case <-time.After(100 * time.Millisecond): // holds may have a key to press again
		case <-deadline:
			v.t.Fatalf("waited for %q; the screen is:\n%s", what, v.Text())
		}
	}
	return v
}

func (v *Terminal) Shows(text string) *Terminal {
	v.t.Helper()
	return v.Until(text, func(screen string) bool { return strings.Contains(screen, text) })
}

func (v *Terminal) EndsWith(text string) *Terminal {
	v.t.Helper()
	return v.Until(text, func(screen string) bool { return strings.HasSuffix(screen, text) })
}

// Holds waits until the last prompt is followed by these lines, in which ‸ marks the cursor.
func (v *Terminal) Holds(buffer string) *Terminal {
	v.t.Helper()
	return v.Until(buffer, func(string) bool {
		lines := strings.Split(v.screen.String(), "\n")
		v.screen.Lock()
		cursor := v.screen.Cursor()
		v.screen.Unlock()
		lines[cursor.Y] = string(slices.Insert([]rune(lines[cursor.Y]), cursor.X, '‸'))
		for i := range lines {
			lines[i] = strings.TrimRight(lines[i], " ")
		}
		screen := strings.Join(lines, "\n") + "\n"
		return strings.HasPrefix(screen[max(0, strings.LastIndex(screen, IdlePrompt)):], IdlePrompt+" "+buffer+"\n")
	})
}

// Exits checks the status, and that the terminal is as it was found.
func (v *Terminal) Exits(status int) {
	v.t.Helper()
	_ = v.Process.Wait()
	if got := v.Process.ProcessState.ExitCode(); got != status {
		v.t.Fatalf("exit status %d, want %d:\n%s", got, status, v.Text())
	}
	if now, err := term.GetState(int(v.pty.Fd())); err != nil || !reflect.DeepEqual(now, v.cooked) {
		v.t.Fatalf("the terminal was not restored: %v", err)
	}
}
