package messages

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
)

// replyQueue is where request has its answers sent.
const replyQueue = "/temp-queue/reply"

func requestCommands() []*interp.Entry {
	examples := []string{"reply /queue/echo", "request /queue/echo ping", "expect message --body ping"}
	body := params.Params{params.Required("DEST", params.Destination), params.Remaining("BODY", params.Text)}
	return []*interp.Entry{{
		Spec: params.Spec{
			Name: "request", Summary: "Send a message, and wait for the answer",
			Detail: "It adds reply-to and correlation-id. The answer arrives like any message, " +
				"on the subscription " + replyQueue + ", so expect message can check it. " +
				"With --count the answers are not printed, and the first request that gets none fails the step.",
			Params: body,
			Flags: slices.Concat(params.Params{headerFlag}, interp.BodyFileFlags, params.Params{
				params.Flag("timeout", params.Duration, "how long to wait for the answer; 5s unless given"),
			}, latencyFlags()),
			Examples: append(slices.Clip(examples), "request /queue/echo ${uuid} --count 100 --p95 2s"),
		},
		Check: func(c *params.Call) error { return cmp.Or(interp.CheckBody(c), checkLatencyFlags(c)) },
		Load:  interp.LoadBody, Run: runRequest, Unsuited: interp.Without(target.Write),
		Traits: interp.Timed | interp.Changes | interp.Repeats,
	}, {
		Spec: params.Spec{
			Name: "reply", Summary: "Answer each message that comes to a destination",
			Detail: "Without BODY it echoes the request. It goes on in the background until unsubscribe. " +
				"A message that it cannot answer then goes back to its queue. " +
				"Only an expect message that names its subscription sees the requests.",
			Params: body,
			Flags: slices.Concat(params.Params{
				params.Flag("id", params.Text, "name the subscription"),
				params.HeaderFlag("add a header to each answer; name:=JSON gives a typed one"),
			}, interp.BodyFileFlags, followFlags),
			Examples: examples,
		},
		Check: interp.CheckBody, Load: interp.LoadBody, Run: runReply, Writes: "publish answers", Harms: consumeHarms,
		Traits: interp.Follows | interp.UsesMessages | interp.Changes,
	}}
}

func runRequest(ctx context.Context, call *interp.Call) error {
	r, err := buildRequest(ctx, call, frames.Send)
	if err != nil {
		return err
	}
	r.Body, err = call.Body(ctx)
	if err != nil {
		return err
	}
	if call.Has("count") {
		return timeRequests(ctx, call, r)
	}
	return (&asker{call: call}).ask(ctx, r)
}

// asker sends the requests of one step, each after the answer to the last.
type asker struct {
	call *interp.Call
	// request holds the headers of the latest.
	request frames.Headers
	// correlated is true once an answer has had a correlation-id. From then on, a message without one is no answer.
	correlated bool
}

// ask sends a request, and waits for its answer. Only the first is reported as sent.
func (a *asker) ask(ctx context.Context, r adapter.Request) error {
	r.Headers = slices.Clone(r.Headers)
	addIfMissing(&r.Headers, "reply-to", replyQueue)
	addIfMissing(&r.Headers, "correlation-id", correlationID(a.call))
	sending := link.Single(r)
	sending.Mandatory = a.call.Conn.Target.Can(target.AMQP)
	sending.Quiet = a.request != nil
	if a.request != nil && a.request.Get("correlation-id") == r.Headers.Get("correlation-id") {
		return errSharedID
	}
	a.request = r.Headers
	lastSeen := a.call.Hub.Inbox().Last()
	if err := sendAll(ctx, a.call, sending); err != nil {
		return err
	}
	return a.awaitAnswer(ctx, lastSeen)
}

// hushes reports whether a message is the latest request's answer or, unless it must be shown, that request itself.
func (a *asker) hushes(m event.Message, mustShow bool) bool {
	id, correlated := m.Frame.Headers.Lookup("correlation-id")
	return a.isAnswer(m) || !mustShow && correlated && id == a.request.Get("correlation-id")
}

func addIfMissing(headers *frames.Headers, name, value string) {
	if !headers.Has(name) {
		headers.Add(name, value)
	}
}

// awaitAnswer waits for the answer to the latest request, among the messages numbered after lastSeen.
func (a *asker) awaitAnswer(ctx context.Context, lastSeen int) error {
	call, request := a.call, a.request
	timeout := call.Duration("timeout", interp.DefaultWait)
	wrongReply := ""
	hasCome := func() (bool, error) {
		for ; lastSeen < call.Hub.Inbox().Last(); lastSeen++ {
			m := call.Hub.Inbox().Get(lastSeen + 1)
			if m == nil || m.Connection != call.Conn.Name {
				continue
			}
			if a.isAnswer(m.Message) {
				a.correlated = m.Frame.Headers.Has("correlation-id")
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

// isAnswer reports whether a message is the answer to the latest request.
func (a *asker) isAnswer(m event.Message) bool {
	lacksID := a.correlated && !m.Frame.Headers.Has("correlation-id")
	return m.Connection == a.call.Conn.Name && !lacksID && answers(m, a.request)
}

// answers reports whether a message is the answer to a request.
func answers(m event.Message, request frames.Headers) bool {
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
