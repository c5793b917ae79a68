package messages

import (
	"context"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/compose"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/inbox"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
)

func answerCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "answer", Summary: "Answer one message that has arrived",
			Detail: "It sends BODY to the message's reply-to, with its correlation-id, on the connection that it came by. " +
				"Without BODY it echoes the message. One that awaits an ack still does afterwards.",
			Params: params.Params{params.Required("N", params.MessageNumber), params.Remaining("BODY", params.Text)},
			Flags:  append(params.Params{headerFlag}, interp.BodyFileFlags...),
			Examples: []string{
				"subscribe /queue/prices", "send prices pears -H reply-to:/temp-queue/mine -H correlation-id:7",
				`answer 1 {"cents": 40}`,
			},
		},
		Check: interp.CheckBody, Load: interp.LoadBody,
		Unsuited: interp.Without(target.Write),
		Traits:   interp.UsesMessages | interp.Changes, Run: runAnswer,
	}
}

func runAnswer(ctx context.Context, call *interp.Call) error {
	request, err := call.NamedMessage()
	if err != nil {
		return err
	}
	body, err := call.Body(ctx)
	if err != nil {
		return err
	}
	answer, possible := answerTo(call, request.Message, body)
	if !possible {
		return fail.Usage("#%d has no reply-to, so there is nowhere to answer it; use send", request.N)
	}
	if err := useConnectionOf(call, request); err != nil {
		return err
	}
	noteIgnoredHeaders(call, answer)
	sending := link.Single(inTransaction(call, answer))
	sending.Answers = &request.Message
	return deliverAnswer(ctx, call, request.N, sending)
}

// useConnectionOf moves the step to the connection that a message came by, unless the step names another.
// The addresses in a message mean something only in its own vhost.
func useConnectionOf(call *interp.Call, m *inbox.Message) error {
	if call.NamesConnection() {
		return nil
	}
	for _, c := range call.Hub.Conns() {
		if c.Name == m.Connection && c.Place() == m.Place {
			call.Conn = c
			return nil
		}
	}
	return fail.Usage("#%d came from %s, where connection %s no longer leads; start the step with the @NAME of a connection to use",
		m.N, m.Place, m.Connection)
}

// answerTo returns the SEND that answers a request, and false if the request has no reply-to.
// If the step gives no body, it echoes the request's.
func answerTo(call *interp.Call, request event.Message, body []byte) (_ adapter.Request, possible bool) {
	replyTo, possible := request.Frame.Headers.Lookup("reply-to")
	answer := compose.Request(frames.Send, call.Values("header"))
	answer.Headers.Set("destination", replyTo)
	answer.Body = body
	copied := []string{"correlation-id"}
	if echoes := !call.Has("BODY") && !call.Has("file"); echoes {
		answer.Body = request.Frame.Body
		copied = append(copied, "content-type", "content-encoding")
	}
	for _, name := range copied {
		if value, ok := request.Frame.Headers.Lookup(name); ok {
			addIfMissing(&answer.Headers, name, value)
		}
	}
	return answer, possible
}

// deliverAnswer sends the answer to request n.
func deliverAnswer(ctx context.Context, call *interp.Call, n int, sending link.Sending) error {
	unrouted, err := call.Conn.Send(ctx, sending)
	if err == nil && unrouted != nil {
		call.Note("the answer to #%d reached no queue: its sender has gone", n)
	}
	return err
}
