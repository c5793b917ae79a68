package transfer

import (
	"errors"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/fail"
)

// UnroutedError is the refusal for a message that reaches no queue.
type UnroutedError struct{ Message *broker.Message }

func (e *UnroutedError) Error() string { return e.Unwrap().Error() }
func (e *UnroutedError) Unwrap() error { return fail.NoRoute(e.Message) }

// errFlushFirst is the answer for a message that runs a risk while others wait to be published.
// Once those have gone, consumers may have made room for it.
var errFlushFirst = errors.New("the messages before it must be published first")

// dropError reports that a queue holds fewer messages than it has confirmed.
type dropError struct{ error }

func (e dropError) Unwrap() error { return e.error }
