package adapter

import (
	"context"

	"stompsh/gateway/broker"
)

// maxBatch limits the SENDs that are published together.
const maxBatch = 128

// batchPublisher is a connection to the engine.
type batchPublisher interface {
	PublishBatch(ctx context.Context, batch []*broker.Message, confirm func(broker.Outcome)) (published int)
}

// SendRepeats follows a Handle of r that has succeeded. It sends each body that next gives with r's headers, in batches,
// which costs much less than a Handle for each. Where that cannot be done, it does not call next. An error ends the connection.
func (s *Session) SendRepeats(ctx context.Context, r *Request, next func() (body []byte, ok bool)) error {
	s.handleMu.Lock()
	defer s.handleMu.Unlock()
	cache := &s.lastSend
	conn, takesBatches := s.conn.(batchPublisher)
	if !takesBatches || !cache.matches(r) || cache.plan.wantsReceipt || cache.plan.replyQueue != "" {
		return nil
	}
	for !s.confirms.hasRetries.Load() && !s.confirms.failed.Load() {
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
		s.confirms.inFlight.Add(int64(len(batch)))
		published := conn.PublishBatch(ctx, batch, s.confirmFor(cache.plan.sendInfo))
		clear(batch) // The slice is reused, and must not keep the messages alive.
		s.batch = batch
		if published < len(batch) {
			s.confirms.inFlight.Add(int64(published - len(batch)))
			break
		}
	}
	return s.awaitOutcome(ctx)
}
