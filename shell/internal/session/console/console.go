// Package console reads what a person types, and prints above that.
//
// It owns the terminal: its modes, its input and its painting. go-prompt's own loop is not used,
// because it loses pasted text, polls while idle, and leaves the terminal broken.
package console

import (
	"context"
	"errors"
	"io"
)

// ErrInterrupted is what a read returns for Ctrl-C.
var ErrInterrupted = errors.New("interrupted")

// Console is where a person types. One goroutine at a time may read; any may write.
type Console interface {
	// Write prints whole lines.
	io.Writer
	// ReadEntry returns what has been typed up to an Enter that finishes it, or io.EOF. It starts with some text, if it can edit.
	ReadEntry(ctx context.Context, prompt, start string) (Entry, error)
	// ReadLine returns the answer to a question.
	ReadLine(ctx context.Context, prompt string) (string, error)
	// ReadSecret is ReadLine without the echo.
	ReadSecret(ctx context.Context, prompt string) (string, error)
	// Remember adds a step, which may be several lines, to the history.
	Remember(step string)
	// Close restores the terminal.
	Close()
}

// Entry is one step, a loop, or a paste of many steps.
type Entry struct {
	Text string
	// Typed is false if it came at once with other lines, so that nobody had seen it before it ran.
	Typed bool
}
