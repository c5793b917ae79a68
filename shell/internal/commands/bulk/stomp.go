package bulk

import (
	"context"
	"slices"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/commands/bulk/transfer"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/files/msgfile"
	"stompsh/shell/internal/message/compose"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
)

// verbatim takes the place of an exchange in an address whose key is a whole STOMP destination.
// No exchange has this name, since it is longer than AMQP allows.
var verbatim = strings.Repeat("/", 256)

func replayOverSTOMP(ctx context.Context, call *interp.Call, replay *transfer.Replay) error {
	if replay.ToOrigin {
		return fail.Usage("--to-origin needs an amqp:// broker, to see which other queues would get a message again")
	}
	if err := call.Conn.Open(ctx); err != nil {
		return err
	}
	call.Note("STOMP carries every header as text, and leaves out tables, arrays, booleans and fractions, x-death among them. " +
		"Nor does it say whether a message reached a queue, or pushed another out. For those, replay over amqp://")
	replay.Publisher = stompPublisher{call.Conn}
	replay.OwnAddress = func(r msgfile.Record) transfer.Address {
		if r.Destination != "" {
			return transfer.Address{Exchange: verbatim, Key: r.Destination}
		}
		return transfer.Address{Exchange: r.Exchange, Key: r.RoutingKey}
	}
	if destination := call.Text("DEST"); strings.HasPrefix(destination, "/") {
		replay.To = &transfer.Address{Exchange: verbatim, Key: destination}
	} else if call.Has("DEST") {
		replay.To = &transfer.Address{Key: destination}
	}
	if preview := replay.Preview; preview != nil {
		replay.Preview = func(original *broker.Delivery, copied *broker.Message) {
			shown := *copied
			if shown.Exchange == verbatim {
				shown.Exchange, shown.RoutingKey, _ = compose.AddressOf(shown.RoutingKey)
			}
			preview(original, &shown)
		}
	}
	return nil
}

// stompPublisher sends a replay's messages as SEND frames. It can check nothing beforehand.
type stompPublisher struct{ conn *link.Conn }

func (stompPublisher) Admit(context.Context, *broker.Message) error { return nil }

func (stompPublisher) MustFlush() bool { return false }

// Publish gives a failure to the whole batch, since a STOMP error closes the connection, and the receipts with it.
func (p stompPublisher) Publish(ctx context.Context, batch []*broker.Message) ([]error, error) {
	requests := func(yield func(adapter.Request, error) bool) {
		for _, m := range batch {
			if !yield(sendFrame(m), nil) {
				return
			}
		}
	}
	_, err := p.conn.Send(guard.Cleared(ctx), link.Sending{Requests: requests, Quiet: true})
	if len(batch) > 1 {
		err = fail.Explain(err, "some of the messages that were under way may have arrived, and going on sends those again")
	}
	return slices.Repeat([]error{err}, len(batch)), nil
}

func sendFrame(m *broker.Message) adapter.Request {
	f := adapter.FrameOf(broker.Delivery{Message: m})
	f.Command = frames.Send
	// A header of the message's own must not steer this connection.
	steering := []string{"redelivered", "message-id", "receipt", "transaction"}
	f.Headers = slices.DeleteFunc(f.Headers, func(h frames.Header) bool { return slices.Contains(steering, h.Name) })
	if m.Exchange == verbatim {
		f.Headers.Set("destination", m.RoutingKey)
	}
	if m.ReplyTo != "" && !strings.HasPrefix(m.ReplyTo, "/temp-queue/") {
		f.Headers.Set("reply-to", m.ReplyTo)
	}
	return adapter.Request{Frame: f}
}
