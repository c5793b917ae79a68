// Package console reads lines from a person, and prints above the line being typed.
//
// It is built on go-prompt v0.2.6, and depends on that version's order of calls. go-prompt edits
// one line at a time; raw mode, input, painting and signals stay here, because its own handling
// loses pasted text, polls while idle, and leaves the terminal broken.
package console

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// ErrInterrupted is what ReadLine returns for Ctrl-C.
var ErrInterrupted = errors.New("interrupted")

// Console is where a person types. One goroutine at a time may read; any may write.
type Console interface {
	// Write prints whole lines.
	io.Writer
	// ReadLine returns a line, or io.EOF. A recalled frame is several lines.
	ReadLine(prompt string) (string, error)
	// ReadSecret is ReadLine without the echo.
	ReadSecret(prompt string) (string, error)
	// Remember adds an entry, which may be several lines, to the history.
	Remember(entry string)
	// Close restores the terminal.
	Close()
}

// Suggestion is a word that Tab may complete to.
type Suggestion struct {
	Text, Description string
	// Unfinished is true if more of the word follows, as after a header's name, so that no space is added.
	Unfinished bool
}

// Completion is what Tab offers at the cursor.
type Completion struct {
	// Start is the offset in the text at which each suggestion starts. It replaces all from there to the cursor.
	Start       int
	Suggestions []Suggestion
}

// Plain is a console without editing, for a terminal that has no cursor movement or is not the output.
type Plain struct {
	io.Writer
	file *os.File
	in   *bufio.Reader
}

// NewPlain returns a console that writes its prompts to out.
func NewPlain(in io.Reader, out io.Writer) *Plain {
	file, _ := in.(*os.File) // without one, ReadSecret fails
	return &Plain{out, file, bufio.NewReader(in)}
}

// ReadLine implements Console.
func (p *Plain) ReadLine(prompt string) (string, error) {
	_, _ = fmt.Fprint(p, prompt)
	line, err := p.in.ReadString('\n')
	if line == "" {
		return "", err
	}
	return strings.TrimRight(line, "\r\n"), nil
}

// ReadSecret implements Console.
func (p *Plain) ReadSecret(prompt string) (string, error) {
	_, _ = fmt.Fprint(p, prompt)
	secret, err := term.ReadPassword(int(p.file.Fd()))
	_, _ = fmt.Fprintln(p)
	return string(secret), err
}

// Remember implements Console. There is no history.
func (*Plain) Remember(string) {}

// Close implements Console.
func (*Plain) Close() {}
