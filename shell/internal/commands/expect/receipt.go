package expect

import (
	"context"
	"fmt"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
)

func receiptExpectation() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name:     "expect receipt",
			Summary:  "That RECEIPT came",
			Params:   params.Params{params.Required("ID", params.Text)},
			Flags:    params.Params{withinFlag},
			Examples: []string{"send /queue/jobs hello -H receipt:r1", "expect receipt r1"},
		},
		Run: runExpectReceipt,
	}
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
