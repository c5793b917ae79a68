package messages

import (
	"cmp"
	"context"

	"stompsh/frames"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/compose"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
)

func runReply(ctx context.Context, call *interp.Call) error {
	body, err := call.Body(ctx)
	if err != nil {
		return err
	}
	destination, err := resolveDestination(ctx, call, frames.Subscribe, nil)
	if err != nil {
		return err
	}
	r := compose.Request(frames.Subscribe, []params.Value{
		{Name: "destination", Text: destination},
		{Name: "id", Text: cmp.Or(call.Text("id"), call.Conn.Subs.FreeID("reply"))},
	})
	answer := func(ctx context.Context, m event.Message) bool { return sendAnswer(ctx, call, m, body) }
	sub, err := subscribe(ctx, call, r, link.Intake{Answer: answer})
	if err != nil {
		return err
	}
	return follow(ctx, call, sub)
}

// sendAnswer answers one request, and reports whether it has. It runs during later steps, so it reports a failure as a note.
func sendAnswer(ctx context.Context, call *interp.Call, request event.Message, body []byte) bool {
	answer, possible := answerTo(call, request, body)
	if !possible {
		call.Note("#%d has no reply-to, so it gets no answer", request.N)
		return false
	}
	sending := link.Single(answer)
	sending.Quiet = true
	if err := deliverAnswer(ctx, call, request.N, sending); err != nil {
		call.Note("the answer to #%d was not sent: %v", request.N, err)
		return false
	}
	return true
}
