//go:build !windows

package shell

import (
	"os"
	"os/exec"
	"reflect"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/hinshun/vt10x"
	"golang.org/x/term"
)

// terminal is stompsh on a real pty, with an emulator for a screen.
type terminal struct {
	t        *testing.T
	process  *exec.Cmd
	pty, tty *os.File
	cooked   *term.State
	screen   vt10x.Terminal
	changed  chan struct{}

	mu  sync.Mutex
	raw []byte
}

// openTerminal starts stompsh. Words with = in them are environment variables, and the rest arguments.
func openTerminal(t *testing.T, columns, rows int, words ...string) *terminal {
	t.Helper()
	master, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	v := &terminal{t: t, pty: master, tty: tty, process: exec.Command("stompsh"), changed: make(chan struct{}, 1), screen: vt10x.New(vt10x.WithSize(80, 24))}
	v.process.Env = append(os.Environ(), "TERM=xterm", "XDG_CONFIG_HOME="+t.TempDir(), "HOME="+t.TempDir())
	for _, word := range words {
		if strings.Contains(word, "=") {
			v.process.Env = append(v.process.Env, word)
		} else {
			v.process.Args = append(v.process.Args, word)
		}
	}
	v.resize(columns, rows)
	v.cooked, _ = term.GetState(int(tty.Fd()))
	v.process.Stdin, v.process.Stdout, v.process.Stderr = tty, tty, tty
	v.process.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := v.process.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		killAndWait(v.process)
		_ = tty.Close()
		_ = master.Close()
	})
	go v.display()
	return v
}

func (v *terminal) display() {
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

func (v *terminal) resize(columns, rows int) {
	if columns > 0 {
		v.screen.Resize(columns, rows)
	}
	if err := pty.Setsize(v.pty, &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)}); err != nil {
		v.t.Fatal(err)
	}
}

func (v *terminal) text() string {
	lines := strings.Split(v.screen.String(), "\n")
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	return strings.TrimRight(strings.Join(lines, "\n"), "\n")
}

func (v *terminal) output() string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return string(v.raw)
}

func (v *terminal) types(keys string) *terminal {
	if _, err := v.pty.WriteString(keys); err != nil {
		v.t.Fatal(err)
	}
	return v
}

func (v *terminal) until(what string, holds func(screen string) bool) *terminal {
	v.t.Helper()
	for deadline := time.After(patience); !holds(v.text()); {
		select {
		case <-v.changed:
		case <-time.After(100 * time.Millisecond): // holds may have a key to press again
		case <-deadline:
			v.t.Fatalf("waited for %q; the screen is:\n%s", what, v.text())
		}
	}
	return v
}

func (v *terminal) shows(text string) *terminal {
	v.t.Helper()
	return v.until(text, func(screen string) bool { return strings.Contains(screen, text) })
}

func (v *terminal) endsWith(text string) *terminal {
	v.t.Helper()
	return v.until(text, func(screen string) bool { return strings.HasSuffix(screen, text) })
}

// exits checks the status, and that the terminal is as it was found.
func (v *terminal) exits(status int) {
	v.t.Helper()
	_ = v.process.Wait()
	if got := v.process.ProcessState.ExitCode(); got != status {
		v.t.Fatalf("exit status %d, want %d:\n%s", got, status, v.text())
	}
	if now, err := term.GetState(int(v.pty.Fd())); err != nil || !reflect.DeepEqual(now, v.cooked) {
		v.t.Fatalf("the terminal was not restored: %v", err)
	}
}
