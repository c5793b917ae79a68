package wire

import (
	"context"
	"strings"

	"stompsh/frames"
	"stompsh/gateway"
)

// window limits the SENDs that await a receipt.
const window = 512

func (s *Session) send(ctx context.Context, f frames.Frame) error {
	if !f.Headers.Has("receipt") && s.rabbit {
		s.hintOnce("the shell adds a receipt header to each frame, to have it confirmed; RabbitMQ passes a SEND's on to consumers")
	}
	s.warn(f)
	if err := s.openReplyQueue(ctx, f.Headers.Get("reply-to")); err != nil {
		return err
	}
	// The first of a run is confirmed alone: RabbitMQ may drop the connection without its ERROR if more follow a refused one.
	if s.confirmed == 0 {
		if err := s.confirm(ctx, 0); err != nil {
			return err
		}
	}
	id, err := s.post(f)
	if err != nil {
		return err
	}
	name, inside := f.Headers.Lookup("transaction")
	if held, open := s.transactions[name]; inside && open {
		s.transactions[name] = append(held, id)
		return nil
	}
	if s.unconfirmed = append(s.unconfirmed, id); len(s.unconfirmed) >= window {
		return s.confirm(ctx, window/2)
	}
	return nil
}

// confirm waits until no more than keep SENDs are unconfirmed.
func (s *Session) confirm(ctx context.Context, keep int) error {
	for ; len(s.unconfirmed) > keep; s.unconfirmed = s.unconfirmed[1:] {
		if err := s.await(ctx, s.unconfirmed[0]); err != nil {
			s.forget(s.unconfirmed)
			s.unconfirmed = nil
			return err
		}
		s.confirmed++
	}
	return nil
}

func (s *Session) forget(receipts []string) {
	for _, id := range receipts {
		s.inbox.expect(id, -1)
	}
}

// Confirms waits for the receipt of every SEND so far. STOMP does not say whether one was routed.
func (s *Session) Confirms(ctx context.Context) (gateway.Tally, error) {
	defer context.AfterFunc(ctx, s.inbox.stir)()
	err := s.confirm(ctx, 0)
	tally := gateway.Tally{Confirmed: s.confirmed}
	s.confirmed = 0
	return tally, err
}

func (s *Session) transact(ctx context.Context, f frames.Frame) error {
	name := f.Headers.Get("transaction")
	held, err := s.transactions[name], s.call(ctx, f)
	if f.Command == frames.Begin && err != nil {
		return err
	}
	if delete(s.transactions, name); f.Command == frames.Commit && err == nil {
		s.unconfirmed = append(s.unconfirmed, held...)
	} else {
		s.forget(held)
	}
	if f.Command == frames.Begin {
		s.transactions[name] = nil
	}
	return err
}

// openReplyQueue makes a /temp-queue known. RabbitMQ subscribes to it by itself; other brokers must be asked.
func (s *Session) openReplyQueue(ctx context.Context, name string) error {
	if !strings.HasPrefix(name, "/temp-queue/") || s.subscriptions[name] != nil {
		return nil
	}
	if !s.implicitReplies {
		return s.subscribe(ctx, gateway.Request{Frame: frames.Frame{Command: frames.Subscribe, Headers: frames.Headers{{Name: "id", Value: name}, {Name: "destination", Value: name}}}})
	}
	s.subscriptions[name] = &subscription{Subscription: gateway.Subscription{ID: name, Destination: name, Ack: gateway.AckAuto}}
	s.client.Subscribed(s.subscriptions[name].Subscription)
	return nil
}

// warn speaks up before RabbitMQ's plugin gets a frame that it would misread without a word.
func (s *Session) warn(f frames.Frame) {
	destination := f.Headers.Get("destination")
	exchange, classic := f.Headers.Lookup("exchange")
	switch {
	case !s.rabbit:
	case classic && !strings.HasPrefix(destination, "/"), destination == "" && f.Headers.Has("destination"):
		key, name := f.Headers.Get("routing_key"), ""
		if f.Command == frames.Send && destination != "" {
			key = destination
		} else if destination != "" {
			name = " x-queue-name:" + destination + " durable:true auto-delete:false exclusive:false"
		}
		s.hintOnce("RabbitMQ's plugin has dropped the classic form: it ignores exchange and routing_key, and takes destination for a queue's name. " +
			"Write destination:" + gateway.Destination(exchange, key) + name + ", or use an amqp:// broker")
	case f.Command == frames.Subscribe && strings.HasPrefix(destination, "/topic/") && strings.HasSuffix(destination, ">"):
		s.hintOnce("> is ActiveMQ's wildcard, and a plain character to RabbitMQ's plugin; write " + strings.TrimSuffix(destination, ">") + "#")
	}
}
