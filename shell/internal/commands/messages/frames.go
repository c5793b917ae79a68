// Package messages holds the commands that send, receive and settle messages, and runs typed frames.
package messages

import (
	"context"
	"errors"
	"slices"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/compose"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/hints"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
)

// Commands returns the package's entries, in the order of help.
func Commands() []*interp.Entry {
	return slices.Concat(
		subscribeCommands(), muteCommands(), []*interp.Entry{sendCommand()}, settleCommands(),
		[]*interp.Entry{resendCommand(), answerCommand()},
		requestCommands(), []*interp.Entry{tapCommand()},
	)
}

// RunFrame runs a typed frame.
func RunFrame(ctx context.Context, call *interp.Call) error {
	typed, lookup := call.Frame(), call.Lookup()
	headers := make([]params.Value, len(typed.Headers))
	for i, pair := range typed.Headers {
		header, err := params.ExpandPair(pair, lookup)
		if err != nil {
			return fail.AsUsage(err)
		}
		headers[i] = header
	}
	body, err := typed.Body.Expand(lookup)
	if err != nil {
		return fail.AsUsage(err)
	}
	r := compose.Request(typed.Command, headers)
	r.Body = []byte(body)
	return doFrame(ctx, call, r)
}

// doFrame is the one path to the broker for typed frames and for the commands that stand for them.
func doFrame(ctx context.Context, call *interp.Call, r adapter.Request) error {
	noteIgnoredHeaders(call, r)
	if r.Command == frames.Send {
		return sendAll(ctx, call, link.Single(r))
	}
	return call.Conn.Do(ctx, r)
}

func noteIgnoredHeaders(call *interp.Call, r adapter.Request) {
	for _, note := range hints.IgnoredHeaders(r.Frame) {
		call.Note("%s", note)
	}
}

// buildRequest builds the frame for a command with a DEST and -H flags.
func buildRequest(ctx context.Context, call *interp.Call, verb frames.Command) (adapter.Request, error) {
	r := compose.Request(verb, call.Values("header"))
	destination, err := resolveDestination(ctx, call, verb, r.Headers)
	r.Headers = slices.Insert(r.Headers, 0, frames.Header{Name: "destination", Value: destination})
	return r, err
}

// resolveDestination is resolve for the step's DEST. Beside an exchange header, that is a routing key.
func resolveDestination(ctx context.Context, call *interp.Call, verb frames.Command, headers frames.Headers) (string, error) {
	if headers.Has("exchange") {
		return call.Text("DEST"), nil
	}
	return resolve(ctx, call, verb, call.Text("DEST"))
}

// resolve reads a bare destination as the queue of that name as it stands, declared only if it is missing.
// One command that subscribes declares none, since a typing slip would leave it on the broker for good.
func resolve(ctx context.Context, call *interp.Call, verb frames.Command, text string) (string, error) {
	if text == "" || strings.HasPrefix(text, "/") {
		return text, nil
	}
	mustExist := verb == frames.Subscribe && call.CommandLine && call.Conn.Target.Can(target.Lasting)
	destination := adapter.Destination("", text)
	if !call.Conn.Target.Can(target.AMQP) {
		destination = "/queue/" + adapter.EscapeSlashes(text)
	}
	exists, err := queueExists(ctx, call, text)
	if errors.Is(err, target.ErrNeedsAPI) && mustExist {
		return existingOverSTOMP(ctx, call, text, destination)
	}
	switch {
	case errors.Is(err, target.ErrNeedsAPI):
		return destination, nil // There is no way to look first.
	case broker.CodeOf(err) == broker.AccessRefused:
		// Since RabbitMQ 4.2.6, a user who may only publish cannot even look for a queue, let alone declare it.
		return "/amq" + destination, nil
	case err != nil:
		return "", err
	case exists:
		return "/amq" + destination, nil
	case mustExist:
		return "", refuseMissing(call, text, destination)
	}
	return destination, nil
}

// queueExists looks for a queue, and notes it if an exchange has the same name.
func queueExists(ctx context.Context, call *interp.Call, name string) (bool, error) {
	if t := call.Conn.Target; !t.Can(target.AMQP) && t.MustSearch() {
		return false, target.ErrNeedsAPI // A look is not worth the search for an API.
	}
	topology, err := call.Conn.Topology(ctx)
	if err != nil {
		return false, err
	}
	exists, err := topology.Exists(ctx, broker.KindQueue, name)
	if err != nil {
		return false, err
	}
	isExchange, _ := topology.Exists(ctx, broker.KindExchange, name) // A failure costs only the note.
	if isExchange {
		call.Note("%s means the queue of that name; for the exchange, write %s/KEY",
			name, adapter.Destination(name, ""))
	}
	return exists, nil
}

// existingOverSTOMP is resolveDestination for a queue that must exist, where only the STOMP server can be asked.
func existingOverSTOMP(ctx context.Context, call *interp.Call, name, destination string) (string, error) {
	if err := call.Conn.Open(ctx); err != nil {
		return "", err
	}
	kind, err := call.Conn.Queues.TypeOf(ctx, name)
	switch {
	case err != nil:
		return "", refuseMissing(call, name, destination)
	case kind == broker.Quorum || kind == broker.Stream:
		return "/amq" + destination, nil
	}
	// Declaring a classic queue again is refused if it is auto-delete, which nothing else here would show.
	return destination, nil
}

func refuseMissing(call *interp.Call, name, destination string) error {
	missing := broker.RefuseMissing(broker.KindQueue, name, call.Conn.Vhost())
	return fail.Explain(missing, "to declare it, and leave it on the broker, write "+destination)
}
