package expect

import (
	"context"
	"fmt"
	"slices"
	"time"

	"stompsh/shell/internal/commands/bulk"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/match"
	"stompsh/shell/internal/text/wording"
)

// queuedFlags have expect queue look for a message. Its --where is about the counts.
var queuedFlags = slices.Concat(match.PlainFlags, fileFlags, interp.CodecFlags)

// expectQueued waits until a queue holds a message that meets the step's conditions. It returns words for that message.
func expectQueued(ctx context.Context, call *interp.Call, queue string, within time.Duration) (string, error) {
	wanted, err := conditionsOf(ctx, call, match.ParsePlain)
	if err != nil {
		return "", err
	}
	found, err := bulk.Search(ctx, call, queue, wanted.filter, within)
	if err != nil {
		return "", err
	}
	if found.Message != nil {
		what := fmt.Sprintf("message %d of %s", found.Place, queue)
		return fmt.Sprintf("a message%s%s", wanted.filter, wanted.snapshot), wanted.snapshot.check(*found.Message, what)
	}
	failure := &fail.Unmet{
		Want: fmt.Sprint("queue ", queue, " holds a message", wanted.filter),
		Got:  "none among " + wording.Count(found.Ready, "ready message"),
	}
	if found.NoQueue {
		failure.Got = "there is no such queue"
	}
	failure.Got += wording.If(within != 0, ", after %v", within)
	if nearest, exists := nearestOf(wanted.filter, found.Missed, func(m event.Message) event.Message { return m }); exists {
		const shown = 200
		text, _ := wanted.filter.Decode(nearest) // What cannot be decoded is shown as it is.
		failure.Causes = append([]string{"the nearest: " + render.Preview(text, shown)}, match.Marked(wanted.filter.Differences(nearest))...)
	}
	for _, cause := range []string{found.Unseen, wanted.filter.Unread("the filter")} {
		if cause != "" {
			failure.Causes = append(failure.Causes, cause)
		}
	}
	return "", failure
}
