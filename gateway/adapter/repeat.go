package adapter

import (
	"context"

	"stompsh/gateway/broker"
)

// maxBatch limits the SENDs that are published together.
const maxBatch = 128

// batchPublisher is a connection that can publish several messages at once. Only the engine has one.
type batchPublisher interface {
	PublishBatch(ctx context.Context, batch []*broker.Message, confirm func(broker.Outcome)) (published int)
}

// SendRepeats sends each body that next returns with the headers of r, a SEND that Handle has just accepted.
// It publishes them in batches, which costs much less than a Handle for each. If r cannot be repeated in
// that way, it does not call next.
//
// After an error the connection must end, because bodies may have been taken from next and not sent.
func (s *Session) SendRepeats(ctx context.Context, r *Request, next func() (body []byte, ok bool)) error {
	s.handleMu.Lock()
	defer s.handleMu.Unlock()
	cache := &s.lastSend
	conn, takesBatches := s.conn.(batchPublisher)
	if !takesBatches || !cache.matches(r) || cache.plan.wantsReceipt || cache.plan.replyQueue != "" {
		return nil
	}
	for !s.confirms.Load().hasRetries.Load() && !s.confirms.Load().failed.Load() {
		batch := s.batch[:0]
		for len(batch) < maxBatch {
			body, ok := next()
			if !ok {
				break
			}
			m := cache.message
			m.Body = body
			batch = append(batch, &m)
		}
		if len(batch) == 0 {
			return nil
		}
		s.confirms.Load().inFlight.Add(int64(len(batch)))
		published := conn.PublishBatch(ctx, batch, s.confirmFor(cache.plan.sendInfo))
		clear(batch) // The slice is reused, and must not keep the messages alive.
		s.batch = batch
		if published < len(batch) {
			// A message was refused, and those after it will get no confirm.
			unpublished := len(batch) - published
			s.confirms.Load().inFlight.Add(-int64(unpublished))
			break
		}
	}
	return s.awaitOutcome(ctx)
}
