package shell

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"stompsh/frames"
	"stompsh/gateway"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/link"
)

// replyQueue is where request has its answers sent.
const replyQueue = "/temp-queue/reply"

func requestCommands() []*entry {
	examples := []string{"reply /queue/echo", "request /queue/echo ping", "expect message --body ping"}
	body := params{required("DEST", command.Destination), remaining("BODY", command.Text)}
	file := flag("file", command.File, "take the body from this file")
	oneBody := func(c *command.Call) error { return c.AtMostOne("BODY", "file") }
	return []*entry{{
		Spec: command.Spec{
			Name: "request", Summary: "Send a message, and wait for the answer",
			Detail: "It adds reply-to and correlation-id. The answer arrives like any message, on the subscription " + replyQueue + ", so expect message can check it.",
			Params: body, Flags: params{headerFlag("add a header"), file, flag("timeout", command.Duration, "how long to wait; 5s unless given")}, Examples: examples,
		},
		check: oneBody, run: runRequest,
	}, {
		Spec: command.Spec{
			Name: "reply", Summary: "Answer each message that comes to a destination",
			Detail: "Without BODY it echoes the request. It goes on in the background until unsubscribe. Only an expect message that names its subscription sees the requests.",
			Params: body, Flags: append(params{flag("id", command.Text, "name the subscription"), headerFlag("add a header to each answer"), file}, followFlags...), Examples: examples,
		},
		check: oneBody, run: runReply, follows: true,
	}}
}

func runRequest(ctx context.Context, in *invocation) error {
	r, err := in.request(ctx, frames.Send)
	if err != nil {
		return err
	}
	if r.Body, err = in.body(ctx); err != nil {
		return err
	}
	in.requests++
	for _, h := range (frames.Headers{{Name: "reply-to", Value: replyQueue}, {Name: "correlation-id", Value: fmt.Sprint("request-", in.requests)}}) {
		if !r.Headers.Has(h.Name) {
			r.Headers = append(r.Headers, h)
		}
	}
	seen, timeout := in.hub.Inbox.Last(), in.Duration("timeout", defaultWithin)
	if err := in.send(ctx, link.Sending{Requests: only(r), Mandatory: in.conn.Target.Protocol != link.STOMP}); err != nil {
		return err
	}
	answered, err := in.hub.Wait(ctx, link.Waiting{For: timeout, Until: func() (bool, error) {
		for ; seen < in.hub.Inbox.Last(); seen++ {
			if m := in.hub.Inbox.Get(seen + 1); m != nil && m.Conn == in.conn && answers(m, r.Headers) {
				return true, nil
			}
		}
		return false, nil
	}})
	if answered || err != nil {
		return err
	}
	return cmp.Or[error](in.conn.Ping(ctx), &unmet{
		want: "an answer with correlation-id " + r.Headers.Get("correlation-id"), got: fmt.Sprintf("none within %v", timeout), causes: in.lastSendExplained(ctx),
	})
}

// answers takes an answer without a correlation-id too, since many servers leave it out.
func answers(m *link.Message, request frames.Headers) bool {
	id, correlated := m.Frame.Headers.Lookup("correlation-id")
	onReplyQueue := m.Subscription == request.Get("reply-to")
	return correlated && id == request.Get("correlation-id") && (onReplyQueue || !m.Frame.Headers.Has("reply-to")) || !correlated && onReplyQueue
}

func runReply(ctx context.Context, in *invocation) error {
	body, err := in.body(ctx)
	if err == nil {
		err = in.conn.Guard("publish answers")
	}
	if err != nil {
		return err
	}
	destination, err := in.destination(ctx, in.Text("DEST"), nil)
	if err != nil {
		return err
	}
	sub, err := in.subscribe(ctx, newRequest(frames.Subscribe, []command.Value{
		{Name: "destination", Text: destination}, {Name: "id", Text: cmp.Or(in.Text("id"), in.conn.FreeID("reply"))},
	}))
	if err != nil {
		return err
	}
	sub.OnMessage = func(ctx context.Context, m event.Message) {
		r, h := newRequest(frames.Send, in.Args["header"]), m.Frame.Headers
		if !h.Has("reply-to") {
			in.note("#%d has no reply-to, so it gets no answer", m.N)
			return
		}
		r.Headers.Set("destination", h.Get("reply-to"))
		carried := []string{"correlation-id"}
		if r.Body = body; !in.Has("BODY") && !in.Has("file") {
			r.Body, carried = m.Frame.Body, append(carried, "content-type")
		}
		for _, name := range carried {
			if value, ok := h.Lookup(name); ok && !r.Headers.Has(name) {
				r.Headers.Add(name, value)
			}
		}
		if stray, err := in.conn.Send(ctx, link.Sending{Requests: only(r), Quiet: true}); err != nil {
			in.note("the answer to #%d was not sent: %v", m.N, err)
		} else if stray != nil {
			in.note("the answer to #%d reached no queue: its sender has gone", m.N)
		}
	}
	return in.follow(ctx, sub)
}

func only(r gateway.Request) iter.Seq2[gateway.Request, error] {
	return func(yield func(gateway.Request, error) bool) { yield(r, nil) }
}
