package syntax

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on a script.
const (
	MaxFile  = 64 << 20
	MaxSteps = 1_000_000
	// maxParts limits the words or headers of one step, and maxAllParts those of a script.
	maxParts    = 100_000
	maxAllParts = 6_000_000
)

// Decode converts r to UTF-8 if it starts with a byte order mark. Other input passes through unchanged.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Lines returns a scanner of r's lines, each of up to MaxValue bytes.
func Lines(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(Decode(r))
	lines.Buffer(nil, MaxValue+len("\r\n"))
	return lines
}

var errManyParts = fmt.Errorf("the step has more than the limit of %d words or headers", maxParts)

// ErrLongLine is the error for a line that is longer than MaxValue.
var ErrLongLine = fmt.Errorf("the line is longer than the limit of %d MiB", MaxValue>>20)

// Parse reads a whole script. A mistake in it is an *Error.
func Parse(r io.Reader, file string) ([]Step, error) { return (&Parser{File: file}).All(r) }

// Unattached returns the comments that no step has followed.
func (p *Parser) Unattached() []string { return p.comments }

// HasReadLog reports whether any of the text was read as a log's.
func (p *Parser) HasReadLog() bool { return p.fromLog }

// All reads a whole script as Parse does. Use it to call Unattached afterwards.
func (p *Parser) All(r io.Reader) ([]Step, error) {
	p.inScript = true
	var steps []Step
	parts := 0
	limited := &io.LimitedReader{R: r, N: MaxFile + 1}
	lines := Lines(limited)
	for lines.Scan() {
		line := lines.Text()
		if err := checkLine(line, limited.N, len(steps)); err != nil {
			return nil, &Error{Pos: Pos{p.File, p.line + 1}, Err: err, Offset: p.offset}
		}
		completed, err := p.Line(line)
		if err != nil {
			return nil, err
		}
		steps = append(steps, completed...)
		for _, step := range completed {
			parts += len(step.Words)
			if step.Frame != nil {
				parts += len(step.Frame.Headers)
			}
		}
		if parts > maxAllParts {
			err := fmt.Errorf("the script has more than the limit of %d words and headers", maxAllParts)
			return nil, &Error{Pos: Pos{p.File, p.line}, Err: err, Offset: p.offset}
		}
	}
	err := lines.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		return nil, &Error{Pos: Pos{p.File, p.line + 1}, Err: ErrLongLine, Offset: p.offset}
	}
	if err != nil {
		return nil, err
	}
	last, err := p.end()
	return append(steps, last...), err
}

func checkLine(line string, bytesLeft int64, steps int) error {
	switch {
	case bytesLeft == 0:
		return fmt.Errorf("the script is longer than the limit of %d MiB", MaxFile>>20)
	case steps >= MaxSteps:
		return fmt.Errorf("the script has more than the limit of %d steps", MaxSteps)
	case strings.Count(line, "\x00") > max(2, len(line)/3):
		return errors.New("this looks like UTF-16 without a byte order mark, or a binary file; save it as UTF-8")
	case strings.Contains(strings.TrimRight(line, "\r"), "\r"):
		return errors.New(`a carriage return stands alone in this line; ` +
			`save the file with LF or CRLF line ends, or write $'\r'`)
	}
	return nil
}
