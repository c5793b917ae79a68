// Package expect holds the commands that check something, and fail if it does not hold.
package expect

import (
	"context"
	"fmt"
	"slices"
	"time"

	"stompsh/shell/internal/command"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/link"
)

// Commands returns the package's entries, in the order of help.
func Commands() []*interp.Entry {
	entries := slices.Concat(messageExpectations(), otherExpectations(), []*interp.Entry{routeExpectation()}, trafficExpectations())
	for _, e := range entries {
		e.Traits |= interp.Expectation
	}
	return entries
}

func otherExpectations() []*interp.Entry {
	return []*interp.Entry{{
		Spec: command.Spec{
			Name: "expect error", Summary: "The broker refused the step before",
			Detail: "TEXT must be in the refusal's code or message, in any letter case; " +
				"a code may be its number or its name. " +
				"A lost connection or a time-out is no refusal.",
			Params:   command.Params{command.Remaining("TEXT", command.Text)},
			Examples: []string{"send /exchange/nowhere/key hello", "expect error not_found"},
		},
		Traits: interp.CatchesRefusal | interp.Unsaved, Run: runExpectError,
	}, {
		Spec: command.Spec{
			Name:     "expect receipt",
			Summary:  "That RECEIPT came",
			Params:   command.Params{command.Required("ID", command.Text)},
			Flags:    command.Params{withinFlag},
			Examples: []string{"send /queue/jobs hello -H receipt:r1", "expect receipt r1"},
		},
		Run: runExpectReceipt,
	}, {
		Spec: command.Spec{
			Name: "expect queue", Summary: "The queue exists with these counts, or is gone",
			Detail: "The counts are ready=N, unacked=N and consumers=N. It waits for them. " +
				"On a live broker unacked needs --api, unless the queue is private.",
			Params: command.Params{
				command.Required("NAME", command.Queue),
				command.Remaining("COUNTS", command.Argument).Suggesting(queueCounts...),
			},
			Flags: command.Params{
				command.Flag("where", command.JQ, "this holds of the counts, such as '.ready < 100 and .consumers >= 1'"),
				command.Toggle("absent", "the queue does not exist"), withinFlag,
			},
			Examples: []string{"send /queue/jobs hello", "expect queue jobs ready=1 consumers=0"},
		},
		Check: checkCounts,
		Run:   runExpectQueue,
	}}
}

func runExpectReceipt(ctx context.Context, call *interp.Call) error {
	id := call.Text("ID")
	within := timeLimit(call)
	received := func() (bool, error) { return call.Conn.Received(id), nil }
	came, err := call.Hub.Wait(ctx, link.Waiting{For: within, Until: received})
	if came {
		return call.Passed("receipt %s", id)
	}
	if err != nil {
		return err
	}
	// An unreachable broker is to be reported as that, not as silence.
	if err := call.Conn.Open(ctx); err != nil {
		return err
	}
	return &fail.Unmet{
		Want: "receipt " + id + " on connection " + call.Conn.Name,
		Got:  fmt.Sprintf("none within %v", within),
	}
}

var withinFlag = command.Flag("within", command.Duration, "how long to wait; 5s unless given")

func timeLimit(call *interp.Call) time.Duration {
	if call.NoDefaultWait {
		return call.Duration("within", 0)
	}
	return call.Duration("within", interp.DefaultWait)
}
