package messages

import (
	"context"
	"fmt"
	"slices"

	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/text/wording"
)

func muteCommands() []*interp.Entry {
	id := params.Params{params.Optional("ID", params.Subscription)}
	const which = "Without ID, or with all, it takes the subscriptions of every connection, unless the step starts with @NAME."
	examples := []string{"subscribe /topic/news --id news", "mute news", "send /topic/news hello", "unmute news"}
	return []*interp.Entry{{
		Spec: params.Spec{
			Name: "mute", Summary: "Stop printing a subscription's messages",
			Detail: "A shared queue's messages wait, unacknowledged, until unmute prints them or unsubscribe gives them back. " +
				"Copies, as from a topic or a tap, are numbered and kept for show. So are messages that are recorded or answered. " + which,
			Params: id, Examples: examples,
		},
		Harms: []guard.Harm{guard.Redelivery}, Traits: interp.Changes, Run: runMute,
	}, {
		Spec: params.Spec{Name: "unmute", Summary: "Print a muted subscription's messages again", Detail: which, Params: id, Examples: examples},
		Run:  runUnmute,
	}}
}

func runMute(ctx context.Context, call *interp.Call) error {
	subs, err := chosenSubscriptions(call)
	if err != nil {
		return err
	}
	if len(subs) == 0 {
		call.Note("there is no subscription to mute")
		return nil
	}
	if err := link.MuteAll(ctx, subs); err != nil {
		return err
	}
	for _, sub := range subs {
		reason := "its messages are kept for show"
		if sub.WaitsWhileMuted() {
			reason = "its messages wait for unmute"
		}
		call.Emit(event.Change{Action: "muted", Kind: "subscription", Name: sub.ID, Reason: reason})
	}
	return nil
}

func runUnmute(_ context.Context, call *interp.Call) error {
	subs, err := chosenSubscriptions(call)
	if err != nil {
		return err
	}
	muted := slices.DeleteFunc(slices.Clone(subs), func(sub *link.Sub) bool { return !sub.Muted })
	switch {
	case len(muted) == 0 && len(subs) == 1:
		call.Note("%s is not muted", subs[0].ID)
	case len(muted) == 0:
		call.Note("no subscription is muted")
	}
	for _, sub := range muted {
		change := event.Change{Action: "unmuted", Kind: "subscription", Name: sub.ID}
		if kept := sub.Unprinted(); kept.Count > 0 {
			change.Reason = fmt.Sprintf("%s came meanwhile, #%d", wording.Count(kept.Count, "message"), kept.First) +
				wording.If(kept.Count > 1, " to #%d", kept.Last)
		}
		call.Emit(change)
		sub.Unmute()
	}
	return nil
}

// chosenSubscriptions returns the one that the step's ID names, or else all that are active.
// A subscription whose id is "all" keeps that name.
func chosenSubscriptions(call *interp.Call) ([]*link.Sub, error) {
	id := call.Text("ID")
	sub := call.Conn.Subs.Find(id)
	isActive := sub != nil && sub.Active
	switch {
	case !call.Has("ID"), id == "all" && !isActive:
		return activeSubscriptions(call), nil
	case sub == nil:
		return nil, fail.Usage("connection %s has no subscription %s; subscriptions lists them", call.Conn.Name, id)
	case !isActive:
		return nil, fail.Usage("subscription %s has ended", sub.ID)
	}
	return []*link.Sub{sub}, nil
}

func activeSubscriptions(call *interp.Call) (subs []*link.Sub) {
	for _, conn := range connectionsOf(call) {
		subs = append(subs, conn.Subs.List()...)
	}
	return slices.DeleteFunc(subs, func(sub *link.Sub) bool { return !sub.Active })
}

// connectionsOf returns every connection, unless the step starts with @NAME.
func connectionsOf(call *interp.Call) []*link.Conn {
	if call.NamesConnection() {
		return []*link.Conn{call.Conn}
	}
	return call.Hub.Conns()
}
