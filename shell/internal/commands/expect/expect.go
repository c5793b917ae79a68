// Package expect holds the commands that check something, and fail if it does not hold.
package expect

import (
	"time"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/session/interp"
)

// Commands returns the package's entries, in the order of help.
func Commands() []*interp.Entry {
	entries := []*interp.Entry{
		messageExpectation(), noneExpectation(), valueExpectation(), errorExpectation(), receiptExpectation(),
		queueExpectation(), routeExpectation(), frameExpectation(), findingExpectation(),
	}
	for _, e := range entries {
		e.Traits |= interp.Expectation
	}
	return entries
}

var withinFlag = params.Flag("within", params.Duration, "how long to wait; 5s unless given")

func timeLimit(call *interp.Call) time.Duration {
	if call.InLesson {
		return call.Duration("within", 0)
	}
	return call.Duration("within", interp.DefaultWait)
}
