package bulk

import (
	"context"
	"fmt"
	"math"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/commands/bulk/transfer"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/text/wording"
)

const defaultPeek = 10

func peekCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "peek", Summary: "Show a queue's first messages, and leave them there",
			Detail: "It takes them and puts them back in their order, marked as redelivered. " +
				"On a queue with a delivery limit, as a quorum queue has by default, that needs --allow-redelivery. " +
				"Where consumers at work would get later messages first, it needs --allow-reordering. " +
				"With a filter it goes on until enough messages match.",
			Params: params.Params{params.Required("QUEUE", params.Queue)},
			Flags: slices.Concat(params.Params{
				params.Flag("count", params.Number, "show at most N; 10 unless given"),
				params.Toggle("all", "show every message"),
			}, filterFlags),
			Examples: []string{"send jobs hello --count 3", "peek jobs --count 2", "expect queue jobs ready=3"},
		},
		Check: func(c *params.Call) error { return c.AtMostOne("count", "all") },
		Harms: PutBackHarms, Forces: PutBackHarms,
		Needs: target.AMQP, Traits: interp.Changes, Run: runPeek,
	}
}

func runPeek(ctx context.Context, call *interp.Call) error {
	filter, err := filterOf(ctx, call)
	if err != nil {
		return err
	}
	scan := transfer.Scan{Wanted: filter.wanted(), Limit: call.Int("count", defaultPeek)}
	scan.Visit = func(d *broker.Delivery) error {
		call.Conn.Display("peek", filter.message(d))
		return nil
	}
	if call.Has("all") {
		scan.Limit = math.MaxInt
	}
	source, done, err := scanQueue(ctx, call, scan, lookingAt("show"), nil)
	filter.reportUnread(call, "the filter")
	if err != nil {
		return err
	}
	left := "all"
	if source.Parked() > 0 {
		left = fmt.Sprint("all but ", source.Parked())
	}
	reason := fmt.Sprintf("%s%d of %s, %s left in the queue", wording.If(!filter.Empty(), "%d matched among ", done.Visited),
		source.Taken, wording.Count(source.Ready, "ready message"), left)
	call.Emit(event.Change{Action: "peeked at", Kind: broker.KindQueue, Name: source.Name, Reason: reason})
	noteHeld(call, source)
	return nil
}
