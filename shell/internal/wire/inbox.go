package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"stompsh/frames"
	"stompsh/gateway"
	"stompsh/gateway/broker"
)

// While this much waits for Pump, the reader stops, and TCP holds the broker back. It goes on while
// a receipt is awaited, since that may be behind the messages.
const (
	maxWaiting      = 1000
	maxWaitingBytes = 32 << 20
)

var errNoReceipt = fmt.Errorf("%w: no RECEIPT came within %v; a memory or disk alarm may be blocking publishers", broker.ErrClosed, replyTimeout)

// inbox is where the reading goroutine leaves what comes.
type inbox struct {
	client gateway.Client

	mu      sync.Mutex // guards the rest
	changed sync.Cond
	frames  []frames.Frame
	bytes   int
	// receipts counts those still to come, by id.
	receipts map[string]int
	awaiting bool
	// refusal is the first ERROR that no await has returned yet.
	refusal error
	// ended is why the connection ended, and leaving is true if that was wanted.
	ended   error
	leaving bool
}

func (in *inbox) init(client gateway.Client) {
	in.client, in.receipts, in.changed.L = client, map[string]int{}, &in.mu
}

func (in *inbox) change(how func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	how()
	in.changed.Broadcast()
}

func (in *inbox) stir() { in.change(func() {}) }

func (in *inbox) leave() { in.change(func() { in.leaving = true }) }

func (in *inbox) expect(receipt string, more int) { in.change(func() { in.count(receipt, more) }) }

func (in *inbox) count(receipt string, more int) {
	if in.receipts[receipt] += more; in.receipts[receipt] <= 0 {
		delete(in.receipts, receipt)
	}
}

func (in *inbox) fill(reader *frames.Reader) {
	for {
		f, err := reader.Read()
		if err != nil {
			in.end(err)
			return
		}
		in.change(func() { in.put(f) })
	}
}

func (in *inbox) put(f frames.Frame) {
	switch id := f.Headers.Get("receipt-id"); {
	case f.Command == frames.Receipt:
		if in.count(id, -1); strings.HasPrefix(id, ReceiptPrefix) {
			return
		}
	case f.Command == frames.Error && !unprompted(f) && len(in.receipts) > 0:
		in.refusal = cmp.Or[error](in.refusal, refusalOf(f))
		return
	}
	for (len(in.frames) >= maxWaiting || in.bytes >= maxWaitingBytes) && !in.awaiting && !in.leaving {
		in.changed.Wait()
	}
	if in.frames, in.bytes = append(in.frames, f), in.bytes+len(f.Body); len(in.frames) == 1 {
		in.client.Wake()
	}
}

// unprompted is true of RabbitMQ's ERRORs that answer no frame.
func unprompted(f frames.Frame) bool {
	return f.Headers.Get("message") == titleCancelled || strings.HasPrefix(string(f.Body), "There is no current subscription")
}

const titleCancelled = "Server cancelled subscription"

func (in *inbox) end(cause error) {
	if errors.Is(cause, io.EOF) {
		cause = errors.New("the broker closed it")
	}
	if !errors.Is(cause, broker.ErrClosed) {
		cause = fmt.Errorf("%w: %w", broker.ErrClosed, cause)
	}
	in.change(func() {
		if in.ended = cause; !in.leaving {
			in.client.Lost(cause)
		}
	})
}

func (in *inbox) take() (batch []frames.Frame) {
	in.change(func() { batch, in.frames, in.bytes = in.frames, nil, 0 })
	return batch
}

// await needs something to stir it when ctx ends.
func (in *inbox) await(ctx context.Context, receipt string) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	late := false
	timeout := time.AfterFunc(replyTimeout, func() { in.change(func() { late = true }) })
	defer timeout.Stop()
	in.awaiting = true
	defer func() { in.awaiting = false }()
	for in.changed.Broadcast(); ; in.changed.Wait() {
		// The refusal comes first: RabbitMQ sends a refused SUBSCRIBE's receipt after the ERROR.
		switch refusal := in.refusal; {
		case refusal != nil:
			in.refusal = nil
			return refusal
		case in.receipts[receipt] == 0:
			return nil
		case in.ended != nil:
			return in.ended
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case late:
			return errNoReceipt
		}
	}
}
