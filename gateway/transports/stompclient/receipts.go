package stompclient

import (
	"context"
	"errors"
	"fmt"
	"time"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient/dialect"
)

// firstReceiptTimeout is how long an unknown server has to show that it sends receipts.
const firstReceiptTimeout = 1500 * time.Millisecond

// Dialect returns the server's dialect, once it has answered CONNECT.
func (s *Session) Dialect() dialect.Dialect { return s.dialect }

// Unconfirmed reports whether the server is taken to send no receipts.
func (s *Session) Unconfirmed() bool { return s.dialect.Receipts == dialect.Never }

func (s *Session) isRabbitMQ() bool { return s.dialect.Name == dialect.RabbitMQ.Name }

func (s *Session) recognise(connected frames.Headers) {
	s.dialect = s.endpoint.Dialect
	if s.dialect.Name == "" {
		s.dialect = dialect.Recognise(connected)
	}
	if s.endpoint.NoReceipts {
		s.dialect.Receipts = dialect.Never
	}
	if s.Unconfirmed() {
		s.noteUnconfirmed()
	}
}

func (s *Session) noteUnconfirmed() {
	s.hintOnce("this server sends no receipts, so steps are unconfirmed: " +
		"a frame that it refuses shows later as an ERROR, or not at all")
}

// await waits for a receipt. An empty id is that of a frame which asked for none.
func (s *Session) await(ctx context.Context, receipt string) error {
	if receipt == "" {
		return s.checkUnconfirmed()
	}
	if s.dialect.Receipts == dialect.Always {
		err := s.awaitWithin(ctx, receipt, replyTimeout)
		if errors.Is(err, errNoReceipt) {
			s.stream.closeWithCause(err) // A late answer could be mistaken for the answer to a later frame.
		}
		return err
	}
	err := s.awaitWithin(ctx, receipt, firstReceiptTimeout)
	if errors.Is(err, errNoReceipt) {
		// The receipt is still expected, in case the server is only slow.
		if s.dialect.Receipts == dialect.Unknown {
			s.overdue = receipt
		}
		s.dialect.Receipts = dialect.Never
		s.noteUnconfirmed()
		return nil
	}
	// Spring answers DISCONNECT alone, but by then it no longer matters.
	if err == nil && s.dialect.Receipts == dialect.Unknown {
		s.dialect.Receipts = dialect.Always
	}
	return err
}

// awaitWithin waits for a receipt, and delivers the messages ahead of it whenever they fill the inbox.
// The time that delivering takes does not count towards the limit.
func (s *Session) awaitWithin(ctx context.Context, receipt string, limit time.Duration) error {
	for {
		began := time.Now()
		err := s.inbox.await(ctx, receipt, limit, !s.subscribing)
		if !errors.Is(err, errFull) {
			return err
		}
		limit -= time.Since(began)
		if err := s.Pump(ctx); err != nil {
			return err
		}
	}
}

// checkUnconfirmed reports a refusal that has come late, or the end of the connection.
// If the first receipt has come after all, later frames ask for receipts again.
func (s *Session) checkUnconfirmed() error {
	if s.overdue != "" && !s.inbox.expects(s.overdue) {
		s.overdue = ""
		s.dialect.Receipts = dialect.Always
		s.client.Hint("a receipt has come late, so the steps after this one are confirmed again")
	}
	return s.inbox.await(context.Background(), "", 0, false)
}

// hintLateRefusal shows an ERROR that no step was waiting for. The server may close the connection before the next step asks.
func (s *Session) hintLateRefusal() {
	if !s.Unconfirmed() {
		return
	}
	s.inbox.mu.Lock()
	refusal := s.inbox.refusal
	s.inbox.mu.Unlock()
	if refusal != nil {
		s.hintOnce("the broker sent an ERROR: " + s.withoutSecrets(refusal.Error()))
	}
}

// ErrMayBeLost is wrapped by the error of a DISCONNECT, if the connection has failed behind a SEND that nothing confirms.
var ErrMayBeLost = errors.New("a message may not have arrived")

// objectionTime is how long a server without receipts is given to close the connection over the last SEND.
const objectionTime = 100 * time.Millisecond

// disconnect says goodbye. Where SENDs are unconfirmed, how the connection ends is all that shows whether they were read.
func (s *Session) disconnect(ctx context.Context, f frames.Frame) error {
	if !s.Unconfirmed() || s.lastSend.IsZero() {
		s.inbox.markClosing()
		return s.writeAndAwait(ctx, f)
	}
	// Spring answers DISCONNECT. Another server may just hang up, which must not be mistaken for the end over a SEND.
	answers := s.dialect.Name == dialect.Spring.Name
	if !answers {
		time.Sleep(objectionTime - time.Since(s.lastSend))
	}
	s.inbox.markClosing()
	err := s.checkUnconfirmed()
	if err == nil {
		err = s.writeAndAwait(ctx, f)
		if !answers && errors.Is(err, errHungUp) {
			return nil
		}
	}
	if errors.Is(err, broker.ErrClosed) {
		return fmt.Errorf("%w: %w", ErrMayBeLost, err)
	}
	return err
}
