package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/death"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/grace"
)

// Batches double from one message up to these, so that a mistake shows before much has been taken.
const (
	maxBatch      = 256
	maxBatchBytes = 16 << 20
)

// Move describes a move from a Source to a Sink. Without To or ToOrigin, dead letters return to the queue that they last died in.
type Move struct {
	Plan
	From *Source
	Sink *Sink
}

// mover is a move in progress.
type mover struct {
	Move
	report event.Moved
	// waiting is a message that was taken, but has no room until the batch before it has gone.
	waiting *pendingCopy
	// unacknowledged are the tags of the originals that are kept until the end, because a limit
	// that cannot be seen would drop their copies first.
	unacknowledged []uint64
	// spares are acknowledged originals, kept in memory in case a large message pushes their copies out.
	spares []*broker.Message
}

// pendingCopy is a message that has been taken, and its copy.
type pendingCopy struct {
	original *broker.Delivery
	copy     *broker.Message
	exposure Exposure
}

// Check refuses, before any message has been touched, a move that is sure to fail or to lose messages.
func (m Move) Check(ctx context.Context) error {
	if m.Wanted != nil || m.Preview != nil {
		if err := m.From.checkPutBack(); err != nil {
			return err
		}
	}
	if m.To == nil {
		return nil
	}
	coming := min(m.From.Ready, m.Limit)
	if m.Wanted != nil {
		coming = 0 // Each message is checked as it comes.
	}
	return m.Sink.checkRoom(ctx, *m.To, coming)
}

// Run moves the messages. An original is acknowledged only once its copy is confirmed and routed.
// The report is true even if there is an error. The caller closes the source afterwards.
func (m Move) Run(ctx context.Context) (event.Moved, error) {
	run := &mover{Move: m, report: event.Moved{From: m.From.Name, DryRun: m.Preview != nil, ToOrigin: m.ToOrigin}}
	err := run.moveBatches(ctx)
	if drop, dropped := errors.AsType[dropError](err); dropped {
		restoreErr := run.takeBack(ctx, drop.missing)
		err = errors.Join(err, restoreErr)
	} else {
		ackErr := run.acknowledgeRest(ctx)
		if err == nil {
			err = ackErr
		}
	}
	run.report.PutBack = m.From.Taken - run.report.Moved
	return run.report, err
}

// takeBack leaves in the source, or returns to it, each message whose copy may be among those dropped.
func (m *mover) takeBack(ctx context.Context, missing int) (err error) {
	kept := len(m.unacknowledged)
	if missing > maxBatch {
		var restored int
		restored, err = m.From.restore(ctx, m.spares)
		kept += restored
	}
	m.report.Moved -= kept
	if kept > 0 {
		m.From.site.note("%d confirmed message(s) stay in %s, since their copies may be the ones dropped; "+
			"those whose copies were not are now duplicates",
			kept, m.From.Name)
	}
	return err
}

func (m *mover) moveBatches(ctx context.Context) error {
	for size := 1; ; size = min(2*size, maxBatch) {
		batch, takeErr := m.take(ctx, min(size, m.Limit-m.report.Moved))
		if len(batch) == 0 {
			return takeErr
		}
		if err := m.deliver(ctx, batch); err != nil {
			return err
		}
		if takeErr != nil {
			return takeErr
		}
		if err := m.AfterBatch(m.report.Moved); err != nil {
			return err
		}
	}
}

// take returns up to size messages that are to move and have room. It may return some with an error.
func (m *mover) take(ctx context.Context, size int) ([]pendingCopy, error) {
	var batch []pendingCopy
	bytes := 0
	for len(batch) < size && bytes < maxBatchBytes {
		// The wait comes before a message is taken, so that none is held for it.
		if delay := m.Pacer.delay(time.Time{}); delay > 0 && m.waiting == nil && !m.From.exhausted() {
			if len(batch) > 0 {
				break
			}
			if err := m.Pacer.Sleep(ctx, delay); err != nil {
				return nil, err
			}
		}
		p, err := m.next(ctx, m.Limit-m.report.Moved-len(batch))
		if p == nil {
			return batch, err
		}
		p.exposure, err = m.Sink.Admit(ctx, p.copy)
		if _, isFull := errors.AsType[fullError](err); isFull && len(batch) > 0 {
			m.waiting = p // Consumers may have made room by the next batch.
			break
		}
		if err != nil {
			return batch, err
		}
		m.Pacer.count()
		batch = append(batch, *p)
		bytes += max(len(p.original.Body), len(p.copy.Body))
		if m.Sink.MustFlush() {
			break
		}
	}
	return batch, nil
}

// next returns the next message that is to move, or nil if there is none. left is how many more may move.
func (m *mover) next(ctx context.Context, left int) (*pendingCopy, error) {
	if p := m.waiting; p != nil {
		m.waiting = nil
		return p, nil
	}
	if m.Pacer.Interval > 0 {
		left = 1 // Messages that are taken ahead would be kept from other consumers for long.
	}
	for {
		d, err := m.From.Next(ctx, left)
		if d == nil {
			return nil, err
		}
		wanted, err := isWanted(m.Wanted, d)
		if err != nil {
			return nil, err
		}
		to, known := m.addressOf(d)
		if wanted && known {
			return m.copyTo(ctx, d, to)
		}
		if wanted {
			m.report.NotDead++
			if err := m.From.checkPutBack(); err != nil {
				return nil, fmt.Errorf("a message has no x-death to say where it came from, "+
					"so give a DEST to move it. %w", err)
			}
		}
		if err := m.From.pass(ctx, d); err != nil {
			return nil, err
		}
	}
}

func (m *mover) addressOf(d *broker.Delivery) (to Address, known bool) {
	if m.To != nil {
		return *m.To, true
	}
	if m.ToOrigin {
		return originOf(d.Message)
	}
	latest, _ := death.Latest(d.Message)
	return Address{Key: latest.Queue()}, latest.Queue() != ""
}

func (m *mover) copyTo(ctx context.Context, d *broker.Delivery, to Address) (*pendingCopy, error) {
	m.noteStripped(d.Message)
	copied := m.From.Copy(d)
	if err := m.prepare(copied, to); err != nil {
		return nil, fail.Explain(fail.AsUsage(err), "that message stays in "+m.From.Name+"; choose those that the edit fits with --where")
	}
	if key := death.OriginalKey(d.Message); key != to.Key {
		_, dead := originOf(d.Message)
		if dead {
			m.noteOnce("the routing key changes, for the first message from '%s' to '%s'; "+
				"--to-origin keeps the original exchange and key", key, to.Key)
		} else if d.Exchange != "" {
			m.noteOnce("the routing key changes, for the first message from '%s' to '%s'", key, to.Key)
		}
	}
	if err := m.announceRepeats(ctx, m.Sink, d.Message, copied); err != nil {
		return nil, err
	}
	return &pendingCopy{original: d, copy: copied}, nil
}

// deliver publishes a batch, and acknowledges what was confirmed and routed. Ctrl-C lets it finish.
func (m *mover) deliver(ctx context.Context, batch []pendingCopy) error {
	if m.Preview != nil {
		return m.preview(ctx, batch)
	}
	// The next batch is taken while this one is published, once the move is at full speed.
	coming := 0
	if len(batch) == maxBatch && m.Pacer.Interval == 0 {
		coming = m.Limit - m.report.Moved - len(batch)
	}
	awaitNext := m.From.fetchInBackground(ctx, coming)

	ctx, cancel := grace.Extend(ctx)
	defer cancel()
	copies := make([]*broker.Message, len(batch))
	for i, p := range batch {
		copies[i] = p.copy
	}
	verdicts, dropped := m.Sink.Publish(ctx, copies)
	fetchErr := awaitNext()
	failure := dropped
	var confirmed []uint64
	for i, p := range batch {
		switch {
		case verdicts[i] != nil:
			failure = cmp.Or(failure, verdicts[i])
		case p.exposure == Exposed || dropped != nil:
			m.unacknowledged = append(m.unacknowledged, p.original.Tag)
			m.report.Moved++
		case p.exposure == ExposedToLarge:
			m.spares = append(m.spares, m.From.Copy(p.original))
			confirmed = append(confirmed, p.original.Tag)
		default:
			confirmed = append(confirmed, p.original.Tag)
		}
	}
	if err := m.From.Ack(confirmed...); err != nil {
		return cmp.Or(failure, err)
	}
	m.report.Moved += len(confirmed)
	syncErr := m.From.Sync(ctx)
	return cmp.Or(failure, fetchErr, syncErr)
}

func (m *mover) preview(ctx context.Context, batch []pendingCopy) error {
	m.Sink.forgetBatch()
	for _, p := range batch {
		m.Preview(p.original, p.copy)
		m.report.Moved++
		if err := m.From.pass(ctx, p.original); err != nil {
			return err
		}
	}
	return nil
}

func (m *mover) acknowledgeRest(ctx context.Context) error {
	if len(m.unacknowledged) == 0 {
		return nil
	}
	for i, tag := range m.unacknowledged {
		if err := m.From.Ack(tag); err != nil {
			m.report.Moved -= len(m.unacknowledged) - i
			return err
		}
	}
	ctx, cancel := grace.CleanupContext(ctx)
	defer cancel()
	return m.From.Sync(ctx)
}
