package messages

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/shell/internal/commands/bulk/transfer"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/message/compose"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/hints"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
)

var headerFlag = params.HeaderFlag("add a header; name:=JSON gives a typed one")

func sendCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "send", Summary: "Send a message, and wait for the broker's confirm",
			Detail: "It sends a SEND frame. The words of BODY are joined by spaces, and JSON needs no quoting. " +
				"A message that reaches no queue gets a note. ${counter} numbers the messages from 1, and it, ${uuid} and ${now} are new for each.",
			Params: params.Params{
				params.Required("DEST", params.Destination),
				params.Remaining("BODY", params.Text),
			},
			Flags: slices.Concat(params.Params{headerFlag}, interp.BodyFileFlags, params.Params{
				params.Flag("lines", params.File, "send each line of this file as a message; - is standard input"),
				params.Flag("count", params.Number, "send each message N times"),
				params.Flag("rate", params.Rate, "send no faster than this, such as 20/s"),
				params.Toggle("mandatory", "fail if a message reaches no queue"),
			}),
			Examples: []string{
				`send /queue/jobs {"id": 42} -H persistent:true`, "send /queue/jobs tick --count 3",
				`send /queue/jobs {"id": ${counter}} --count 3 --rate 20/s`,
			},
		},
		Check:    func(c *params.Call) error { return cmp.Or(c.AtMostOne("BODY", "file", "lines"), interp.CheckBody(c)) },
		Load:     interp.LoadBody,
		Unsuited: interp.Without(target.Write), Traits: interp.Changes | interp.Repeats, Run: runSend,
	}
}

func runSend(ctx context.Context, call *interp.Call) error {
	bodies, done, err := openBodies(ctx, call)
	if err != nil {
		return err
	}
	defer done()
	r, err := buildRequest(ctx, call, frames.Send)
	if err != nil {
		return err
	}
	noteIgnoredHeaders(call, r)
	r = inTransaction(call, r)
	count := call.Int("count", 1)
	total := count
	if call.Has("lines") {
		total = 0 // The number of lines is not known in advance.
	}
	progress := call.NewProgress("sent", total)
	defer progress.Finish()
	sent := 0
	pacer, varies := pacerOf(call), call.Varies()
	requests := func(yield func(adapter.Request, error) bool) {
		for body, err := range bodies {
			r.Body = body
			for range count {
				if err == nil {
					err = pacer.Wait(ctx)
				}
				if err == nil && varies && sent > 0 {
					r, err = nextRequest(ctx, call, r)
				}
				if !yield(r, err) {
					return
				}
				sent++
				progress.Set(sent)
			}
		}
	}
	return sendAll(ctx, call, link.Sending{Requests: requests, Like: r, Mandatory: call.Has("mandatory")})
}

// pacerOf returns what keeps to the step's --rate.
func pacerOf(call *interp.Call) *transfer.Pacer {
	// On an engine the stopwatch counts only waits, so that ${now} is the same in every run.
	began, elapsed := time.Now(), call.Hub.Clock().Stopwatch()
	now := func() time.Time { return began.Add(elapsed()) }
	return &transfer.Pacer{Interval: call.Interval("rate"), Now: now, Sleep: call.Hub.Pause}
}

// nextRequest returns the SEND that follows last, with the new values of the step's variables.
func nextRequest(ctx context.Context, call *interp.Call, last adapter.Request) (r adapter.Request, err error) {
	lastDEST := call.Text("DEST")
	if err := call.Repeat(); err != nil {
		return last, fail.AsUsage(err)
	}
	if call.Text("DEST") == lastDEST {
		r = compose.Request(frames.Send, call.Values("header"))
		r.Headers = slices.Insert(r.Headers, 0, last.Headers[0])
	} else {
		if r, err = buildRequest(ctx, call, frames.Send); err != nil {
			return last, err
		}
		// The guard has judged the run by its first destination only.
		if err := call.Conn.Guard().Send(ctx, r); err != nil {
			return last, err
		}
	}
	if r.Headers.Get("transaction") != last.Headers.Get("transaction") {
		return last, fail.Usage("the messages of one send belong to one transaction; for several, use a for loop")
	}
	r.Body = last.Body
	if call.Has("BODY") || call.Has("expand") {
		r.Body, err = call.Body(ctx)
	}
	return r, err
}

// sendAll publishes and waits for the confirms. If a message reached no queue, it says why.
func sendAll(ctx context.Context, call *interp.Call, sending link.Sending) error {
	unrouted, err := call.Conn.Send(ctx, sending)
	if unrouted == nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, hints.Timeout)
	defer cancel()
	if err != nil {
		return fail.Explain(err, call.Advisor().NearestMiss(ctx, call.Conn.Inspect(), unrouted)...)
	}
	text := fmt.Sprintf("no queue was reached from exchange '%s' with key '%s'", unrouted.Exchange, unrouted.RoutingKey)
	if unrouted.Exchange == "" {
		text = fmt.Sprintf("there is no queue '%s'", unrouted.RoutingKey)
	}
	details := call.Advisor().NearestMiss(ctx, call.Conn.Inspect().InPassing(), unrouted)
	call.Emit(event.Note{Text: text + ", so the broker dropped the message", Details: details})
	return nil
}

// openBodies opens the source of a send's bodies. The caller must call done.
func openBodies(ctx context.Context, call *interp.Call) (bodies iter.Seq2[[]byte, error], done func(), err error) {
	if !call.Has("lines") {
		body, err := call.Body(ctx)
		return func(yield func([]byte, error) bool) { yield(body, nil) }, func() {}, err
	}
	file, err := call.Open(ctx, call.Text("lines"))
	if err != nil {
		return nil, nil, err
	}
	return linesOf(ctx, file), func() { _ = file.Close() }, nil
}

// linesOf yields each line of a file and then, if reading fails, the error.
func linesOf(ctx context.Context, file io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		lines := syntax.Lines(file)
		for lines.Scan() {
			if !yield(bytes.Clone(lines.Bytes()), nil) {
				return
			}
		}
		err := lines.Err()
		if err == nil {
			return
		}
		switch {
		case errors.Is(err, bufio.ErrTooLong):
			yield(nil, fail.AsUsage(syntax.ErrLongLine))
		case ctx.Err() != nil:
			yield(nil, context.Cause(ctx))
		default:
			yield(nil, fail.AsUsage(err))
		}
	}
}
