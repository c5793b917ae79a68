// Package messages holds the commands that send, receive and settle messages, and runs typed frames.
package messages

import (
	"context"
	"errors"
	"slices"
	"strings"

	"stompsh/frames"
	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/advice"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/compose"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/link"
	"stompsh/shell/internal/target"
)

// Commands returns the package's entries, in the order of help.
func Commands() []*interp.Entry {
	return slices.Concat(
		subscribeCommands(), []*interp.Entry{sendCommand()}, settleCommands(),
		requestCommands(), []*interp.Entry{tapCommand()},
	)
}

// RunFrame runs a typed frame.
func RunFrame(ctx context.Context, call *interp.Call) error {
	typed, lookup := call.Frame(), call.Lookup()
	headers := make([]command.Value, len(typed.Headers))
	for i, pair := range typed.Headers {
		header, err := command.ExpandPair(pair, lookup)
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
func doFrame(ctx context.Context, call *interp.Call, r gateway.Request) error {
	noteIgnoredHeaders(call, r)
	if r.Command == frames.Send {
		return sendAll(ctx, call, link.Single(r))
	}
	return call.Conn.Do(ctx, r)
}

func noteIgnoredHeaders(call *interp.Call, r gateway.Request) {
	for _, note := range advice.IgnoredHeaders(r.Frame) {
		call.Note("%s", note)
	}
}

// buildRequest builds the frame for a command with a DEST and -H flags.
func buildRequest(ctx context.Context, call *interp.Call, verb frames.Command) (gateway.Request, error) {
	r := compose.Request(verb, call.Values("header"))
	destination, err := resolveDestination(ctx, call, call.Text("DEST"), r.Headers)
	r.Headers = slices.Insert(r.Headers, 0, frames.Header{Name: "destination", Value: destination})
	return r, err
}

// resolveDestination reads a bare DEST as the queue of that name as it stands, declared only if it is missing.
func resolveDestination(ctx context.Context, call *interp.Call, text string, headers frames.Headers) (string, error) {
	if text == "" || strings.HasPrefix(text, "/") || headers.Has("exchange") {
		return text, nil
	}
	destination := gateway.Destination("", text)
	if !call.Conn.Target.Can(target.AMQP) {
		destination = "/queue/" + strings.ReplaceAll(text, "/", "%2F") // RabbitMQ's plugin decodes no other escape.
		if call.Conn.Target.MustSearch() {
			return destination, nil // A look is not worth the search for an API.
		}
	}
	topology, err := call.Conn.Topology(ctx)
	if errors.Is(err, target.ErrNeedsAPI) {
		return destination, nil // There is no way to look first.
	}
	if err != nil {
		return "", err
	}
	exists, err := topology.Exists(ctx, broker.KindQueue, text)
	if broker.CodeOf(err) == broker.AccessRefused {
		// Since RabbitMQ 4.2.6, a user who may only publish cannot even look for a queue, let alone declare it.
		return "/amq" + destination, nil
	}
	if err != nil {
		return "", err
	}
	isExchange, _ := topology.Exists(ctx, broker.KindExchange, text) // A failure costs only the note.
	if isExchange {
		call.Note("%s means the queue of that name; for the exchange, write %s/KEY",
			text, gateway.Destination(text, ""))
	}
	if exists {
		return "/amq" + destination, nil
	}
	return destination, nil
}
