package messages

import (
	"context"
	"math"
	"slices"

	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/match"
)

// intakeFlags are those that subscribe and tap share.
var intakeFlags = slices.Concat(
	params.Params{interp.Written(params.Flag("record", params.File, "append each message to this message file, for replay"), outfile.Recording)},
	interp.CodecFlags,
)

// intakeOf opens the files that intakeFlags name. It is called before subscribing, so that a mistake takes no message.
func intakeOf(ctx context.Context, call *interp.Call) (link.Intake, error) {
	codec, err := call.Codec(ctx)
	if err != nil || !call.Has("record") || guard.IsDryRun(ctx) {
		return link.Intake{Codec: codec}, err
	}
	if call.Text("record") == "-" {
		return link.Intake{}, fail.Usage("--record needs a file; for standard output use -o json, which replay reads too")
	}
	file, err := call.Hub.Recordings().Open(call.Path(call.Text("record")))
	if err != nil {
		return link.Intake{}, fail.Usage("--record: %w", err)
	}
	if !call.Conn.Target.Can(target.AMQP) {
		call.Note("STOMP carries every header as text, and leaves out tables and arrays such as x-death; " +
			"for exact copies, record over amqp://")
	}
	return link.Intake{Codec: codec, Record: file}, nil
}

// withWhere adds a tap's --where to its intake.
func withWhere(call *interp.Call, intake link.Intake) link.Intake {
	filter := match.ParseWhere(call.Args, intake.Codec)
	if filter.Empty() {
		return intake
	}
	// The subscription itself cannot have a limit, since it would count the messages that are dropped.
	left := call.Int("count", math.MaxInt)
	told := false
	intake.Wanted = func(m event.Message) (bool, error) {
		if left == 0 {
			return false, nil
		}
		wanted, err := filter.Wants(m)
		if wanted {
			left--
		}
		if told {
			return wanted, err
		}
		if unread := filter.Unread("--where"); unread != "" {
			told = true
			call.Note("%s. More of those are counted, and told when the tap ends", unread)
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
