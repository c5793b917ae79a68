package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/lang/syntax"
)

// This file lends the terminal to other programs: an editor, a pager, or the user's shell.

// Lend gives the terminal, in its usual mode, to another program until work returns.
// A Write blocks meanwhile, so that no message counts as shown while it cannot be seen.
func (t *Terminal) Lend(work func() error) error {
	t.keyboard.stop()
	t.isLent.Store(true)
	defer t.isLent.Store(false)
	defer ignoreQuit()()
	return errors.Join(t.screen.lend(work), t.keyboard.start())
}

// IsLent reports whether Ctrl-C is meant for another program.
func (t *Terminal) IsLent() bool { return t.isLent.Load() }

// Command returns a line for the user's shell, ready to run within Lend.
func (t *Terminal) Command(ctx context.Context, line string) *exec.Cmd {
	return t.onTerminal(shellCommand(ctx, line))
}

// endPatience is how long a program has to restore the terminal, once it has been told to end.
const endPatience = 2 * time.Second

func (t *Terminal) onTerminal(cmd *exec.Cmd) *exec.Cmd {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = t.screen.in, t.screen.out, t.screen.out
	cmd.Cancel = func() error { return terminate(cmd.Process) }
	cmd.WaitDelay = endPatience
	return cmd
}

// Edit opens $VISUAL or $EDITOR on a private file, and returns what was saved. An editor that fails is an error.
func (t *Terminal) Edit(ctx context.Context, text, extension string) (string, error) {
	// The folder is its owner's alone, whatever mode the editor gives the file or its backups.
	folder, err := os.MkdirTemp("", "stompsh-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	path := filepath.Join(folder, "edit"+extension)
	if err := outfile.WriteState(path, []byte(text)); err != nil {
		return "", err
	}
	program := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), usualEditor)
	if err := t.Lend(t.onTerminal(programCommand(ctx, program, path)).Run); err != nil {
		return "", fmt.Errorf("the editor %s failed (%w), so nothing has changed; $VISUAL or $EDITOR names it", program, err)
	}
	saved, err := os.ReadFile(path)
	return string(saved), err
}

// asTyped returns a saved file without its byte order mark, its carriage returns and its last line break.
func asTyped(saved string) string {
	text, _ := io.ReadAll(syntax.Decode(strings.NewReader(saved))) // Neither can fail.
	return strings.TrimSuffix(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n")
}

var styles = lazy.Regexp(`\x1b\[[\d;]*m`)

// Page prints some lines, through $PAGER if they are more than the window holds. Without a pager it prints them all.
func (t *Terminal) Page(ctx context.Context, text string) error {
	text = strings.TrimSuffix(text, "\n") + "\n"
	columns, room := t.screen.size()
	for line := range strings.Lines(text) {
		if room > 0 {
			room -= 1 + max(0, runewidth.StringWidth(styles().ReplaceAllString(line, ""))-1)/columns
		}
	}
	if room > 0 {
		return t.screen.print([]byte(text))
	}
	cmd := t.onTerminal(programCommand(ctx, cmp.Or(os.Getenv("PAGER"), usualPager)))
	cmd.Stdin = strings.NewReader(text)
	cmd.Stderr = nil                                                // The system's shell would say there that the pager is missing.
	cmd.Env = append(os.Environ(), "LESS="+os.Getenv("LESS")+" -R") // It shows colours, and escapes all else.
	err := t.Lend(cmd.Run)
	if failure, ran := errors.AsType[*exec.ExitError](err); ran && failure.ExitCode() == notFound {
		return t.screen.print([]byte(text))
	} else if ran {
		return nil // Pagers differ in how they end at Ctrl-C.
	}
	return err
}
