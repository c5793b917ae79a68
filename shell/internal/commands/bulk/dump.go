package bulk

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/commands/bulk/transfer"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/files/msgfile"
	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/text/wording"
)

func dumpCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "dump", Summary: "Copy a queue's messages to a message file",
			Detail: "The file keeps every property, header and byte, and replay publishes it again. - is standard output. " +
				"Without --take, or with a filter, messages are put back, which needs consent where peek does. " +
				"Without --count, it fails if consumers hold messages that it could not copy.",
			Params: params.Params{params.Required("QUEUE", params.Queue), interp.Written(params.Required("FILE", params.File), outfile.Messages)},
			Flags: slices.Concat(params.Params{
				params.Toggle("take", "remove each message from the queue, once it is synced to disk"),
				params.Toggle("append", "add to the file, if it exists"),
				params.Flag("count", params.Number, "copy at most N"),
			}, filterFlags),
			Examples: []string{"send jobs hello --count 3", "dump jobs jobs.jsonl", "expect queue jobs ready=3"},
		},
		Check: func(c *params.Call) error { return c.AtMostOne("append", "overwrite") },
		Harms: PutBackHarms, Forces: forcedOnCopies,
		Needs: target.AMQP, Traits: interp.Changes, Run: runDump,
	}
}

func runDump(ctx context.Context, call *interp.Call) error {
	filter, err := filterOf(ctx, call)
	if err != nil {
		return err
	}
	defer filter.reportUnread(call, "the filter")
	scan := transfer.Scan{Wanted: filter.wanted(), Limit: limitOf(call), Keeps: true, Complete: !call.Has("count")}
	if call.Text("FILE") == "-" {
		return dumpToOutput(ctx, call, scan)
	}
	var file *msgfile.Writer
	create := func() (err error) {
		file, err = createDump(ctx, call)
		return err
	}
	scan.Visit = func(d *broker.Delivery) error {
		return file.Write(msgfile.Record{Message: d.Message, Time: call.Hub.Clock().Now()})
	}
	does := lookingAt("copy")
	if call.Has("take") {
		scan.Commit = func() error { return file.Sync() }
		does = func(messages string) string { return "move " + messages + " to the file " + call.Text("FILE") }
	}
	source, done, scanErr := scanQueue(ctx, call, scan, does, create)
	if source == nil {
		return scanErr
	}
	keptEarlier := false
	if scanErr != nil {
		keptEarlier, err = file.Abandon()
	} else {
		err = file.Close()
	}
	if keptEarlier {
		return fail.Explain(scanErr, call.Text("FILE")+" is as it was")
	}
	if err != nil {
		removed := wording.Count(done.Removed, "message")
		return fail.Explain(err, "the file holds the "+removed+" that left the queue, and may hold copies of others")
	}
	call.Emit(reportOfDump(call, source, done))
	return cmp.Or(scanErr, checkComplete(call, source, done))
}

// checkComplete fails if consumers hold messages that the dump was to have.
func checkComplete(call *interp.Call, source *transfer.Source, done transfer.Scanned) error {
	held := describeHeld(source)
	if held == "" || done.Visited >= limitOf(call) {
		return nil
	}
	if call.Has("count") {
		call.Note("%s", held)
		return nil
	}
	return fail.Explain(errors.New("the dump is not complete: "+held),
		"stop the consumers and dump again, or add --count N to ask only for the messages that are ready")
}

func reportOfDump(call *interp.Call, source *transfer.Source, done transfer.Scanned) event.Dumped {
	return event.Dumped{
		Queue: source.Name, File: call.Text("FILE"),
		Dumped: done.Visited, Removed: done.Removed, PutBack: source.Taken - done.Removed - source.Parked(),
		Held: source.HeldByOthers(),
	}
}

func createDump(ctx context.Context, call *interp.Call) (*msgfile.Writer, error) {
	if call.Has("append") {
		file, err := msgfile.AppendTo(call.Path(call.Text("FILE")))
		if err != nil {
			return nil, fail.AsUsage(err)
		}
		return file, nil
	}
	claimed, err := call.ClaimFile(ctx, "FILE")
	if err != nil {
		return nil, err
	}
	return msgfile.Create(claimed)
}

func dumpToOutput(ctx context.Context, call *interp.Call, scan transfer.Scan) error {
	if call.Has("take") {
		return fail.Usage("--take needs a file, since standard output cannot be synced to disk")
	}
	scan.Visit = func(d *broker.Delivery) error {
		line := msgfile.Append(nil, msgfile.Record{Message: d.Message, Time: call.Hub.Clock().Now()})
		call.Emit(event.Document{Text: render.ShowableJSON(line)})
		return nil
	}
	source, done, err := scanQueue(ctx, call, scan, lookingAt("copy"), nil)
	if source == nil {
		return err
	}
	call.Note("%s", render.Lines(reportOfDump(call, source, done))[0]) // As a note, it stays out of the file.
	return cmp.Or(err, checkComplete(call, source, done))
}
