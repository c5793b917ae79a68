package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/message/death"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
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
	// singly is true if any message may stop the move, so that none is taken before the one ahead of it has been admitted.
	singly bool
	// origins follow the queues that dead letters are likely to return to.
	origins []*gauge
	// stopped holds the addresses of the messages that could not be moved.
	stopped map[Address]bool
}

// pendingCopy is a message that has been taken, and its copy.
type pendingCopy struct {
	original *broker.Delivery
	copy     *broker.Message
}

// Effect returns what the move would do. It refuses one that is sure to fail, and touches no message.
func (m Move) Effect(ctx context.Context) (guard.Effect, error) {
	does := fmt.Sprintf("move %s to %s", m.From.describe(m.Limit, m.Wanted != nil), m.describeTarget("the queues they died in"))
	e := m.From.site.Guard.Taking(m.From.info, does, true)
	e.Private = false // It publishes.
	coming := min(m.From.Ready, m.Limit)
	if m.Wanted != nil {
		e.Risks = m.From.risksOfPuttingBack(m.From.Ready)
		coming = 0 // Each message is checked as it comes.
	}
	e.Risks = append(e.Risks, m.From.risksOfOneView()...)
	risks, err := m.Sink.risksAt(ctx, m.To, coming)
	e.Risks = append(e.Risks, risks...)
	if err != nil || m.Wanted != nil || !m.From.allowsNoReturn() {
		return e, err
	}
	mayStop, err := m.mayStopAtAMessage(ctx)
	if mayStop {
		e.Risks = append(e.Risks, guard.Risk{
			Harm:    guard.Reordering,
			Would:   fmt.Sprintf("publish a message that it cannot move again at the back of %s, whose delivery limit allows none to return", m.From.Name),
			Unseen:  "that shows only once the message is taken",
			Instead: takeInstead,
		})
	}
	return e, err
}

// mayStopAtAMessage reports whether it depends on each message if it can be moved. A dead-letter queue is trusted to hold dead letters.
func (m Move) mayStopAtAMessage(ctx context.Context) (bool, error) {
	switch {
	case m.Edit != nil:
		return true, nil
	case m.To != nil:
		return m.Sink.dependsOnMessage(ctx, *m.To)
	}
	sources, err := m.deadLetterSources(ctx)
	return err == nil && len(sources) == 0, err
}

// Run moves the messages. An original is acknowledged only once its copy is confirmed and routed.
// The report is true even if there is an error. The caller closes the source afterwards.
func (m Move) Run(ctx context.Context) (event.Moved, error) {
	run := &mover{Move: m, report: event.Moved{From: m.From.Name, DryRun: m.Preview != nil, ToOrigin: m.ToOrigin}}
	run.stopped = map[Address]bool{}
	if m.Wanted != nil {
		m.From.expectToHold(m.From.Ready)
	} else {
		m.From.expectToRemove(m.Limit)
	}
	err := run.foresee(ctx)
	if err == nil {
		err = run.moveBatches(ctx)
	}
	run.report.PutBack = m.From.Taken - run.report.Moved
	return run.report, err
}

func (m *mover) moveBatches(ctx context.Context) error {
	for size := 1; ; size = min(2*size, maxBatch) {
		moved, err := m.moveBatch(ctx, size)
		if err == nil && moved {
			err = m.AfterBatch(m.report.Moved)
		}
		if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
			return cmp.Or(m.finish(ctx), err)
		}
		if err != nil {
			return cmp.Or(m.salvage(ctx), err)
		}
		if !moved {
			return nil
		}
	}
}

func (m *mover) moveBatch(ctx context.Context, size int) (moved bool, _ error) {
	batch, takeErr := m.take(ctx, min(size, m.Limit-m.report.Moved))
	if len(batch) == 0 {
		return false, takeErr
	}
	return true, cmp.Or(m.deliver(ctx, batch), takeErr)
}

// finish moves what has been taken ahead of a Ctrl-C, where putting that back would spend its deliveries.
func (m *mover) finish(ctx context.Context) error {
	if !m.From.mustFinish() || m.Wanted != nil {
		return nil
	}
	ctx, cancel := grace.CleanupContext(ctx)
	defer cancel()
	m.Limit = m.report.Moved + len(m.From.ahead)
	_, err := m.moveBatch(ctx, maxBatch)
	return err
}

// take returns up to size messages that are to move and have room. It may return some with an error.
func (m *mover) take(ctx context.Context, size int) ([]pendingCopy, error) {
	var batch []pendingCopy
	bytes := 0
	for m.From.mustFinish() || len(batch) < size && bytes < maxBatchBytes && (len(batch) == 0 || !m.mustFlush()) {
		// The wait comes before a message is taken, so that none is held for it.
		if delay := m.Pacer.delay(time.Time{}); delay > 0 && m.waiting == nil && !m.From.exhausted() {
			if len(batch) > 0 {
				break
			}
			if err := m.Pacer.Sleep(ctx, delay); err != nil {
				return nil, err
			}
		}
		left, err := m.mayTake(ctx, size, len(batch))
		if left == 0 {
			return batch, err
		}
		p, err := m.next(ctx, left)
		if p == nil {
			return batch, err
		}
		err = m.Sink.admit(ctx, p.copy)
		if errors.Is(err, errFlushFirst) {
			m.waiting = p
			break
		}
		if err != nil {
			m.stopAt(p.original)
			return batch, err
		}
		m.Pacer.count()
		batch = append(batch, *p)
		bytes += max(len(p.original.Body), len(p.copy.Body))
	}
	return batch, nil
}

func (m *mover) mustFlush() bool { return m.Sink.mustFlush() || m.From.mustSettle() }

// mayTake returns how many more messages may be taken for a batch that has some already. Where putting one back would
// spend a delivery, that is no more than the batch will use, and than the destination is sure to have room for.
func (m *mover) mayTake(ctx context.Context, size, has int) (int, error) {
	left := m.Limit - m.report.Moved - has
	if !m.From.mayLimitDeliveries() || m.From.mustFinish() || m.From.exhausted() || m.waiting != nil || m.Wanted != nil {
		return left, nil
	}
	if m.room() == 0 {
		if has > 0 {
			return 0, nil
		}
		if err := m.checkNotFull(ctx); err != nil {
			return 0, err
		}
	}
	return min(left, size-has, max(1, m.room())), nil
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
			if err := m.passLiving(ctx); err != nil {
				return nil, err
			}
		}
		if err := m.From.pass(ctx, d); err != nil {
			return nil, err
		}
	}
}

// passLiving has the guard decide whether the move may go on past a message that is no dead letter.
func (m *mover) passLiving(ctx context.Context) error {
	risks := m.From.risksOfPuttingBack(m.From.Ready - m.report.Moved)
	for i := range risks {
		risks[i].Instead = "give a DEST to move them"
	}
	does := "pass over the messages of " + m.From.Name + " that have no x-death to say where they came from"
	return m.From.site.consent(ctx, guard.Effect{Does: does, Risks: risks})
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
	if err := m.From.checkWhole(ctx, d); err != nil {
		m.stopAt(d)
		return nil, err
	}
	m.noteStripped(d.Message)
	copied := m.From.copyOf(d)
	if err := m.prepare(copied, to); err != nil {
		m.stopAt(d)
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
	if len(batch) == maxBatch && m.Pacer.Interval == 0 && ctx.Err() == nil {
		coming = m.Limit - m.report.Moved - len(batch)
	}
	if m.From.mayLimitDeliveries() {
		coming = min(coming, m.room())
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
		if verdicts[i] == nil && dropped == nil {
			confirmed = append(confirmed, p.original.Tag)
			continue
		}
		failure = cmp.Or(failure, verdicts[i])
		m.stopAt(p.original)
	}
	if dropped != nil {
		m.From.site.note("the last batch stays in %s, since its copies may be the ones dropped; those that were not are now duplicates", m.From.Name)
	}
	if err := m.From.ack(confirmed...); err != nil {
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
