package transfer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/grace"
	"stompsh/shell/internal/guard"
	"stompsh/shell/internal/syntax"
)

// deliveryCount is the header in which a queue with a delivery limit counts a message's returns.
const deliveryCount = "x-delivery-count"

// maxPostponedBytes limits the messages that wait in memory for Close to publish them again.
const maxPostponedBytes = 64 << 20

// Source gives out the messages that were ready in a queue when it was opened. The caller must
// Close it, which puts back each message that has not been acknowledged.
type Source struct {
	// Name is the queue's, and Ready how many messages it had.
	Name  string
	Ready int
	// Taken counts the messages that have been taken from the queue, which may be more than Next has returned yet.
	Taken int

	site    Site
	info    broker.QueueInfo
	force   bool
	fetcher broker.Fetcher
	// kind is the queue's type, which may be known even where info lacks it.
	kind broker.QueueType
	// sizes holds, by delivery tag, the body size of each message that has been taken and not acknowledged.
	sizes     map[uint64]int
	heldBytes int
	// passed counts the messages that wait to be put back. They are not in sizes, so that a long scan needs no memory.
	passed int
	// ahead holds the messages that have been taken before Next was asked for them.
	ahead []*broker.Delivery
	// mayConsume is true if the queue is known to take no harm from having a consumer for a moment.
	mayConsume bool
	// mayBeDown is true of a queue that looks empty, but is not known to be up.
	mayBeDown bool
	// largest is the size of the largest body so far.
	largest int
	// atDeliveryLimit holds, by delivery tag, the messages that the queue would discard if they were put back.
	atDeliveryLimit map[uint64]*broker.Delivery
	// postponedBytes is about the memory of those among them that pass has left for Close.
	postponedBytes int
	rescues        rescues
}

// Open prepares to take from a queue. With force, messages may be put back though that costs them a delivery.
func Open(ctx context.Context, site Site, name string, force bool) (*Source, error) {
	info, err := site.Look.Queue(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := info.CheckAvailable(); err != nil {
		return nil, err
	}
	s := &Source{
		Name:            name,
		site:            site,
		info:            info,
		force:           force,
		sizes:           map[uint64]int{},
		atDeliveryLimit: map[uint64]*broker.Delivery{},
	}
	s.kind, err = site.typeOf(ctx, info)
	if err != nil {
		return nil, err
	}
	if s.kind == broker.Stream {
		return nil, fmt.Errorf("%s is a stream, which gives nothing up; "+
			"read it with: subscribe %s --ack client --prefetch 10 -H x-stream-offset:first",
			name, syntax.Quote(name))
	}
	if info.Halt() != "" {
		return nil, fmt.Errorf("%s is %s, and gives out no message", name, info.State)
	}
	s.fetcher, err = site.Conn.Fetch(guard.WithStep(ctx, guard.Step{}), name)
	if err != nil {
		return nil, err
	}
	status, err := site.Conn.CheckQueue(ctx, name) // The API's count may be seconds old.
	if err != nil {
		return nil, errors.Join(err, s.Close(ctx))
	}
	s.Ready = status.Ready
	// Where the queue's state cannot be seen, these zeros may be those of a queue that is down. A get then tells.
	s.mayBeDown = status.IsAllZeros() && s.kind != broker.Classic && site.Partial
	singleActive := info.Arguments.Get("x-single-active-consumer") != nil
	s.mayConsume = info.LimitsKnown() && !info.AutoDelete && !singleActive && status.Consumers == 0
	return s, nil
}

// mayLimitDeliveries is true unless the queue is known to have no delivery limit.
func (s *Source) mayLimitDeliveries() bool {
	if s.info.LimitsKnown() {
		return s.info.Limits.DeliveryLimit != broker.NoLimit
	}
	return s.kind != broker.Classic
}

// checkPutBack refuses, unless forced, to put messages back where that may count against them.
func (s *Source) checkPutBack() error {
	if s.force {
		return nil
	}
	return s.PutBackRisk()
}

// PutBackRisk returns the refusal that --force overrides, or nil if putting a message back is harmless.
func (s *Source) PutBackRisk() error {
	switch {
	case s.info.Type == "":
		return fail.NeedsForce("the type of %s and its limits are not shown without --api, "+
			"and on a quorum queue putting a message back counts towards its delivery limit; "+
			"add --api, or --force, which on a quorum queue publishes each such message again, at the back", s.Name)
	case s.mayLimitDeliveries():
		return fail.NeedsForce("putting a message back counts towards the delivery limit of %s, "+
			"so its consumers get one try fewer; add --force to do it anyway", s.Name)
	}
	return nil
}

// CheckUp fails if a queue that looks empty is in fact down. It may take a message that has just come, so it is the last check before the first is taken.
func (s *Source) CheckUp(ctx context.Context) error {
	if !s.mayBeDown {
		return nil
	}
	if err := s.fetch(ctx, 1); err != nil {
		return &broker.UnavailableError{Queue: s.Name, Why: err.Error()}
	}
	s.Ready = s.Taken
	s.info.Consumers = broker.Counted(0)
	return nil
}

// Next takes a message, or returns nil after the last. expected is how many the caller will go on to
// look at, this one included, unless something fails. That many may be taken at once.
//
// Ctrl-C does not abandon a get that is under way, because its message would be put back unseen.
func (s *Source) Next(ctx context.Context, expected int) (*broker.Delivery, error) {
	if ctx.Err() != nil || s.exhausted() {
		return nil, context.Cause(ctx)
	}
	if len(s.ahead) == 0 {
		if err := s.fetch(ctx, expected); err != nil || len(s.ahead) == 0 {
			return nil, err
		}
	}
	d := s.ahead[0]
	s.ahead[0] = nil
	s.ahead = s.ahead[1:]
	return d, nil
}

// exhausted reports whether Next has returned all the messages that were ready at the start.
func (s *Source) exhausted() bool { return len(s.ahead) == 0 && s.Taken >= s.Ready }

// fetch fills ahead.
func (s *Source) fetch(ctx context.Context, expected int) error {
	// Only a get shows for certain that the queue has run out.
	if err := s.fetchInBackground(ctx, expected)(); err != nil || len(s.ahead) > 0 {
		return err
	}
	ctx, cancel := grace.Extend(ctx)
	defer cancel()
	d, err := s.fetcher.Next(ctx)
	if d != nil {
		s.hold(d)
	}
	return err
}

// batchSize returns how many messages may be taken at once. It is more than one only where putting a message back
// costs it nothing, and never more than have been taken already, so that a mistake shows before much has been touched.
func (s *Source) batchSize(expected int) int {
	_, batches := s.fetcher.(broker.BatchFetcher)
	if !batches || s.kind != broker.Classic || s.mayLimitDeliveries() {
		return 1
	}
	return min(expected, s.Ready-s.Taken, s.Taken, maxBatch, maxBatchBytes/max(1, s.largest))
}

// fetchInBackground starts to take the messages that Next is expected to be asked for, if several may be taken at once.
// Nothing else may be done with the source until wait has returned.
func (s *Source) fetchInBackground(ctx context.Context, expected int) (wait func() error) {
	n := s.batchSize(min(expected, maxBatch) - len(s.ahead))
	if n <= 1 {
		return func() error { return nil }
	}
	batcher := s.fetcher.(broker.BatchFetcher) // batchSize has checked this.
	take := batcher.NextBatch
	if s.mayConsume && n == maxBatch {
		take = batcher.ConsumeBatch
	}
	var batch []*broker.Delivery
	done := make(chan error, 1)
	go func() {
		ctx, cancel := grace.Extend(ctx)
		defer cancel()
		var err error
		batch, err = take(ctx, n)
		done <- err
	}()
	return func() error {
		err := <-done
		for _, d := range batch {
			s.hold(d)
		}
		return err
	}
}

func (s *Source) hold(d *broker.Delivery) {
	s.ahead = append(s.ahead, d)
	s.Taken++
	s.sizes[d.Tag] = len(d.Body)
	s.heldBytes += len(d.Body)
	s.largest = max(s.largest, len(d.Body))
	if s.isAtDeliveryLimit(d) {
		s.atDeliveryLimit[d.Tag] = d
	}
}

// held is what has been taken and may yet return to the queue.
func (s *Source) held() broker.Depth {
	return broker.Depth{Messages: len(s.sizes) + s.passed, Bytes: s.heldBytes}
}

func (s *Source) deduplicates() bool { return s.info.Limits != nil && s.info.Limits.Deduplicates }

// isAtDeliveryLimit reports whether the queue would discard the message if it were put back. A quorum queue
// whose limit cannot be seen may have a limit of zero, so there that holds for every message.
func (s *Source) isAtDeliveryLimit(d *broker.Delivery) bool {
	returns, counted := d.Headers.Int(deliveryCount)
	if !d.Redelivered {
		returns, counted = 0, false // The header, if any, came from the publisher.
	}
	if s.info.LimitsKnown() {
		return s.info.Limits.DiscardsOnReturn(int(returns))
	}
	return s.kind == broker.Quorum || s.kind == "" && counted
}

// Copy returns a message as it can be published again: without this queue's count of its
// deliveries, and without CC, by which the broker would send further copies.
func (s *Source) Copy(d *broker.Delivery) *broker.Message {
	m := *d.Message
	if m.Headers.Get("CC") != nil {
		m.Headers = m.Headers.Without("CC")
	}
	if d.Redelivered && (s.kind == broker.Quorum || s.mayLimitDeliveries()) {
		m.Headers = m.Headers.Without(deliveryCount)
	}
	return &m
}

// Ack removes messages from the queue. Their tags must be in order.
func (s *Source) Ack(tags ...uint64) error {
	together := s.areOldestHeld(tags)
	for i, tag := range tags {
		if !together || i == len(tags)-1 {
			if err := s.fetcher.Settle(tag, together, broker.Ack); err != nil {
				return err
			}
		}
		s.heldBytes -= s.sizes[tag]
		delete(s.sizes, tag)
		delete(s.atDeliveryLimit, tag)
	}
	return nil
}

// areOldestHeld reports whether one acknowledgement of the last tag would cover these messages and no other.
func (s *Source) areOldestHeld(tags []uint64) bool {
	if len(tags) < 2 || s.passed > 0 {
		return false
	}
	covered := 0
	for tag := range s.sizes {
		if tag <= tags[len(tags)-1] {
			covered++
		}
	}
	return covered == len(tags)
}

// Sync waits until the broker has seen every Ack.
func (s *Source) Sync(ctx context.Context) error { return s.fetcher.Sync(ctx) }

// pass says that a message is to stay in the queue. Most are held until Close, so that they return
// in order. One at its delivery limit is published again at once, since it would be lost if this
// process were killed.
// If it has a priority it waits too, or it could overtake the rest and be taken again.
func (s *Source) pass(ctx context.Context, d *broker.Delivery) error {
	if s.atDeliveryLimit[d.Tag] == nil {
		delete(s.sizes, d.Tag)
		s.passed++
		return nil
	}
	if d.Priority == 0 {
		return s.rescue(ctx, d)
	}
	s.postponedBytes += len(d.Body) + messageOverhead
	if s.postponedBytes > maxPostponedBytes {
		return fmt.Errorf("messages of %s that have a priority, and may be at its delivery limit, must be kept in memory "+
			"until the end, and they are past the limit of %d MiB; look at fewer with --count", s.Name, maxPostponedBytes>>20)
	}
	return nil
}

// Close puts back what has not been acknowledged. It does so even after ctx has ended.
func (s *Source) Close(ctx context.Context) error {
	var failure error
	for _, tag := range slices.Sorted(maps.Keys(s.atDeliveryLimit)) {
		failure = s.rescue(ctx, s.atDeliveryLimit[tag])
		if failure != nil {
			failure = fmt.Errorf("%d message(s) of %s could not be published again, "+
				"and the broker may discard them at its delivery limit: %s",
				len(s.atDeliveryLimit), s.Name, failure.Error())
			break
		}
	}
	ctx, cancel := grace.CleanupContext(ctx)
	defer cancel()
	err := s.fetcher.Close(ctx)
	s.reportRescues()
	if s.held().Messages > 0 && s.mayLimitDeliveries() {
		s.site.note("what was put back has spent a delivery, which counts towards the delivery limit of %s", s.Name)
	} else if s.held().Messages > 0 && s.kind == broker.Quorum {
		s.site.note("%s is a quorum queue without a delivery limit, "+
			"so what was put back may now be behind its other messages", s.Name)
	}
	return errors.Join(failure, err)
}
