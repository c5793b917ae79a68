package stompclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
)

// The reader pauses while this many frames or bytes are waiting for Pump, so that TCP slows the broker
// down. It does not pause while a receipt is awaited, because the receipt may be behind the messages.
// The wait then ends with errFull at maxWaitingBytes, so that the session can deliver them and wait again.
const (
	maxWaiting      = 1000
	maxWaitingBytes = 32 << 20
)

var errNoReceipt = fmt.Errorf("%w: no RECEIPT came within %v; a memory or disk alarm may be blocking publishers",
	broker.ErrClosed, replyTimeout)

var errHungUp = errors.New("the broker closed it")

var errFull = errors.New("too many bytes are waiting for Pump")

// inbox passes frames, receipts and errors from the reading goroutine to the session's goroutine.
type inbox struct {
	client adapter.Client

	mu      sync.Mutex // guards the rest
	changed sync.Cond
	frames  []frames.Frame
	bytes   int
	// receipts counts the RECEIPT frames that are still expected, by id.
	receipts map[string]int
	awaiting bool
	// overdue holds the SENDs that have been given up on, oldest first, and notes tells of their answers until Pump takes it.
	overdue []overdueSend
	notes   []string
	// refusal is the first ERROR that no await has returned yet.
	refusal error
	// ended is why the connection ended. closing is true if this side chose to end it.
	ended   error
	closing bool
	// discarding is true once the inbox has filled up while the connection is closing.
	discarding bool
}

func (in *inbox) init(client adapter.Client) {
	in.client = client
	in.receipts = map[string]int{}
	in.changed.L = &in.mu
}

// update runs change under the lock, and then wakes every goroutine that waits on the inbox.
func (in *inbox) update(change func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	change()
	in.changed.Broadcast()
}

func (in *inbox) wakeWaiters() { in.update(func() {}) }

func (in *inbox) markClosing() { in.update(func() { in.closing = true }) }

func (in *inbox) expectReceipt(id string) { in.update(func() { in.countReceipt(id, 1) }) }

func (in *inbox) cancelReceipt(id string) { in.update(func() { in.countReceipt(id, -1) }) }

// countReceipt changes the number of receipts expected with this id. The caller holds mu.
func (in *inbox) countReceipt(id string, delta int) {
	in.receipts[id] += delta
	if in.receipts[id] <= 0 {
		delete(in.receipts, id)
	}
}

func (in *inbox) readLoop(reader *frames.Reader) {
	for {
		f, err := reader.Read()
		if err != nil {
			in.end(err)
			return
		}
		in.update(func() { in.put(f) })
	}
}

// put records a frame from the broker, and blocks while the inbox is full. The caller holds mu.
func (in *inbox) put(f frames.Frame) {
	switch {
	case f.Command == frames.Receipt:
		id := f.Headers.Get("receipt-id")
		if !in.answerLate(id, nil) {
			in.countReceipt(id, -1)
		}
		if strings.HasPrefix(id, receiptPrefix) {
			return // the user did not ask for this receipt
		}
	case f.Command == frames.Error && in.answerLate(f.Headers.Get("receipt-id"), RefusalOf(f)):
		return
	case f.Command == frames.Error && !isUnsolicited(f) && len(in.receipts) > 0:
		if in.refusal == nil {
			in.refusal = in.refusalOfAwaited(f)
		}
		return
	}
	for in.isFull() && !in.awaiting && !in.closing {
		in.changed.Wait()
	}
	// These messages would never be acknowledged, so they return to their queue, or go with their subscription.
	in.discarding = in.discarding || in.closing && in.bytes >= maxWaitingBytes
	if in.discarding && f.Command == frames.Message {
		return
	}
	in.frames = append(in.frames, f)
	in.bytes += f.Size()
	if len(in.frames) == 1 {
		in.client.Wake()
	}
}

func (in *inbox) isFull() bool { return len(in.frames) >= maxWaiting || in.bytes >= maxWaitingBytes }

// isUnsolicited reports whether an ERROR is one that RabbitMQ sends by itself, not in answer to a frame.
func isUnsolicited(f frames.Frame) bool {
	return f.Headers.Get("message") == titleCancelled ||
		strings.HasPrefix(string(f.Body), "There is no current subscription")
}

const titleCancelled = "Server cancelled subscription"

func (in *inbox) end(cause error) {
	if errors.Is(cause, io.EOF) {
		cause = errHungUp
	}
	if !errors.Is(cause, broker.ErrClosed) {
		cause = fmt.Errorf("%w: %w", broker.ErrClosed, cause)
	}
	in.update(func() {
		in.ended = cause
		if !in.closing {
			in.client.Lost(cause)
		}
	})
}

// expects reports whether a receipt has yet to come.
func (in *inbox) expects(receipt string) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.receipts[receipt] > 0
}

func (in *inbox) take() (batch []frames.Frame) {
	in.update(func() {
		batch = in.frames
		in.frames = nil
		in.bytes = 0
	})
	return batch
}

// await blocks until the receipt arrives, the broker refuses a frame, the connection ends or the limit
// passes. If the caller can pump, it also returns errFull when the inbox is full.
// A sync.Cond cannot watch a context, so the caller must have wakeWaiters called when ctx ends.
func (in *inbox) await(ctx context.Context, receipt string, limit time.Duration, canPump bool) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	timedOut := false
	timeout := time.AfterFunc(limit, func() {
		in.update(func() { timedOut = true })
	})
	defer timeout.Stop()
	in.awaiting = true
	defer func() { in.awaiting = false }()
	in.changed.Broadcast() // the reader may be paused on a full inbox
	for {
		// A refusal is checked first, because RabbitMQ still sends a refused SUBSCRIBE's receipt after the ERROR.
		switch {
		case in.refusal != nil:
			refusal := in.refusal
			in.refusal = nil
			return refusal
		case receipt == "":
			return in.ended // No receipt was asked for, so there is nothing to wait for.
		case in.receipts[receipt] == 0:
			return nil
		case in.ended != nil:
			return in.ended
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case timedOut:
			return errNoReceipt
		case canPump && !in.closing && in.bytes >= maxWaitingBytes:
			return errFull
		}
		in.changed.Wait()
	}
}
