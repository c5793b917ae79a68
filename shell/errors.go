package shell

import (
	"errors"
	"fmt"
	"syscall"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/secret"
	"stompsh/shell/internal/syntax"
)

// The exit statuses.
const (
	statusDone   = 0
	statusFailed = 1
	statusUsage  = 2
	statusBroker = 3
	// statusSignal is added to a signal's number, as shells do.
	statusSignal = 128
)

// usageError is a mistake of the user's, rather than the broker's no.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// unmet is an expectation that did not hold.
type unmet struct {
	want, got string
	causes    []string
}

func (e *unmet) Error() string { return "expectation failed" }

// explained is an error with lines on its cause and its fix.
type explained struct {
	error
	lines []string
}

func (e explained) Unwrap() error { return e.error }

func explain(err error, lines ...string) error {
	if err == nil || len(lines) == 0 {
		return err
	}
	return explained{err, lines}
}

// stepError places an error in a script.
type stepError struct {
	pos syntax.Pos
	error
}

func (e stepError) Unwrap() error { return e.error }

// reported is an exit status whose reason has been printed already.
type reported int

func (reported) Error() string { return "failed" }

// stopped is a signal, or Ctrl-C.
type stopped struct{ signal syscall.Signal }

func (e stopped) Error() string {
	if e.signal == syscall.SIGINT {
		return "interrupted"
	}
	return "stopped by a signal: " + e.signal.String()
}

// errExit is how the exit command ends a script or the prompt.
var errExit = errors.New("exit")

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func statusOf(err error) int {
	if status, ok := errors.AsType[reported](err); ok {
		return int(status)
	}
	if stop, ok := errors.AsType[stopped](err); ok {
		return statusSignal + int(stop.signal)
	}
	switch {
	case err == nil, errors.Is(err, errExit):
		return statusDone
	case is[*unmet](err):
		return statusFailed
	case is[usageError](err), is[*syntax.Error](err):
		return statusUsage
	}
	return statusBroker
}

// describe turns any error into what the user is told.
func describe(err error) event.Error {
	e := event.Error{Text: secret.Hide(err.Error()), Code: broker.CodeOf(err)}
	// The innermost position is the one to fix: it is in the sourced file.
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		switch known := inner.(type) { //nolint:errorlint // this loop is the unwrapping
		case stepError:
			e.File, e.Line = known.pos.File, known.pos.Line
		case *syntax.Error:
			e.File, e.Line = known.Pos.File, known.Pos.Line
		case explained:
			e.Details = append(known.lines[:len(known.lines):len(known.lines)], e.Details...)
		case *unmet:
			e.Details = append(append([]string{"wanted: " + known.want, "got:    " + known.got}, known.causes...), e.Details...)
		}
	}
	if e.File == "" {
		e.Line = 0
	}
	return e
}
