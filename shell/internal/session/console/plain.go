package console

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"

	"golang.org/x/term"

	"stompsh/shell/internal/session/console/editor"
)

// Plain is a console without editing, for a terminal that has no cursor movement or is not the output.
// A read of it does not end with its context.
type Plain struct {
	io.Writer
	file  *os.File
	in    *bufio.Reader
	check func(text string) editor.Verdict
	// dropped is set if the lines of the entry so far are not wanted.
	dropped atomic.Bool
}

// NewPlain returns a console that writes its prompts to out. check says when an entry is finished.
func NewPlain(in io.Reader, out io.Writer, check func(text string) editor.Verdict) *Plain {
	file, _ := in.(*os.File) // without one, ReadSecret fails
	return &Plain{Writer: out, file: file, in: bufio.NewReader(in), check: check}
}

// ReadEntry implements Console. The end of the input ends an unfinished entry, which is then a mistake.
func (p *Plain) ReadEntry(ctx context.Context, prompt, _ string) (Entry, error) {
	cameWithOthers := p.in.Buffered() > 0
	text, err := p.ReadLine(ctx, prompt)
	for err == nil && p.check(text).Unfinished {
		p.dropped.Store(false)
		line, failure := p.ReadLine(ctx, editor.Continuation)
		if failure != nil {
			break
		}
		if p.dropped.Load() {
			text = line
		} else {
			text += "\n" + line
		}
	}
	return Entry{Text: text, Typed: !cameWithOthers && p.in.Buffered() == 0}, err
}

// DropEntry has the next line start the entry afresh. Any goroutine may call it.
func (p *Plain) DropEntry() { p.dropped.Store(true) }

// ReadLine implements Console.
func (p *Plain) ReadLine(_ context.Context, prompt string) (string, error) {
	_, _ = fmt.Fprint(p, prompt)
	line, err := p.in.ReadString('\n')
	if line == "" {
		return "", err
	}
	return strings.TrimRight(line, "\r\n"), nil
}

// ReadSecret implements Console.
func (p *Plain) ReadSecret(_ context.Context, prompt string) (string, error) {
	_, _ = fmt.Fprint(p, prompt)
	secret, err := term.ReadPassword(int(p.file.Fd()))
	_, _ = fmt.Fprintln(p)
	return string(secret), err
}

// Remember implements Console. There is no history.
func (*Plain) Remember(string) {}

// Close implements Console.
func (*Plain) Close() {}
