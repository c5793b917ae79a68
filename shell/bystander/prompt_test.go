//go:build !windows

package bystander

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
)

// terminal keeps all that the shell has written to it.
type terminal struct {
	*os.File
	mu      sync.Mutex
	written strings.Builder
}

func (t *terminal) record() {
	buffer := make([]byte, 64<<10)
	for {
		n, err := t.Read(buffer)
		t.mu.Lock()
		t.written.Write(buffer[:n])
		t.mu.Unlock()
		if err != nil {
			return
		}
	}
}

func (t *terminal) text() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.written.String()
}

// press types keys. It fails only if the shell has ended, which the caller learns anyway.
func (t *terminal) press(keys string) { _, _ = t.WriteString(keys) }

// typeSteps types each step at the prompt, and answers every question with no.
func (v *visit) typeSteps() {
	master, tty, err := pty.Open()
	check(v.t, err)
	defer func() { _ = master.Close() }()
	check(v.t, pty.Setsize(master, &pty.Winsize{Cols: 250, Rows: 50}))
	cmd := v.command()
	cmd.Env = append(cmd.Environ(), "VISUAL=true") // A step may ask for an editor, and a real one would wait for good.
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	ended := v.start(cmd)
	check(v.t, tty.Close())

	screen := &terminal{File: master}
	recorded := make(chan struct{})
	go func() {
		defer close(recorded)
		screen.record()
	}()
	v.awaitPrompt(screen, ended, 0)
	for i, s := range v.steps {
		screen.press(s.String() + "\r")
		v.awaitPrompt(screen, ended, i+1)
	}
	screen.press("exit\r")
	v.awaitPrompt(screen, ended, -1)
	<-recorded
	v.output = screen.text()
}

// awaitPrompt returns once the shell has run a further step, which prints a word that is not typed as such, or has ended.
// No key that it presses is a yes.
func (v *visit) awaitPrompt(screen *terminal, ended <-chan struct{}, n int) {
	probe, printed := fmt.Sprintf("echo 'ready'%d.\r", n), fmt.Sprintf("ready%d.", n)
	if n < 0 {
		probe = "exit\r"
	}
	asked := strings.Count(screen.text(), "[y/N]")
	screen.press(probe)
	giveUp, interrupt := time.After(patience), time.Tick(impatience)
	for !strings.Contains(screen.text(), printed) {
		select {
		case <-ended:
			return
		case <-giveUp:
			v.t.Fatalf("the prompt did not come back:\n%s\n%s", v, screen.text())
		case <-interrupt:
			screen.press("\x03")
			time.Sleep(100 * time.Millisecond) // What is typed ahead of an interrupt is dropped.
			screen.press(probe)
		case <-time.After(5 * time.Millisecond):
			if now := strings.Count(screen.text(), "[y/N]"); now > asked {
				asked = now
				screen.press("\r" + probe)
			}
		}
	}
}
