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

func replayOverSTOMP(ctx context.Context, call *interp.Call, replay *transfer.Replay) error {
	if replay.ToOrigin {
		return fail.Usage("--to-origin needs an amqp:// broker, to see which other queues would get a message again")
	}
	if err := call.Conn.Open(ctx); err != nil {
		return err
	}
	call.Note("STOMP carries every header as text, and leaves out tables, arrays, booleans and fractions, x-death among them. " +
		"Nor does it say whether a message reached a queue, or pushed another out. For those, replay over amqp://")
	checked := map[transfer.Address]bool{}
	replay.SendFrames = func(ctx context.Context, batch []transfer.Copy) error {
		for _, m := range batch {
			if to := (transfer.Address{Exchange: m.Exchange, Key: m.RoutingKey}); !checked[to] && call.Conn.Dialect().Exchanges {
				checked[to] = true
				if err := call.Conn.Guard().ReplayOverSTOMP(ctx, m.Message); err != nil {
					return err
				}
			}
		}
		return sendFrames(ctx, call.Conn, batch)
	}
	replay.OwnAddress = func(r msgfile.Record) transfer.Address {
		if r.Destination != "" {
			return stompAddress(r.Destination)
		}
		return transfer.Address{Exchange: r.Exchange, Key: r.RoutingKey}
	}
	if destination := call.Text("DEST"); strings.HasPrefix(destination, "/") {
		replay.To = new(stompAddress(destination))
	} else if call.Has("DEST") {
		replay.To = &transfer.Address{Key: destination}
	}
	return nil
}

// stompAddress keeps a destination as it is written. The exchange and key are for a dry run and the guard.
func stompAddress(destination string) transfer.Address {
	exchange, key, _ := compose.AddressOf(destination) // Another server's destination has neither.
	return transfer.Address{Exchange: exchange, Key: key, Destination: destination}
}

func sendFrames(ctx context.Context, conn *link.Conn, batch []transfer.Copy) error {
	requests := func(yield func(adapter.Request, error) bool) {
		for _, m := range batch {
			if !yield(sendFrame(m), nil) {
				return
			}
		}
	}
	_, err := conn.Send(guard.Cleared(ctx), link.Sending{Requests: requests, Quiet: true})
	if len(batch) > 1 {
		err = fail.Explain(err, "some of the messages that were under way may have arrived, and going on sends those again")
	}
	return err
}

func sendFrame(m transfer.Copy) adapter.Request {
	f := adapter.FrameOf(broker.Delivery{Message: m.Message})
	f.Command = frames.Send
	// A header of the message's own must not steer this connection.
	steering := []string{"redelivered", "message-id", "receipt", "transaction"}
	f.Headers = slices.DeleteFunc(f.Headers, func(h frames.Header) bool { return slices.Contains(steering, h.Name) })
	if m.Destination != "" {
		f.Headers.Set("destination", m.Destination)
	}
	if m.ReplyTo != "" && !strings.HasPrefix(m.ReplyTo, "/temp-queue/") {
		f.Headers.Set("reply-to", m.ReplyTo)
	}
	return adapter.Request{Frame: f}
}
