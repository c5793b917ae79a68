// Package arrived holds the commands that look at the messages which have arrived: messages and show.
package arrived

import (
	"context"
	"slices"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/inbox"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/match"
	"stompsh/shell/internal/text/wording"
)

// Commands returns the package's entries, in the order of help.
func Commands() []*interp.Entry { return []*interp.Entry{listCommand(), showCommand()} }

// screenful leaves room for a note and the prompt on a terminal of 24 lines.
const screenful = 20

func listCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "messages", Summary: "List the messages that have arrived",
			Detail: "A terminal gets the latest 20, and a pipe, a file or JSON gets them all. " +
				"It covers every connection, unless the step starts with @NAME. " +
				"TEXT is searched for in bodies, routing keys and header values, in either case.",
			Params: params.Params{params.Optional("TEXT", params.Text)},
			Flags: slices.Concat(params.Params{
				params.Toggle("unacked", "only those that await an ack or a nack"),
				params.Flag("sub", params.Subscription, "only those of this subscription"),
				params.Flag("count", params.Number, "list the latest N"),
				params.Toggle("all", "list every one, on a terminal too"),
			}, match.Flags, interp.CodecFlags),
			Examples: []string{
				"subscribe /queue/jobs", `send jobs {"id": 1}`, `send jobs {"id": 2}`, "messages --where '.json.id > 1'",
			},
		},
		Check:  func(c *params.Call) error { return c.AtMostOne("count", "all") },
		Traits: interp.UsesMessages | interp.OnlyLooks | interp.Unsaved, Run: runList,
	}
}

func runList(ctx context.Context, call *interp.Call) error {
	codec, err := call.Codec(ctx)
	if err != nil {
		return err
	}
	candidates, err := candidatesOf(call)
	if err != nil {
		return err
	}
	filter := match.Parse(call.Args, codec)
	var found []event.Message
	for _, m := range candidates {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if call.Has("TEXT") && !mentions(withCodec(m, codec), call.Text("TEXT")) {
			continue
		}
		wanted, err := filter.Wants(m.Message)
		if err != nil {
			return err
		}
		if wanted {
			found = append(found, withCodec(m, codec))
		}
	}
	earlier := max(0, len(found)-call.Int("count", len(found)))
	if call.Has("all") || call.Has("count") {
		err = call.Page(ctx, event.Recalled{Messages: found[earlier:]})
	} else {
		call.Emit(event.Recalled{Messages: found, Screenful: screenful})
	}
	noteLeftOut(call, len(found), earlier)
	if unread := filter.Unread("the filter"); unread != "" {
		call.Note("%s", unread)
	}
	return err
}

// candidatesOf returns the messages of the connections and the subscription that the step is about.
func candidatesOf(call *interp.Call) ([]*inbox.Message, error) {
	conns := call.Hub.Conns()
	if call.NamesConnection() {
		conns = []*link.Conn{call.Conn}
	}
	id := call.Text("sub")
	knowsSub := slices.ContainsFunc(conns, func(c *link.Conn) bool { return c.Subs.Find(id) != nil })
	var candidates []*inbox.Message
	for m := range call.Hub.Inbox().All() {
		if call.NamesConnection() && m.Connection != call.Conn.Name || call.Has("sub") && m.Subscription != id {
			continue
		}
		knowsSub = true // Its label may be no subscription's, as that of a peek.
		if call.Has("unacked") {
			if _, unsettled := call.Hub.FindUnsettled(m.N); !unsettled {
				continue
			}
		}
		candidates = append(candidates, m)
	}
	if call.Has("sub") && !knowsSub {
		return nil, fail.Usage("there is no subscription %s%s", id, call.Advisor().SubscriptionHint(id))
	}
	return candidates, nil
}

func noteLeftOut(call *interp.Call, found, earlier int) {
	in := call.Hub.Inbox()
	switch {
	case in.Last() == 0:
		call.Note("no message has arrived")
	case found == 0:
		call.Note("none matches, of %s", wording.Count(in.Last()-in.Forgotten(), "message"))
	case earlier > 0:
		call.Note("%s not shown", wording.Count(earlier, "earlier message"))
	}
	if in.Forgotten() > 0 {
		call.Note("%s no longer kept: the shell holds the latest %d, up to %d MiB",
			wording.Count(in.Forgotten(), "message"), inbox.MaxKept, inbox.MaxKeptBytes>>20)
	}
}
