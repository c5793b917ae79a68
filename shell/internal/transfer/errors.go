package transfer

import (
	"stompsh/gateway/broker"
	"stompsh/shell/internal/fail"
)

// UnroutedError is the refusal for a message that reaches no queue.
type UnroutedError struct{ Message *broker.Message }

func (e *UnroutedError) Error() string { return e.Unwrap().Error() }
func (e *UnroutedError) Unwrap() error { return fail.NoRoute(e.Message) }

// fullError is the refusal for a message that a queue has no room for just now.
type fullError struct{ error }

func (e fullError) Unwrap() error { return e.error }

// dropError reports that a queue holds fewer messages than it has confirmed.
type dropError struct {
	error
	missing int
}

func (e dropError) Unwrap() error { return e.error }

func refuseFull(format string, args ...any) error {
	return fullError{fail.Refuse(titleDrops, format, args...)}
}

// titleDrops heads the refusals that --allow-drops overrides. Scripts may expect the word "force" in them.
const titleDrops = "Would force messages out"
