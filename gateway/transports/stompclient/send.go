package stompclient

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"stompsh/frames"
	"stompsh/gateway/adapter"
)

// maxUnconfirmed limits the SENDs that may be waiting for a receipt at once.
const maxUnconfirmed = 512

func (s *Session) send(ctx context.Context, f frames.Frame) error {
	if !f.Headers.Has("receipt") && s.isRabbitMQ() {
		s.hintOnce("the shell adds a receipt header to each frame, to have it confirmed; " +
			"RabbitMQ passes a SEND's on to consumers")
	}
	s.warnIfMisread(f)
	// ActiveMQ and Artemis take a body without a length for text, and replace the bytes that are not UTF-8.
	if !f.Headers.Has("content-length") && !utf8.Valid(f.Body) {
		f.Headers.Add("content-length", strconv.Itoa(len(f.Body)))
	}
	if err := s.openReplyQueue(ctx, f.Headers.Get("reply-to")); err != nil {
		return err
	}
	// The first SEND of a batch is confirmed before a second is written. If more frames follow a refused
	// one, RabbitMQ may drop the connection without sending its ERROR.
	if s.confirmed == 0 {
		if err := s.confirm(ctx, 0); err != nil {
			return err
		}
	}
	id, err := s.writeWithReceipt(f)
	if err != nil {
		return err
	}
	s.lastSend = time.Now()
	sent := sentFrame{receipt: id, destination: f.Headers.Get("destination")}
	name, inTransaction := f.Headers.Lookup("transaction")
	if held, open := s.transactions[name]; inTransaction && open {
		s.transactions[name] = append(held, sent)
		return nil
	}
	s.unconfirmed = append(s.unconfirmed, sent)
	if len(s.unconfirmed) >= maxUnconfirmed {
		return s.confirm(ctx, maxUnconfirmed/2)
	}
	return nil
}

// confirm waits until no more than keep SENDs are unconfirmed.
func (s *Session) confirm(ctx context.Context, keep int) error {
	for len(s.unconfirmed) > keep {
		if err := s.await(ctx, s.unconfirmed[0].receipt); err != nil {
			s.stopAwaiting(ctx, s.unconfirmed, err)
			s.unconfirmed = nil
			return err
		}
		s.confirmed++
		s.unconfirmed = s.unconfirmed[1:]
	}
	return nil
}

// stopAwaiting is for the SENDs whose wait has ended with err. If ctx ended it, their answers may still come.
func (s *Session) stopAwaiting(ctx context.Context, sends []sentFrame, err error) {
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		s.unanswered += s.inbox.giveUp(sends)
		return
	}
	s.cancelReceipts(sends)
}

func (s *Session) cancelReceipts(sends []sentFrame) {
	for _, sent := range sends {
		s.inbox.cancelReceipt(sent.receipt)
	}
}

// Confirms waits for the receipt of every SEND so far. STOMP does not say whether one was routed.
func (s *Session) Confirms(ctx context.Context) (adapter.Tally, error) {
	defer context.AfterFunc(ctx, s.inbox.wakeWaiters)()
	err := s.confirm(ctx, 0)
	tally := adapter.Tally{Confirmed: s.confirmed, Unanswered: s.unanswered}
	s.confirmed, s.unanswered = 0, 0
	return tally, err
}

// handleTransaction sends a BEGIN, COMMIT or ABORT. The SENDs in a transaction get their receipts only if
// it commits.
func (s *Session) handleTransaction(ctx context.Context, f frames.Frame) error {
	name := f.Headers.Get("transaction")
	held := s.transactions[name]
	err := s.writeAndAwait(ctx, f)
	if f.Command == frames.Begin && err != nil {
		return err
	}
	delete(s.transactions, name)
	switch {
	case f.Command != frames.Commit:
		s.cancelReceipts(held)
	case err == nil:
		s.unconfirmed = append(s.unconfirmed, held...)
	default:
		s.stopAwaiting(ctx, held, err)
	}
	if f.Command == frames.Begin {
		s.transactions[name] = nil // open, with no SENDs yet
	}
	return err
}

// openReplyQueue sets up the subscription for a reply-to header that names a /temp-queue. RabbitMQ
// subscribes by itself, so the subscription is only recorded; other brokers need a SUBSCRIBE.
func (s *Session) openReplyQueue(ctx context.Context, name string) error {
	if !strings.HasPrefix(name, "/temp-queue/") || s.subscriptions[name] != nil {
		return nil
	}
	if !s.dialect.ImplicitReplies {
		headers := frames.Headers{{Name: "id", Value: name}, {Name: "destination", Value: name}}
		return s.subscribe(ctx, adapter.Request{Frame: frames.Frame{Command: frames.Subscribe, Headers: headers}})
	}
	sub := adapter.Subscription{ID: name, Destination: name, Ack: adapter.AckAuto}
	s.subscriptions[name] = &subscription{Subscription: sub}
	s.client.Subscribed(sub)
	return nil
}

// warnIfMisread gives the user a hint about a destination that the server would silently misread.
func (s *Session) warnIfMisread(f frames.Frame) {
	if hint := s.dialect.UnknownPrefix(f.Headers.Get("destination")); hint != "" {
		s.hintOnce(hint)
	}
	if !s.isRabbitMQ() {
		return
	}
	destination, hasDestination := f.Headers.Lookup("destination")
	namesExchange := f.Headers.Has("exchange") && !strings.HasPrefix(destination, "/")
	if namesExchange || hasDestination && destination == "" {
		s.hintOnce(classicFormHint(f))
	}
}

// classicFormHint says how to rewrite a frame that is addressed with exchange and routing_key headers.
func classicFormHint(f frames.Frame) string {
	destination := f.Headers.Get("destination")
	key := f.Headers.Get("routing_key")
	queueHeaders := ""
	if f.Command == frames.Send && destination != "" {
		key = destination
	} else if destination != "" {
		queueHeaders = " x-queue-name:" + destination + " durable:true auto-delete:false exclusive:false"
	}
	return "RabbitMQ's plugin has dropped the classic form: it ignores exchange and routing_key, " +
		"and takes destination for a queue's name. Write destination:" +
		adapter.Destination(f.Headers.Get("exchange"), key) + queueHeaders + ", or use an amqp:// broker"
}
