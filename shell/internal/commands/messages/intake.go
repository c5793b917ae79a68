package messages

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/lang/jq"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/match"
	"stompsh/shell/internal/text/wording"
)

// intakeFlags are those that subscribe and tap share.
var intakeFlags = slices.Concat(
	params.Params{
		match.WhereFlag,
		params.Flag("show", params.JQ, "print only this part of each message, such as .json.id"),
		params.Flag("count", params.Number, "end after N messages"),
		interp.Written(params.Flag("record", params.File, "append each message to this message file, for replay"), outfile.Recording),
	},
	interp.CodecFlags,
	params.Params{timeoutFlag},
)

// intakeOf reads intakeFlags, and opens the files that they name. It is called before subscribing, so that a mistake takes no message.
func intakeOf(ctx context.Context, call *interp.Call) (link.Intake, error) {
	codec, err := call.Codec(ctx)
	if err != nil {
		return link.Intake{}, err
	}
	intake := withWhere(call, link.Intake{Codec: codec, Part: partOf(call)})
	if !call.Has("record") || guard.IsDryRun(ctx) {
		return intake, nil
	}
	if call.Text("record") == "-" {
		return link.Intake{}, fail.Usage("--record needs a file; for standard output use -o json, which replay reads too")
	}
	intake.Record, err = call.Hub.Recordings().Open(call.Path(call.Text("record")))
	if err != nil {
		return link.Intake{}, fail.Usage("--record: %w", err)
	}
	if !call.Conn.Target.Can(target.AMQP) {
		call.Note("STOMP carries every header as text, and leaves out tables and arrays such as x-death; " +
			"for exact copies, record over amqp://")
	}
	return intake, nil
}

// withWhere adds --where to an intake.
func withWhere(call *interp.Call, intake link.Intake) link.Intake {
	filter := match.ParseWhere(call.Args, intake.Codec)
	if filter.Empty() {
		return intake
	}
	told := false
	intake.Wanted = func(m event.Message) (bool, error) {
		wanted, err := filter.Wants(m)
		if told {
			return wanted, err
		}
		if unread := filter.Unread("--where"); unread != "" {
			told = true
			call.Note("%s. More of those are counted, and told when the subscription ends", unread)
		}
		return wanted, err
	}
	intake.OnEnd = func() {
		if unread := filter.Unread("--where"); unread != "" {
			call.Note("%s", unread)
		}
	}
	return intake
}

// partOf returns what --show makes of a message, or nil without that flag. A message in which it finds nothing
// is printed as usual, since it is acknowledged for having been shown.
func partOf(call *interp.Call) func(event.Message) json.RawMessage {
	if !call.Has("show") {
		return nil
	}
	query, _ := jq.Compile(call.Text("show")) // Expanding the arguments has checked it.
	told := false
	return func(m event.Message) json.RawMessage {
		var reader match.Filter
		part, err := reader.Key(query, render.WithoutSecretHeaders(m))
		err = cmp.Or(err, reader.WhyUnread())
		if err == nil && string(part) != "null" {
			return part
		}
		if !told {
			told = true
			call.Note("--show finds nothing in #%d%s, so such messages are printed as usual", m.N, wording.If(err != nil, " (%.200v)", err))
		}
		return nil
	}
}
