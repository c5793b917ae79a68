package messages

import (
	"context"
	"fmt"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/compose"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/inbox"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/text/wording"
)

func settleCommands() []*interp.Entry {
	const which = "N is the number that the message was printed with. " +
		"Without it: the last expected message if that is unsettled, else the oldest unsettled."
	setUp := []string{"subscribe /queue/jobs --ack client-individual", "send /queue/jobs one", "expect message"}
	header := params.HeaderFlag("add a header, such as transaction:NAME")
	harms := []guard.Harm{guard.Drops}
	return []*interp.Entry{{
		Spec: params.Spec{
			Name: "ack", Summary: "Acknowledge a message", Detail: which,
			Params:   params.Params{params.Optional("N", params.Number)},
			Flags:    params.Params{header},
			Examples: append(setUp, "ack"),
		},
		Harms: harms, Traits: interp.Changes,
		Run: func(ctx context.Context, call *interp.Call) error { return runSettle(ctx, call, frames.Ack) },
	}, {
		Spec: params.Spec{
			Name: "nack", Summary: "Give a message back to its queue, or reject it", Detail: which,
			Params:   params.Params{params.Optional("N", params.Number)},
			Flags:    params.Params{params.Toggle("no-requeue", "discard the message, or dead-letter it"), header},
			Examples: append(setUp, "nack 1 --no-requeue"),
		},
		Harms: harms, Traits: interp.Changes,
		Run: func(ctx context.Context, call *interp.Call) error { return runSettle(ctx, call, frames.Nack) },
	}, {
		Spec: params.Spec{
			Name: "show", Summary: "Print one message in full",
			Detail: "It shows every header, those that STOMP cannot carry included. " +
				"JSON is indented, and binary is hex. Without N it shows the latest.",
			Params: params.Params{params.Optional("N", params.Number)},
			Flags: append(params.Params{
				interp.Written(params.Flag("save", params.File, "write the body's exact bytes to this file"), outfile.Body),
			}, interp.CodecFlags...),
			Examples: append(setUp, "show 1"),
		},
		Traits: interp.UsesMessages | interp.WritesFile, Run: runShow,
	}}
}

func runSettle(ctx context.Context, call *interp.Call, verb frames.Command) error {
	u, err := chooseUnsettled(call)
	if err != nil {
		return err
	}
	r := compose.Request(verb, call.Values("header"))
	r.Headers = append(u.Frame(verb).Headers, r.Headers...)
	discards := verb == frames.Nack && call.Has("no-requeue")
	if discards {
		r.Headers.Set("requeue", "false")
	}
	if !guard.IsDryRun(ctx) {
		call.Settled = &interp.Settlement{N: u.N, Headers: call.Values("header"), Discards: discards}
	}
	call.Conn = u.Sub.Conn // Only the connection that received a message can settle it.
	return doFrame(ctx, call, r)
}

// chooseUnsettled returns message N, or else the last expected one if that is unsettled, or else the oldest.
// It prefers the step's connection, and keeps to it if the step starts with @NAME.
func chooseUnsettled(call *interp.Call) (link.Unsettled, error) {
	if call.Has("N") {
		return findNumbered(call, call.Int("N", 0))
	}
	expected := []*inbox.Message{call.Conn.Expected}
	if !call.NamesConnection() {
		expected = []*inbox.Message{call.Hub.Inbox().Expected, call.Conn.Expected}
	}
	for _, m := range expected {
		if m == nil {
			continue
		}
		if u, ok := call.Hub.FindUnsettled(m.N); ok && !u.Promised() {
			return u, nil
		}
	}
	u, ok := link.OldestUnsettled(call.Conn)
	if !ok && !call.NamesConnection() {
		u, ok = link.OldestUnsettled(call.Hub.Conns()...)
	}
	if !ok {
		return u, fail.Usage("no message awaits an ack; " +
			"only subscriptions with --ack client or client-individual have any")
	}
	return u, nil
}

func findNumbered(call *interp.Call, n int) (link.Unsettled, error) {
	u, ok := call.Hub.FindUnsettled(n)
	m := call.Hub.Inbox().Get(n)
	switch {
	case ok:
		return u, nil
	case n < 1 || n > call.Hub.Inbox().Last():
		return u, noSuchMessage(call, n)
	case m != nil && !m.NeedsAck:
		return u, fail.Usage("#%d needs no ack or nack: its subscription has ack:auto, or it was only peeked at", n)
	}
	// The broker would say the same, but would close the channel over it.
	return u, fail.Locally(broker.Refuse(broker.PreconditionFailed,
		"unknown delivery tag: #%d is already settled, or went back to its queue when its subscription ended", n))
}

func noSuchMessage(call *interp.Call, n int) error {
	if n >= 1 && n <= call.Hub.Inbox().Last() {
		return fail.Usage("#%d is no longer kept: the shell holds the latest %d messages, up to %d MiB",
			n, inbox.MaxKept, inbox.MaxKeptBytes>>20)
	}
	return fail.Usage("there is no message #%d; %s arrived", n, wording.Count(call.Hub.Inbox().Last(), "message"))
}

func runShow(ctx context.Context, call *interp.Call) error {
	n := call.Int("N", call.Hub.Inbox().Last())
	m := call.Hub.Inbox().Get(n)
	if m == nil {
		return noSuchMessage(call, n)
	}
	if !call.Has("save") {
		full := m.Message
		full.Full = true
		if call.Has("decode") || call.Has("proto") {
			var err error
			full.Codec, err = call.Codec(ctx)
			if err != nil {
				return err
			}
		}
		call.Emit(full)
		return nil
	}
	if err := call.WriteFile(ctx, "save", m.Frame.Body); err != nil {
		return err
	}
	reason := fmt.Sprintf("the body of #%d, %s", n, wording.Count(len(m.Frame.Body), "byte"))
	call.Emit(event.Change{Action: "saved", Kind: "file", Name: call.Text("save"), Reason: reason})
	return nil
}
