//go:build !windows

package console

import (
	"context"
	"io"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"

	"stompsh/shell/internal/session/console/editor"
)

// panicIn is the process that the test starts. It panics in one of the places from which the console calls out.
func panicIn(t *testing.T, place string) {
	fail := func(here string) {
		if here == place {
			panic("in " + place)
		}
	}
	options := Options{
		Assist:  editor.Assist{Look: func(string) editor.Look { fail("keys"); return editor.Look{} }},
		Preview: func(context.Context, string) string { fail("preview"); return "" },
	}
	terminal, err := Open(os.Stdin, os.Stdout, options)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	fail("step")
	_ = terminal.Lend(func() error { fail("lend"); return nil })
	_, _ = terminal.ReadEntry(t.Context(), "> ", "")
}

func TestAPanicRestoresTheTerminal(t *testing.T) {
	if place := os.Getenv("PANIC_IN"); place != "" {
		panicIn(t, place)
		return
	}
	for _, place := range []string{"keys", "preview", "step", "lend"} {
		master, tty, err := pty.Open()
		if err != nil {
			t.Fatal(err)
		}
		cooked, _ := term.GetState(int(tty.Fd()))
		var trace strings.Builder
		cmd := exec.Command(os.Args[0], "-test.run", t.Name(), "-test.timeout", "1m")
		cmd.Env = append(os.Environ(), "PANIC_IN="+place)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, &trace
		_, _ = master.WriteString("x")
		_ = cmd.Run()
		now, _ := term.GetState(int(tty.Fd()))
		_ = tty.Close()
		written, _ := io.ReadAll(master) // It ends with an error, now that the other side is closed.
		_ = master.Close()
		isPasteOff := strings.LastIndex(string(written), pasteOff) > strings.LastIndex(string(written), pasteOn)
		if !strings.Contains(trace.String(), "panic: in "+place) || !reflect.DeepEqual(now, cooked) || !isPasteOff {
			t.Errorf("after a panic in %s the terminal got %q, and:\n%s", place, written, &trace)
		}
	}
}
