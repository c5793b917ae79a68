// Package fail holds the kinds of error that the shell tells apart, and the exit status of each.
package fail

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/secret"
)

// The exit statuses.
const (
	StatusDone   = 0
	StatusFailed = 1
	StatusUsage  = 2
	StatusBroker = 3
	// StatusSignal is added to a signal's number, as shells do.
	StatusSignal = 128
)

// UsageError is a mistake of the user's, not a refusal by the broker.
type UsageError struct{ error }

// Unwrap returns the mistake itself.
func (e UsageError) Unwrap() error { return e.error }

// Usage returns a UsageError with a formatted text.
func Usage(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// AsUsage marks an error as a mistake of the user's. It returns nil for nil.
func AsUsage(err error) error {
	if err == nil {
		return nil
	}
	return UsageError{err}
}

// Unmet is an expectation that did not hold.
type Unmet struct {
	Want, Got string
	// Causes are further lines on why.
	Causes []string
	// Mismatched is the number of the waiting message that it has failed on, or 0.
	Mismatched int
}

// Error leaves the particulars to Describe.
func (e *Unmet) Error() string { return "expectation failed" }

// Found ends a step that has looked, and has found what it was to fail for. Its exit status is an unmet expectation's.
type Found string

// Error sums up what was found.
func (e Found) Error() string { return string(e) }

type explained struct {
	error
	lines []string
}

func (e explained) Unwrap() error { return e.error }

// Explain adds lines on an error's cause and its fix. It returns nil for nil.
func Explain(err error, lines ...string) error {
	if err == nil || len(lines) == 0 {
		return err
	}
	return explained{err, lines}
}

// StepError is an error with the place of its step in a script.
type StepError struct {
	pos syntax.Pos
	error
}

// Unwrap returns the error without its place.
func (e StepError) Unwrap() error { return e.error }

// At places an error in a script.
func At(pos syntax.Pos, err error) error { return StepError{pos, err} }

// Reported is an exit status whose reason has been printed already.
type Reported int

// Error gives no reason, since that has been printed.
func (Reported) Error() string { return "failed" }

// Stopped is a signal, or Ctrl-C.
type Stopped struct{ Signal syscall.Signal }

// Error names the signal, unless it is SIGINT.
func (e Stopped) Error() string {
	if e.Signal == syscall.SIGINT {
		return "interrupted"
	}
	return "stopped by a signal: " + e.Signal.String()
}

// ErrExit is how the exit command ends a script or the prompt.
var ErrExit = errors.New("exit")

// Skipped ends a script that its broker cannot serve. It is a kind of ErrExit, which a sourced file passes on.
type Skipped struct{ Reason string }

// Error gives the reason.
func (e Skipped) Error() string { return "skipped: " + e.Reason }

// Unwrap returns ErrExit.
func (Skipped) Unwrap() error { return ErrExit }

// Is reports whether err is, or wraps, an error of type E.
func Is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// StatusOf returns the exit status that an error calls for.
func StatusOf(err error) int {
	if status, ok := errors.AsType[Reported](err); ok {
		return int(status)
	}
	if stop, ok := errors.AsType[Stopped](err); ok {
		return StatusSignal + int(stop.Signal)
	}
	switch {
	case err == nil, errors.Is(err, ErrExit):
		return StatusDone
	case Is[*Unmet](err), Is[Found](err):
		return StatusFailed
	case Is[UsageError](err), Is[*syntax.Error](err):
		return StatusUsage
	}
	return StatusBroker
}

// QuietOnClosedPipe makes "stompsh … | head -1" end without a word, as other tools do.
// A broken socket is still reported, since its error is no PathError.
func QuietOnClosedPipe(err error) error {
	if Is[*fs.PathError](err) && errors.Is(err, syscall.EPIPE) {
		return Reported(StatusSignal + int(syscall.SIGPIPE))
	}
	return err
}

// Describe turns any error into what the user is told.
func Describe(err error) event.Error {
	e := event.Error{Text: secret.Hide(err.Error()), Code: broker.CodeOf(err)}
	// The innermost position wins, because it is in the sourced file, where the fix belongs.
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		switch known := inner.(type) { //nolint:errorlint // This loop is the unwrapping.
		case StepError:
			e.File, e.Line = known.pos.File, known.pos.Line
		case *syntax.Error:
			e.File, e.Line = known.Pos.File, known.Pos.Line
		case explained:
			e.Details = slices.Concat(hideSecrets(known.lines), e.Details)
		case *Unmet:
			comparison := []string{"wanted: " + known.Want, "got:    " + known.Got}
			e.Details = slices.Concat(comparison, known.Causes, e.Details)
		}
	}
	if e.File == "" {
		e.Line = 0
	}
	return e
}

// hideSecrets masks the passwords in lines of advice, which may repeat what was typed.
func hideSecrets(lines []string) []string {
	hidden := make([]string, len(lines))
	for i, line := range lines {
		hidden[i] = secret.Hide(line)
	}
	return hidden
}
