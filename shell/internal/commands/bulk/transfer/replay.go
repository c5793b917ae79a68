package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/files/msgfile"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/text/wording"
)

// Copy is a message of the file, as it is to be published.
type Copy struct {
	*broker.Message
	// Destination is that of its Address.
	Destination string
	// place is how many of the file's messages come before it.
	place int
}

// Replay publishes the messages of a file. Effect must be called before Run.
type Replay struct {
	Plan
	// Sink takes the messages over AMQP. If it is nil, SendFrames does, and nothing can be checked beforehand.
	Sink       *Sink
	SendFrames func(context.Context, []Copy) error
	// OwnAddress returns where a message goes if neither To nor ToOrigin is set.
	OwnAddress func(msgfile.Record) Address
	// Skip is how many of the file's first messages are left out, whatever the filter says of them.
	Skip int
	// Coming is how many messages Effect found to publish.
	Coming int

	// checked holds the exchanges, and the default exchange's queues, that have been looked for.
	checked map[Address]bool
	risks   []guard.Risk
	// damage is the risk to the first message that cannot be published whole.
	damage     []guard.Risk
	report     event.Replayed
	batch      []Copy
	batchBytes int
	// batchLimit doubles from one message, so that a mistake shows before much has been published.
	batchLimit int
}

// copyOf returns what is published for a record, or nil if the record is not wanted.
func (r *Replay) copyOf(record msgfile.Record) (*Copy, error) {
	wanted, err := isWanted(r.Wanted, &broker.Delivery{Message: record.Message})
	if !wanted {
		return nil, err
	}
	to, known := r.OwnAddress(record), true
	if r.To != nil {
		to = *r.To
	} else if r.ToOrigin {
		to, known = originOf(record.Message)
	}
	if !known {
		return nil, errors.New("it has no x-death to say where it came from; choose the dead letters with --where .death")
	}
	copied := *record.Message
	return &Copy{Message: &copied, Destination: to.Destination}, r.prepare(&copied, to)
}

// Effect reads the whole file and makes every copy, but publishes none. So a bad line, an edit that
// does not fit or a missing exchange is found before anything has happened. destination is DEST as it was written.
func (r *Replay) Effect(ctx context.Context, file *msgfile.Reader, destination string) (guard.Effect, error) {
	err := r.check(ctx, file)
	does := fmt.Sprintf("publish %s to %s", wording.Count(r.Coming, "message"), cmp.Or(destination, r.describeTarget("their own exchanges")))
	return guard.Effect{Does: does, Risks: append(r.risks, r.damage...)}, err
}

func (r *Replay) check(ctx context.Context, file *msgfile.Reader) error {
	r.checked = map[Address]bool{}
	for ctx.Err() == nil {
		record, err := file.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return fail.AsUsage(err)
		}
		r.report.Total++
		if r.report.Total <= r.Skip || r.Coming >= r.Limit {
			continue
		}
		copied, err := r.copyOf(record)
		if err != nil {
			return fail.Usage("%s: %w", file.Place(), err)
		}
		if copied == nil {
			continue
		}
		r.Coming++
		r.noteLosses(record)
		if err := r.checkConversion(ctx, copied.Message); err != nil {
			return err
		}
		if r.Sink == nil {
			continue
		}
		if err := r.checkAddress(ctx, record.Message, copied.Message); err != nil {
			return fail.Explain(err, "that is the address of the message at "+file.Place()+"; nothing was published")
		}
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case r.Skip > r.report.Total:
		return fail.Usage("--skip %d is more than the file has: %d", r.Skip, r.report.Total)
	case r.Sink != nil && r.To != nil:
		var err error
		r.risks, err = r.Sink.risksAt(ctx, r.To, r.Coming)
		return err
	}
	return nil
}

func (r *Replay) checkConversion(ctx context.Context, m *broker.Message) (err error) {
	switch {
	case r.damage != nil:
	case r.Sink == nil:
		r.damage = RisksOfConverting(m, "it would go over STOMP", "replay over amqp://")
	default:
		r.damage, err = r.Sink.site.risksOfConverting(ctx, m)
	}
	return err
}

func (r *Replay) noteLosses(record msgfile.Record) {
	if record.Origin != msgfile.MessageFile && len(record.Headers) > 0 {
		r.noteOnce("%s does not keep the exact types of headers, so whole numbers go as 64-bit integers, and dates "+
			"and bytes as text; dump and --record keep them", record.Origin)
	}
	if r.Pacer.Speed > 0 && record.Time.IsZero() {
		r.noteOnce("some messages have no recorded time for --speed to follow, so they go at once")
	}
}

func (r *Replay) checkAddress(ctx context.Context, original, copied *broker.Message) error {
	to := Address{Exchange: copied.Exchange}
	if to.Exchange == "" {
		to.Key = copied.RoutingKey
	}
	if !r.checked[to] {
		r.checked[to] = true
		if err := CheckExists(ctx, r.Sink.site, to); err != nil {
			return err
		}
		if to.Exchange == "" && r.To == nil {
			risks, err := r.Sink.risksAt(ctx, &to, 0)
			if err != nil {
				return err
			}
			r.risks = append(r.risks, risks...)
		}
	}
	return r.announceRepeats(ctx, r.Sink, original, copied)
}

// Run publishes the messages, reading the same file again. The report is true even if there is an error.
func (r *Replay) Run(ctx context.Context, file *msgfile.Reader) (event.Replayed, error) {
	r.report.ToOrigin = r.ToOrigin
	r.report.DryRun = r.Preview != nil
	r.report.Skip = r.Skip
	r.batchLimit = 1
	// The file may have grown since it was checked, perhaps by a recording of this very replay.
	place := 0
	var err error
	for ; place < r.report.Total && r.report.Replayed+len(r.batch) < r.Limit; place++ {
		err = r.take(ctx, file, place)
		if err != nil {
			break
		}
	}
	if _, stopped := errors.AsType[batchError](err); stopped {
		return r.report, err
	}
	if flushErr := r.flush(ctx); flushErr != nil {
		return r.report, flushErr
	}
	r.report.Skip = max(place, r.Skip)
	return r.report, err
}

// take reads the message at a place in the file, and adds its copy to the batch.
func (r *Replay) take(ctx context.Context, file *msgfile.Reader, place int) error {
	if len(r.batch) >= r.batchLimit || r.batchBytes >= maxBatchBytes || r.Sink != nil && r.Sink.mustFlush() {
		if err := r.flush(ctx); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	record, err := file.Next()
	if err != nil {
		return fail.Usage("the file has changed since it was checked: %w", err)
	}
	if place < r.Skip {
		return nil
	}
	copied, err := r.copyOf(record)
	if err != nil {
		return err
	}
	if copied == nil {
		r.report.PassedOver++
		return nil
	}
	if err := r.pace(ctx, record); err != nil {
		return err
	}
	if err := r.admit(ctx, copied.Message); err != nil {
		return err
	}
	if r.Preview != nil {
		r.Preview(&broker.Delivery{Message: record.Message}, copied.Message)
		r.report.Replayed++
		if r.Sink != nil {
			r.Sink.forgetBatch()
		}
		return nil
	}
	copied.place = place
	r.batch = append(r.batch, *copied)
	r.batchBytes += len(copied.Body)
	return nil
}

func (r *Replay) pace(ctx context.Context, record msgfile.Record) error {
	if r.Pacer.delay(record.Time) > 0 {
		if err := r.flush(ctx); err != nil {
			return err
		}
		if err := r.Pacer.Sleep(ctx, r.Pacer.delay(record.Time)); err != nil {
			return err
		}
	}
	r.Pacer.count()
	return nil
}

func (r *Replay) admit(ctx context.Context, m *broker.Message) error {
	if r.Sink == nil {
		return nil
	}
	err := r.Sink.admit(ctx, m)
	if !errors.Is(err, errFlushFirst) {
		return err
	}
	if err := r.flush(ctx); err != nil {
		return err
	}
	return r.Sink.admit(ctx, m)
}

// batchError is a failure within a batch. flush has then set the report's Skip to the place of that failure.
type batchError struct{ error }

func (e batchError) Unwrap() error { return e.error }

// flush publishes the batch, and waits for its confirms. Ctrl-C lets it finish.
func (r *Replay) flush(ctx context.Context) error {
	batch := r.batch
	if len(batch) == 0 {
		return nil
	}
	r.batch, r.batchBytes = nil, 0
	r.batchLimit = min(2*r.batchLimit, maxBatch)

	extended, cancel := grace.Extend(ctx)
	verdicts, failure := r.publish(extended, batch)
	cancel()
	r.report.Skip = batch[len(batch)-1].place + 1
	failed, later := false, 0
	for i, verdict := range verdicts {
		switch {
		case verdict == nil:
			r.report.Replayed++
			if failed {
				later++
			}
		case !failed:
			failed = true
			r.report.Skip = batch[i].place
			failure = errors.Join(verdict, failure)
		}
	}
	if fail.Is[dropError](failure) {
		failure = fail.Explain(failure, "the dropped messages may be among those replayed, and going on does not send them again; the file still has them")
	}
	if later > 0 {
		failure = fail.Explain(failure, fmt.Sprintf("%d later message(s) were under way and are confirmed; going on sends those again", later))
	}
	if failure == nil {
		failure = r.AfterBatch(r.report.Replayed)
	}
	if failure != nil {
		return batchError{failure}
	}
	return nil
}

// publish returns an error for each message that was not confirmed, and one more if messages were dropped.
func (r *Replay) publish(ctx context.Context, batch []Copy) ([]error, error) {
	if r.Sink == nil {
		// The whole batch fails, since a STOMP error closes the connection, and the receipts with it.
		return slices.Repeat([]error{r.SendFrames(ctx, batch)}, len(batch)), nil
	}
	messages := make([]*broker.Message, len(batch))
	for i, copied := range batch {
		messages[i] = copied.Message
	}
	return r.Sink.Publish(ctx, messages)
}
