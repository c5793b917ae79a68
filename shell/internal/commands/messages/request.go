package messages

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"stompsh/frames"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/inbox"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
)

// replyQueue is where request has its answers sent.
const replyQueue = "/temp-queue/reply"

func requestCommands() []*interp.Entry {
	examples := []string{"reply /queue/echo", "request /queue/echo ping", "expect message --body ping"}
	body := params.Params{params.Required("DEST", params.Destination), params.Remaining("BODY", params.Text)}
	oneBody := func(c *params.Call) error { return c.AtMostOne("BODY", "file") }
	return []*interp.Entry{{
		Spec: params.Spec{
			Name: "request", Summary: "Send a message, and wait for the answer",
			Detail: "It adds reply-to and correlation-id. The answer arrives like any message, " +
				"on the subscription " + replyQueue + ", so expect message can check it.",
			Params: body,
			Flags: params.Params{
				params.HeaderFlag("add a header; name:=JSON gives a typed one"),
				bodyFileFlag,
				params.Flag("timeout", params.Duration, "how long to wait for the answer; 5s unless given"),
			},
			Examples: examples,
		},
		Check: oneBody, Run: runRequest, Unsuited: interp.Without(target.Write), Traits: interp.Timed | interp.Changes,
	}, {
		Spec: params.Spec{
			Name: "reply", Summary: "Answer each message that comes to a destination",
			Detail: "Without BODY it echoes the request. It goes on in the background until unsubscribe. " +
				"A message that it cannot answer then goes back to its queue. " +
				"Only an expect message that names its subscription sees the requests.",
			Params: body,
			Flags: append(params.Params{
				params.Flag("id", params.Text, "name the subscription"),
				params.HeaderFlag("add a header to each answer; name:=JSON gives a typed one"),
				bodyFileFlag,
			}, followFlags...),
			Examples: examples,
		},
		Check: oneBody, Run: runReply, Writes: "publish answers", Harms: consumeHarms,
		Traits: interp.Follows | interp.UsesMessages | interp.Changes,
	}}
}

func runRequest(ctx context.Context, call *interp.Call) error {
	r, err := buildRequest(ctx, call, frames.Send)
	if err != nil {
		return err
	}
	r.Body, err = readBody(ctx, call)
	if err != nil {
		return err
	}
	addIfMissing(&r.Headers, "reply-to", replyQueue)
	addIfMissing(&r.Headers, "correlation-id", correlationID(call))
	lastSeen := call.Hub.Inbox().Last()
	sending := link.Single(r)
	sending.Mandatory = call.Conn.Target.Can(target.AMQP)
	if err := sendAll(ctx, call, sending); err != nil {
		return err
	}
	return awaitAnswer(ctx, call, r.Headers, lastSeen)
}

func addIfMissing(headers *frames.Headers, name, value string) {
	if !headers.Has(name) {
		headers.Add(name, value)
	}
}

// awaitAnswer waits for the answer to a request, among the messages numbered after lastSeen.
func awaitAnswer(ctx context.Context, call *interp.Call, request frames.Headers, lastSeen int) error {
	timeout := call.Duration("timeout", interp.DefaultWait)
	wrongReply := ""
	hasCome := func() (bool, error) {
		for ; lastSeen < call.Hub.Inbox().Last(); lastSeen++ {
			m := call.Hub.Inbox().Get(lastSeen + 1)
			if m == nil || m.Connection != call.Conn.Name {
				continue
			}
			if answers(m, request) {
				call.Hub.Custodian().Accept(m.Message)
				return true, nil
			}
			if m.Subscription == request.Get("reply-to") {
				id := m.Frame.Headers.Get("correlation-id")
				wrongReply = fmt.Sprintf("the reply #%d, with the wrong correlation-id %s", m.N, id)
			}
		}
		return false, nil
	}
	answered, err := call.Hub.Wait(ctx, link.Waiting{For: timeout, Until: hasCome})
	if answered || err != nil {
		return err
	}
	// Silence counts as a missing answer only if the broker is still there.
	if err := call.Conn.Ping(ctx); err != nil {
		return err
	}
	failure := &fail.Unmet{Want: "an answer with correlation-id " + request.Get("correlation-id"), Got: wrongReply}
	if wrongReply == "" {
		failure.Got = fmt.Sprintf("none within %v", timeout)
		failure.Causes, _ = call.Advisor().LastSend(ctx, nil)
	}
	return failure
}

// correlationID numbers the requests. On a live broker it adds a random part, so that a late reply
// to an earlier run cannot pass for this one's. The engine's transcripts stay the same every time.
func correlationID(call *interp.Call) string {
	n := call.NextRequest()
	if call.Conn.Target.Can(target.Control) {
		return fmt.Sprint("request-", n)
	}
	return fmt.Sprintf("request-%d-%s", n, strings.ToLower(rand.Text()[:10]))
}

// answers reports whether a message is the answer to a request.
func answers(m *inbox.Message, request frames.Headers) bool {
	onReplyQueue := m.Subscription == request.Get("reply-to")
	id, correlated := m.Frame.Headers.Lookup("correlation-id")
	if !correlated {
		return onReplyQueue // Many servers leave the correlation-id out.
	}
	if id != request.Get("correlation-id") {
		return false
	}
	// Elsewhere, a message with the same id and a reply-to is the request itself.
	return onReplyQueue || !m.Frame.Headers.Has("reply-to")
}
