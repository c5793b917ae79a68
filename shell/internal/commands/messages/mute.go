package messages

import (
	"context"
	"fmt"

	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/text/wording"
)

func muteCommands() []*interp.Entry {
	id := params.Params{params.Required("ID", params.Subscription)}
	examples := []string{"subscribe /topic/news --id news", "mute news", "send /topic/news hello", "unmute news"}
	return []*interp.Entry{{
		Spec: params.Spec{
			Name: "mute", Summary: "Stop printing a subscription's messages",
			Detail: "A shared queue's messages wait, unacknowledged, until unmute prints them or unsubscribe gives them back. " +
				"Copies, as from a topic or a tap, are numbered and kept for show. So are messages that are recorded or answered.",
			Params: id, Examples: examples,
		},
		Harms: []guard.Harm{guard.Redelivery}, Traits: interp.Changes, Run: runMute,
	}, {
		Spec: params.Spec{Name: "unmute", Summary: "Print a muted subscription's messages again", Params: id, Examples: examples},
		Run:  runUnmute,
	}}
}

func runMute(ctx context.Context, call *interp.Call) error {
	sub, err := activeSubscription(call)
	if err != nil {
		return err
	}
	waits, err := sub.Mute(ctx)
	if err != nil {
		return err
	}
	reason := "its messages are kept for show"
	if waits {
		reason = "its messages wait for unmute"
	}
	call.Emit(event.Change{Action: "muted", Kind: "subscription", Name: sub.ID, Reason: reason})
	return nil
}

func runUnmute(_ context.Context, call *interp.Call) error {
	sub, err := activeSubscription(call)
	if err != nil {
		return err
	}
	if !sub.Muted {
		call.Note("%s is not muted", sub.ID)
		return nil
	}
	change := event.Change{Action: "unmuted", Kind: "subscription", Name: sub.ID}
	if kept := sub.Unprinted(); kept.Count > 0 {
		change.Reason = fmt.Sprintf("%s came meanwhile, #%d", wording.Count(kept.Count, "message"), kept.First) +
			wording.If(kept.Count > 1, " to #%d", kept.Last)
	}
	call.Emit(change)
	sub.Unmute()
	return nil
}

// activeSubscription returns the one that the step's ID names.
func activeSubscription(call *interp.Call) (*link.Sub, error) {
	sub := call.Conn.Subs.Find(call.Text("ID"))
	switch {
	case sub == nil:
		return nil, fail.Usage("connection %s has no subscription %s; subscriptions lists them", call.Conn.Name, call.Text("ID"))
	case !sub.Active:
		return nil, fail.Usage("subscription %s has ended", sub.ID)
	}
	return sub, nil
}
