package bulk

import (
	"context"
	"errors"
	"slices"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/commands/bulk/edit"
	"stompsh/shell/internal/commands/bulk/transfer"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/compose"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
)

// planFlags are those that move and replay share, beside --count and --dry-run.
var planFlags = slices.Concat(params.Params{
	params.Toggle("to-origin", "publish dead letters to their original exchange, with their original key"),
	params.Flag("rate", params.Rate, "publish no faster than this, such as 20/s"),
}, edit.Flags, filterFlags)

// planOf reads the flags that move and replay share. It leaves To for the caller.
func planOf(ctx context.Context, call *interp.Call) (transfer.Plan, filter, error) {
	filter, err := filterOf(ctx, call)
	if err != nil {
		return transfer.Plan{}, filter, err
	}
	edits, err := edit.Parse(call.Args, filter.Codec)
	if err != nil {
		return transfer.Plan{}, filter, fail.AsUsage(err)
	}
	plan := transfer.Plan{ToOrigin: call.Has("to-origin"), Wanted: filter.wanted(), Limit: limitOf(call), Out: call.Output}
	if edits != nil {
		plan.Edit = edits.Apply
	}
	if call.Has("dry-run") {
		plan.Preview = previewOf(call, filter, edits != nil || plan.ToOrigin)
		return plan, filter, nil
	}
	sleep := func(ctx context.Context, d time.Duration) error {
		_, err := call.Hub.Wait(ctx, link.Waiting{For: d})
		return err
	}
	plan.Pacer = transfer.Pacer{Interval: call.Interval("rate"), Now: call.Hub.Clock().Now, Sleep: sleep}
	return plan, filter, nil
}

// previewOf shows each message of a dry run once or, if the step changes it, before and after.
func previewOf(call *interp.Call, filter filter, changes bool) func(*broker.Delivery, *broker.Message) {
	return func(original *broker.Delivery, copied *broker.Message) {
		if !changes {
			call.Conn.Display("dry-run", filter.message(original))
			return
		}
		call.Conn.Display("before", withAllHeaders(filter.message(original)))
		call.Conn.Display("after", withAllHeaders(filter.message(&broker.Delivery{Message: copied})))
	}
}

// withAllHeaders adds the headers that a STOMP frame leaves out, so that a change to one of them shows.
func withAllHeaders(m event.Message) event.Message {
	skipped := map[string]bool{"x-death": true}
	for _, h := range m.Frame.Headers {
		skipped[h.Name] = true
	}
	for _, f := range m.Source.Headers {
		if !skipped[f.Name] {
			skipped[f.Name] = true
			m.Frame.Headers.Add(f.Name, broker.Text(f.Value))
		}
	}
	return m
}

// destinationOf returns the address of DEST, which must exist, or nil if the step has none.
func destinationOf(ctx context.Context, call *interp.Call, site transfer.Site) (*transfer.Address, error) {
	if !call.Has("DEST") {
		return nil, nil
	}
	exchange, key, err := compose.AddressOf(call.Text("DEST"))
	if err != nil {
		return nil, err
	}
	to := transfer.Address{Exchange: exchange, Key: key}
	return &to, transfer.CheckExists(ctx, site, to)
}

// pass has the guard decide on the effect of a move or a replay. A dry run prints it, and goes on to show the messages.
func pass(ctx context.Context, g guard.Guard, e guard.Effect) error {
	err := g.Check(ctx, e)
	if errors.Is(err, guard.ErrDryRun) {
		return guard.ForeseeDrops(ctx, e)
	}
	return err
}

// explainPublish adds advice to the refusal of a copy that was published on a connection.
func explainPublish(ctx context.Context, call *interp.Call, on *link.Conn, err error) error {
	if unrouted, ok := errors.AsType[*transfer.UnroutedError](err); ok {
		advisor := call.Advisor()
		advisor.Conn = on
		return fail.Explain(err, advisor.NearestMiss(ctx, on.Inspect(), unrouted.Message)...)
	}
	return err
}
