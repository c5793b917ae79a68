package bulk

import (
	"context"
	"fmt"
	"io"
	"slices"

	"stompsh/shell/internal/commands/bulk/transfer"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/files/msgfile"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
)

func replayCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "replay", Summary: "Publish the messages of a file, and wait for the confirms",
			Detail: "Without DEST, each goes to its own exchange and key. " +
				"FILE is a message file, the output of -o json, rabtap's JSON, or the management API's answer to a get; " +
				"- is standard input. The whole file is checked first. " +
				"Over AMQP it stops at a message that reaches no queue, or that would push another out.",
			Params: params.Params{params.Required("FILE", params.File), params.Optional("DEST", params.Destination)},
			Flags: slices.Concat(params.Params{
				params.Flag("count", params.Number, "publish at most N"),
				params.Flag("skip", params.Number, "leave out the file's first N messages, to go on after a failure"),
				params.Flag("speed", params.Speed, "follow the recorded timing: 1x as it was, 2x twice as fast"),
				params.Toggle("dry-run", "change nothing, and show the effect and each message"),
			}, planFlags),
			Examples: []string{
				`send jobs {"id": 7, "state": "bad"}`,
				"dump jobs jobs.jsonl --take",
				"replay jobs.jsonl --set state=new",
				"peek jobs",
			},
		},
		Check:  func(c *params.Call) error { return c.AtMostOne("DEST", "to-origin") },
		Harms:  []guard.Harm{guard.Drops, guard.Damage},
		Writes: "publish", Traits: interp.Changes, Run: runReplay,
	}
}

func runReplay(ctx context.Context, call *interp.Call) error {
	plan, filter, err := planOf(ctx, call)
	if err != nil {
		return err
	}
	replay := &transfer.Replay{Plan: plan, Skip: call.Int("skip", 0)}
	if !call.Has("dry-run") {
		replay.Pacer.Speed = call.Factor("speed")
	}
	input, err := openRewindable(ctx, call)
	if err != nil {
		return err
	}
	defer input.close()
	if call.Conn.Target.Can(target.AMQP) {
		err = replayOverAMQP(ctx, call, replay)
	} else {
		err = replayOverSTOMP(ctx, call, replay)
	}
	if err != nil {
		return err
	}
	if replay.Sink != nil {
		defer replay.Sink.Close(ctx)
	}

	name := displayName(call.Text("FILE"))
	firstReading := readerOf(call, input, call.Text("FILE"))
	effect, err := replay.Effect(ctx, firstReading, call.Text("DEST"))
	if err != nil {
		return explainPublish(ctx, call, call.Conn, err)
	}
	if err := pass(ctx, call.Conn.Guard(), effect); err != nil {
		return err
	}
	noteCut(call, firstReading)
	filter.ForgetUnread()
	if err := input.rewind(); err != nil {
		return err
	}
	progress := call.NewProgress("replayed", replay.Coming)
	replay.AfterBatch = func(replayed int) error {
		progress.Set(replayed)
		return call.Hub.Pump(ctx)
	}
	report, err := replay.Run(ctx, readerOf(call, input, call.Text("FILE")))
	progress.Finish()
	report.File = name
	report.To = call.Text("DEST")
	call.Emit(report)
	filter.reportUnread(call, "the filter")
	err = explainPublish(ctx, call, call.Conn, err)
	if report.DryRun || report.Skip == report.Total {
		return err
	}
	goOn := fmt.Sprintf("to go on from there, run it again with --skip %d", report.Skip)
	if err == nil {
		call.Note("%s", goOn)
	} else if call.Has("count") {
		goOn += fmt.Sprint(" and --count ", replay.Limit-report.Replayed)
	}
	return fail.Explain(err, goOn)
}

func replayOverAMQP(ctx context.Context, call *interp.Call, replay *transfer.Replay) error {
	site, err := siteOf(ctx, call, call.Conn)
	if err != nil {
		return err
	}
	replay.Sink = transfer.NewSink(site)
	replay.OwnAddress = func(r msgfile.Record) transfer.Address {
		return transfer.Address{Exchange: r.Exchange, Key: r.RoutingKey}
	}
	replay.To, err = destinationOf(ctx, call, site)
	return err
}

// readerOf reads the messages of a file that the step names.
func readerOf(call *interp.Call, input io.Reader, file string) *msgfile.Reader {
	reader := msgfile.NewReader(input, displayName(file))
	if file != "-" {
		reader.Path = call.Path(file)
	}
	return reader
}

func displayName(file string) string {
	if file == "-" {
		return "stdin"
	}
	return file
}

func noteCut(call *interp.Call, file *msgfile.Reader) {
	if file.CutAt > 0 {
		call.Note("%s is cut short, as after a crash, and is left out; the lines before it are whole", file.Place())
	}
}
