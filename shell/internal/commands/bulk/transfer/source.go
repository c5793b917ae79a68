package transfer

import (
	"context"
	"errors"
	"fmt"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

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
	rules   broker.Release
	purpose Purpose
	fetcher broker.Fetcher
	// both is the fetcher, if that reads over both versions of AMQP. oneView says why it does not, where that may matter.
	both    *twoViews
	oneView error
	// partials counts the messages that were copied from one view.
	partials int
	// asksAfterPartial is true if the guard has yet to decide on going past such a message.
	asksAfterPartial bool
	// kind is the queue's type, which may be known even where info lacks it.
	kind broker.QueueType
	// isOwn is true if the queue is this run's alone.
	isOwn bool
	// sizes holds, by delivery tag, the body size of each message that has been taken and not acknowledged.
	sizes     map[uint64]int
	heldBytes int
	// passed counts the messages that wait to be put back. They are not in sizes, so that a long scan needs no memory.
	passed int
	// ahead holds the messages that have been taken before Next was asked for them.
	ahead []*broker.Delivery
	// mayConsume is true if the queue is known to take no harm from having a consumer for a moment.
	mayConsume bool
	// reachedFresh is true if the latest message had never been delivered. A quorum queue serves the others first.
	reachedFresh bool
	// mayBeDown is true of a queue that looks empty, but is not known to be up.
	mayBeDown bool
	// largest is the size of the largest body so far.
	largest int
	// lastDeliveries holds, by delivery tag, the messages that the queue would discard if they were put back.
	lastDeliveries map[uint64]*broker.Delivery
	rescues        rescues
}

// Open prepares to take from a queue. It takes nothing, and the caller must first pass its effect through the guard.
func Open(ctx context.Context, site Site, name string, purpose Purpose) (*Source, error) {
	seen, info, err := site.Look.LoadQueue(ctx, name, snapshot.Counts)
	if err != nil {
		return nil, err
	}
	if err := info.CheckAvailable(); err != nil {
		return nil, err
	}
	s := &Source{
		Name:           name,
		site:           site,
		purpose:        purpose,
		info:           info,
		rules:          seen.Broker.Rules,
		sizes:          map[uint64]int{},
		lastDeliveries: map[uint64]*broker.Delivery{},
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
	s.fetcher, err = site.Conn.Fetch(guard.Cleared(ctx), name)
	if err != nil {
		return nil, err
	}
	status, err := site.Conn.CheckQueue(ctx, name) // The API's count may be seconds old.
	if err != nil {
		return nil, errors.Join(err, s.Close(ctx))
	}
	s.Ready = status.Ready
	s.info.Consumers = broker.Counted(status.Consumers)
	s.isOwn = site.Guard.Owns(s.info)
	if site.Guard.HasOtherConsumers(s.info) {
		_ = site.Look.AddHistories(ctx, seen, []string{name}) // Without one, the consumers are taken to be at work.
		s.info.History = seen.Queue(name).History
	}
	// Where the queue's state cannot be seen, these zeros may be those of a queue that is down. A get then tells.
	s.mayBeDown = status.IsAllZeros() && s.kind != broker.Classic && site.Partial
	singleActive := info.Arguments.Get("x-single-active-consumer") != nil
	// A quorum queue has no exclusive consumer, which would have the broker refuse another.
	hasRoomForOne := status.Consumers == 0 || s.kind == broker.Quorum
	s.mayConsume = info.LimitsKnown() && !info.AutoDelete && !singleActive && hasRoomForOne
	if err := s.chooseViews(ctx); err != nil {
		return nil, errors.Join(err, s.Close(ctx))
	}
	return s, nil
}

// describe names the messages that a step is to work on.
func (s *Source) describe(limit int, filtered bool) string {
	return wording.If(filtered && !s.mayBeDown, "up to ") + s.count(limit) + " from " + s.Name
}

// count names as many of the ready messages as a limit allows.
func (s *Source) count(limit int) string {
	if s.mayBeDown {
		return "any messages"
	}
	return wording.Count(min(limit, s.Ready), "message")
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
	return nil
}

// Next takes a message, or returns nil after the last. expected is how many the caller will go on to
// look at, this one included, unless something fails. That many may be taken at once.
//
// Ctrl-C does not abandon a get that is under way, because its message would be put back unseen.
// Nor does it keep back what has been taken from a quorum queue, where that would spend a delivery.
func (s *Source) Next(ctx context.Context, expected int) (*broker.Delivery, error) {
	if ctx.Err() != nil && !s.mustFinish() || s.exhausted() {
		return nil, context.Cause(ctx)
	}
	if len(s.ahead) == 0 {
		if err := s.checkAfterPartial(ctx); err != nil {
			return nil, err
		}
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

// mustFinish reports whether messages have been taken ahead that cannot be put back for nothing.
func (s *Source) mustFinish() bool { return len(s.ahead) > 0 && s.mayLimitDeliveries() }

// mustSettle reports whether a message on its last delivery must be made safe before another is taken.
// Its queue would discard it if this process were killed. Nor should any be in hand during a survey.
func (s *Source) mustSettle() bool {
	return len(s.ahead) == 0 && (len(s.lastDeliveries) > 0 || len(s.sizes) > 0 && s.needsSurvey())
}

// fetch fills ahead.
func (s *Source) fetch(ctx context.Context, expected int) error {
	if batcher := s.quorumConsumer(); batcher != nil {
		return s.start(ctx, batcher.ConsumeInOrder, max(1, s.quorumBatchSize(expected)))()
	}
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

// quorumConsumer returns nil unless the queue is a live quorum queue, whose order only a consumer keeps.
// Where its limits cannot be seen nothing is put back, so gets will do.
func (s *Source) quorumConsumer() broker.BatchFetcher {
	if s.kind != broker.Quorum || !s.mayConsume {
		return nil
	}
	batcher, _ := s.fetcher.(broker.BatchFetcher)
	return batcher
}

// batchSize returns how many messages may be taken at once. It is never more than have been taken already,
// so that a mistake shows before much has been touched.
func (s *Source) batchSize(expected int) int {
	return min(expected, s.Ready-s.Taken, s.Taken, maxBatch, maxBatchBytes/max(1, s.largest))
}

// quorumBatchSize is one unless none of the next messages can be on its last delivery. That is so once the returned
// messages, which come first, are past, if the queue has no consumer that could return more.
func (s *Source) quorumBatchSize(expected int) int {
	allFresh := s.reachedFresh && s.info.Consumers.Is(0)
	if s.mayLimitDeliveries() && (!allFresh || s.allowsNoReturn()) {
		return 1
	}
	return s.batchSize(expected)
}

// fetchInBackground starts to take the messages that Next is expected to be asked for, if several may be taken at once.
// Nothing else may be done with the source until wait has returned.
func (s *Source) fetchInBackground(ctx context.Context, expected int) (wait func() error) {
	if s.needsSurvey() {
		return func() error { return nil }
	}
	expected = min(expected, maxBatch) - len(s.ahead)
	if batcher := s.quorumConsumer(); batcher != nil && s.quorumBatchSize(expected) > 1 {
		return s.start(ctx, batcher.ConsumeInOrder, s.quorumBatchSize(expected))
	}
	n := s.batchSize(expected)
	batcher, batches := s.fetcher.(broker.BatchFetcher)
	switch {
	case n <= 1 || !batches || s.kind != broker.Classic || s.mayLimitDeliveries():
		return func() error { return nil }
	case s.mayConsume && n == maxBatch:
		return s.start(ctx, batcher.ConsumeBatch, n)
	}
	return s.start(ctx, batcher.NextBatch, n)
}

// start takes n messages in the background. wait adds them to ahead.
func (s *Source) start(ctx context.Context, take func(context.Context, int) ([]*broker.Delivery, error), n int) (wait func() error) {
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
		s.hold(batch...)
		return err
	}
}

func (s *Source) hold(batch ...*broker.Delivery) {
	for _, d := range batch {
		s.ahead = append(s.ahead, d)
		s.Taken++
		s.sizes[d.Tag] = len(d.Body)
		s.heldBytes += len(d.Body)
		s.largest = max(s.largest, len(d.Body))
		s.reachedFresh = !d.Redelivered
		if s.isAtDeliveryLimit(d) {
			s.lastDeliveries[d.Tag] = d
		}
	}
}

// held is what has been taken and may yet return to the queue.
func (s *Source) held() broker.Depth {
	return broker.Depth{Messages: len(s.sizes) + s.passed, Bytes: s.heldBytes}
}

// MayPushOut is true unless the queue is known to have no length limit, at which a new message could take the place of an old one.
func (s *Source) MayPushOut() bool { return !s.info.LimitsKnown() || s.info.Limits.LimitsLength() }

func (s *Source) deduplicates() bool { return s.info.Limits != nil && s.info.Limits.Deduplicates }

// isAtDeliveryLimit reports whether the queue would discard the message if it were put back. A quorum queue
// whose limit cannot be seen may have a limit of zero, so there that holds for every message.
// With two views, it also holds for one that the next step could not see whole.
func (s *Source) isAtDeliveryLimit(d *broker.Delivery) bool {
	if s.both != nil && s.kind == broker.Quorum {
		return s.info.Limits.DiscardsOnReturn(int(s.both.holdingOf(d.Tag).returns) + s.returnsAhead())
	}
	if s.info.LimitsKnown() {
		return s.info.Limits.DiscardsOnReturn(returnsOf(d))
	}
	_, counted := d.Headers.Int(guard.DeliveryCount)
	counted = counted && d.Redelivered // Otherwise the header came from the publisher.
	return s.kind == broker.Quorum || s.mayLimitDeliveries() && counted
}

// copyOf returns a message as it can be published again: without this queue's count of its
// deliveries, and without CC, by which the broker would send further copies. Its Original has yet to be amended.
func (s *Source) copyOf(d *broker.Delivery) *broker.Message {
	m := *d.Message
	if m.Headers.Get("CC") != nil {
		m.Headers = m.Headers.Without("CC")
	}
	if d.Redelivered && (s.kind == broker.Quorum || s.mayLimitDeliveries()) {
		m.Headers = m.Headers.Without(guard.DeliveryCount)
	}
	return &m
}

// ack removes messages from the queue. Their tags must be in order.
func (s *Source) ack(tags ...uint64) error {
	together := s.areOldestHeld(tags)
	for i, tag := range tags {
		if !together || i == len(tags)-1 {
			if err := s.fetcher.Settle(tag, together, broker.Ack); err != nil {
				return err
			}
		}
		s.heldBytes -= s.sizes[tag]
		delete(s.sizes, tag)
		delete(s.lastDeliveries, tag)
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

// Sync waits until the broker has seen every ack.
func (s *Source) Sync(ctx context.Context) error { return s.fetcher.Sync(ctx) }
