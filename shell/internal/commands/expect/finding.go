package expect

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/finding"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
)

func findingExpectation() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "expect finding", Summary: "A client of proxy or listen has made this mistake, or none has",
			Params: params.Params{{Name: "CODE", Kind: params.Text, Suggestions: finding.Names(finding.OfTraffic)}},
			Detail: "CODE is one of: " + strings.Join(finding.Names(finding.OfTraffic), ", ") + ".",
			Flags: params.Params{
				params.Toggle("absent", "there has been no such finding"),
				params.Flag("within", params.Duration, "how long to wait; 5s unless given, or 250ms with --absent"),
			},
			Examples: append(slices.Clip(trafficExample), "expect finding bad-ack --absent"),
		},
		Check: checkCode, Run: runExpectFinding,
	}
}

func checkCode(c *params.Call) error {
	if code, literal := c.Words("CODE")[0].Literal(); literal {
		return knownCode(code)
	}
	return nil
}

func knownCode(code string) error {
	if err := finding.Check(code, finding.OfTraffic); err != nil {
		return fail.AsUsage(err)
	}
	return nil
}

func runExpectFinding(ctx context.Context, call *interp.Call) error {
	watched := call.Hub.Outside().Monitor()
	if !watched.Watching() {
		return errNotWatching
	}
	if err := knownCode(call.Text("CODE")); err != nil {
		return err
	}
	code := finding.Code(call.Text("CODE"))
	within := timeLimit(call)
	if call.Has("absent") {
		within = call.Duration("within", interp.DefaultQuiet)
	}
	hasCome := func() (bool, error) {
		_, found := watched.Finding(code)
		return found, nil
	}
	if _, err := call.Hub.Wait(ctx, link.Waiting{For: within, Until: hasCome}); err != nil {
		return err
	}
	watched.CatchUp(ctx)
	f, found := watched.Finding(code)
	switch {
	case found && call.Has("absent"):
		return &fail.Unmet{Want: "no finding " + string(code), Got: f.Subject + ": " + f.Text}
	case found:
		return call.Passed("finding %s", code)
	case !call.Has("absent"):
		return &fail.Unmet{Want: "a finding " + string(code), Got: fmt.Sprint("none within ", within)}
	case watched.Summary().Connections == 0:
		call.Warn("no client has connected, so there could have been no finding")
	case code == finding.Unrouted && !call.Conn.Inspect().SeesWhole(ctx):
		call.Warn("without --api, only a message that the broker returns is known to be unrouted")
	}
	return call.Passed("no finding %s", code)
}
