package transfer

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/convert"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
)

// twoViews is a fetcher whose messages are whole, whichever protocol they were published in. A survey reads some over 1.0
// and puts them back. They are then taken over 0-9-1, and each is joined with what the survey saw.
// So nearly all that it holds is on one channel, and returns in order however the step ends.
type twoViews struct {
	source *Source
	plain  broker.BatchFetcher
	// holder takes, over 1.0, the messages that RabbitMQ cannot convert to 0-9-1. It is nil until there is one.
	holder broker.Fetcher
	// scout surveys. It has a connection of its own, which a message that RabbitMQ cannot convert to 1.0 closes.
	scout     broker.BatchFetcher
	scoutConn broker.Conn

	// sighted are the messages that have been surveyed and not given out, in the queue's order.
	sighted []sighting
	// surveyAtOnce is the least that the next survey covers.
	surveyAtOnce int
	// asksBeyond is how many messages may be surveyed before the guard must decide, or 0 for any number.
	asksBeyond int
	// metFresh is true if the latest message surveyed had never been delivered.
	metFresh bool
	// singly counts the messages that are still to be surveyed one by one, to find those that close the connection.
	singly int
	// isCountSpoilt is true once that has happened, and has added returns of its own to some messages.
	isCountSpoilt bool

	// held are the unsettled deliveries, in order.
	held    []holding
	lastTag uint64
	// unsynced are the fetchers with settlements that the broker may not have seen.
	unsynced []broker.Fetcher
}

// holding is a delivery that has been given out.
type holding struct {
	tag uint64
	// from holds the message, under ownTag.
	from   broker.Fetcher
	ownTag uint64
	// returns is the count that the queue has of it, which the survey has raised.
	returns int32
	// isPartial is true if it was seen over one protocol, and may have come in the other.
	isPartial bool
}

// take gives out the next of up to n messages over a fetcher of 0-9-1.
type take func(context.Context, int) ([]*broker.Delivery, error)

func (r *twoViews) Next(ctx context.Context) (*broker.Delivery, error) {
	batch, err := r.NextBatch(ctx, 1)
	if len(batch) == 0 {
		return nil, err
	}
	return batch[0], err
}

func (r *twoViews) NextBatch(ctx context.Context, n int) ([]*broker.Delivery, error) {
	return r.next(ctx, n, r.plain.NextBatch)
}

func (r *twoViews) ConsumeBatch(ctx context.Context, n int) ([]*broker.Delivery, error) {
	return r.next(ctx, n, r.plain.ConsumeBatch)
}

func (r *twoViews) ConsumeInOrder(ctx context.Context, n int) ([]*broker.Delivery, error) {
	return r.next(ctx, n, r.plain.ConsumeInOrder)
}

func (r *twoViews) isQuorum() bool { return r.source.kind == broker.Quorum }

// maxTries is how often a classic queue is read anew, when it has changed between the two readings.
const maxTries = 5

// next returns no message only if the queue has run out.
func (r *twoViews) next(ctx context.Context, n int, over091 take) ([]*broker.Delivery, error) {
	for try := 1; ; try++ {
		if len(r.sighted) == 0 {
			if err := r.survey(ctx, n); err != nil || len(r.sighted) == 0 {
				return nil, err
			}
		}
		// A long survey may have outlasted a Ctrl-C.
		taking, cancel := grace.Extend(ctx)
		batch, err := r.takeSighted(taking, n, over091, try < maxTries && !r.isQuorum())
		cancel()
		if err != nil || len(batch) > 0 || try >= maxTries && len(r.sighted) == 0 {
			return batch, err
		}
		n = 1
	}
}

// takeSighted takes the first of the sighted messages that go by one way. It returns none if they have gone.
func (r *twoViews) takeSighted(ctx context.Context, n int, over091 take, mayRetry bool) ([]*broker.Delivery, error) {
	first := r.sighted[0]
	switch first.way {
	case inHand:
		r.sighted = r.sighted[1:]
		return []*broker.Delivery{r.giveSingleView(r.scout, first.delivery)}, nil
	case onlyOver10:
		return r.takeOver10(ctx)
	default:
	}
	n = min(n, len(r.sighted))
	if other := slices.IndexFunc(r.sighted[:n], func(s sighting) bool { return !s.way.isOver091() }); other >= 0 {
		n = other
	}
	batch, err := over091(ctx, n)
	if err == nil && mayRetry && !slices.EqualFunc(r.sighted[:n], batch, sighting.isOf) {
		// Another consumer, a TTL or a priority has come between. A classic queue gives each its place back.
		r.forgetSightings()
		return nil, r.giveBackUnseen(ctx, batch)
	}
	if len(batch) == 0 {
		r.forgetSightings()
	}
	for i, d := range batch {
		batch[i] = r.join(d)
	}
	return batch, err
}

// forgetSightings is for a queue that is no longer as it was surveyed.
func (r *twoViews) forgetSightings() {
	r.sighted = slices.DeleteFunc(r.sighted, func(s sighting) bool { return s.way != inHand })
}

func (r *twoViews) giveBackUnseen(ctx context.Context, batch []*broker.Delivery) error {
	for _, d := range batch {
		if err := r.plain.Settle(d.Tag, false, broker.Requeue); err != nil {
			return err
		}
	}
	return r.plain.Sync(ctx)
}

// claim removes the sighting of a delivery, with those before it, whose messages have left the queue.
func (r *twoViews) claim(d *broker.Delivery) (_ sighting, found bool) {
	for i, s := range r.sighted[:min(len(r.sighted), maxBatch)] {
		if s.way == inHand {
			break
		}
		if s.isOf(d) {
			r.sighted = r.sighted[i+1:]
			return s, true
		}
	}
	return sighting{}, false
}

// join gives out a delivery over 0-9-1, made whole, and as the survey found it.
func (r *twoViews) join(d *broker.Delivery) *broker.Delivery {
	s, found := r.claim(d)
	if !found {
		// Only one that was published over 0-9-1 can be delivered there and not over 1.0.
		return r.give(r.plain, d, d.Message, d.Redelivered, convert.Crashes(d.Message) == "")
	}
	m := r.asFound(d, s)
	if r.mayBeTwin(s) {
		return r.give(r.plain, d, r.withoutSpoiltCount(m), s.wasDelivered, true)
	}
	if over10 := s.view(d.Body); over10 != nil {
		m = convert.Whole(over10, m)
	}
	return r.give(r.plain, d, r.withoutSpoiltCount(m), s.wasDelivered, false)
}

// mayBeTwin reports whether the sighted message may have left the queue, and a later one that looks the same have come in its place.
func (r *twoViews) mayBeTwin(s sighting) bool {
	limits := r.source.info.Limits
	mayExpire := s.mayExpire || limits != nil && limits.MessageTTL != broker.Forever
	if !mayExpire && r.source.info.Consumers.Or(0) == 0 {
		return false
	}
	next := r.sighted[:min(len(r.sighted), maxBatch)]
	return slices.ContainsFunc(next, s.isTwinOf)
}

// asFound returns a message without the return that the survey has added to its count.
func (r *twoViews) asFound(d *broker.Delivery, s sighting) *broker.Message {
	if !r.isQuorum() {
		return d.Message
	}
	m := *d.Message
	m.Headers = m.Headers.Without(acquiredCount)
	if s.acquired != nil {
		m.Headers = m.Headers.With(acquiredCount, s.acquired).Sorted()
	}
	if s.count == nil {
		m.Headers = m.Headers.Without(guard.DeliveryCount)
	} else {
		m.Headers = m.Headers.With(guard.DeliveryCount, s.count).Sorted()
	}
	return &m
}

func (r *twoViews) withoutSpoiltCount(m *broker.Message) *broker.Message {
	if !r.isQuorum() || !r.isCountSpoilt {
		return m
	}
	changed := *m
	changed.Headers = m.Headers.Without(guard.DeliveryCount).Without(acquiredCount)
	if convert.Amend(&changed) != nil {
		return m
	}
	return &changed
}

func (r *twoViews) takeOver10(ctx context.Context) ([]*broker.Delivery, error) {
	if r.holder == nil {
		conn, err := r.source.site.AMQP10.connect(ctx)
		if err != nil {
			return nil, err
		}
		if r.holder, err = conn.Fetch(guard.Cleared(ctx), r.source.Name); err != nil {
			return nil, err
		}
	}
	d, err := r.holder.Next(ctx)
	if d == nil {
		r.forgetSightings()
		return nil, err
	}
	s, found := r.claim(d)
	if !found || s.way != onlyOver10 {
		r.forgetSightings()
		return []*broker.Delivery{r.giveSingleView(r.holder, d)}, nil
	}
	m := r.asFound(d, s)
	if r.isQuorum() && convert.Amend(m) != nil {
		m = d.Message // Its sections cannot be read, and so have no count.
	}
	return []*broker.Delivery{r.give(r.holder, d, r.withoutSpoiltCount(m), s.wasDelivered, false)}, nil
}

// giveSingleView gives out a delivery over 1.0 that has no second view.
func (r *twoViews) giveSingleView(from broker.Fetcher, d *broker.Delivery) *broker.Delivery {
	m, isPartial := singleView(d)
	return r.give(from, d, m, r.wasDelivered(d), isPartial)
}

func singleView(d *broker.Delivery) (_ *broker.Message, isPartial bool) {
	m := *d.Message
	is10 := convert.Proves10(&m) || convert.Crashes(&m) != ""
	if !is10 && m.Headers.Get("x-death") != nil {
		m.Expiration = "" // A dead letter of 0-9-1 still shows the TTL that its death has ended.
	}
	return &m, !is10
}

func (r *twoViews) give(from broker.Fetcher, d *broker.Delivery, m *broker.Message, wasDelivered, isPartial bool) *broker.Delivery {
	r.lastTag++
	r.held = append(r.held, holding{tag: r.lastTag, from: from, ownTag: d.Tag, returns: int32(returnsOf(d)), isPartial: isPartial})
	return &broker.Delivery{Message: m, Tag: r.lastTag, Redelivered: wasDelivered}
}

func (r *twoViews) placeOf(tag uint64) int {
	at, _ := slices.BinarySearchFunc(r.held, tag, func(h holding, tag uint64) int { return cmp.Compare(h.tag, tag) })
	return at
}

// holdingOf must be given the tag of an unsettled delivery.
func (r *twoViews) holdingOf(tag uint64) *holding { return &r.held[r.placeOf(tag)] }

// holdsAhead reports whether the survey holds a message that has not been given out.
func (r *twoViews) holdsAhead() bool {
	return slices.ContainsFunc(r.sighted, func(s sighting) bool { return s.way == inHand })
}

// isSplit reports whether a quorum queue's messages are held on more than one channel, so that closing those would reorder them.
func (r *twoViews) isSplit() bool {
	return r.isQuorum() && slices.ContainsFunc(r.held, func(h holding) bool { return h.from != r.held[0].from })
}

func (r *twoViews) Settle(tag uint64, multiple bool, v broker.Verdict) error {
	if v == broker.Requeue && tag == 0 {
		return r.requeueInOrder(context.Background())
	}
	to := r.placeOf(tag) + 1
	from := to - 1
	if multiple {
		from = 0
	}
	settled := r.held[from:to]
	for i, h := range settled {
		if i+1 < len(settled) && settled[i+1].from == h.from {
			continue // The next one covers it.
		}
		if err := h.from.Settle(h.ownTag, multiple, v); err != nil {
			return err
		}
		if !slices.Contains(r.unsynced, h.from) {
			r.unsynced = append(r.unsynced, h.from)
		}
	}
	r.held = slices.Delete(r.held, from, to)
	return nil
}

// requeueInOrder puts back each run of messages that one channel holds, and waits until the queue has it before the next.
func (r *twoViews) requeueInOrder(ctx context.Context) error {
	for len(r.held) > 0 {
		run := slices.IndexFunc(r.held, func(h holding) bool { return h.from != r.held[0].from })
		if run < 0 {
			run = len(r.held)
		}
		counting, cancel := grace.CleanupContext(ctx)
		before, err := r.source.site.Conn.CheckQueue(counting, r.source.Name)
		if err == nil {
			err = r.Settle(r.held[run-1].tag, true, broker.Requeue)
		}
		if err == nil {
			r.source.await(counting, func(now broker.QueueStatus) bool { return now.Ready >= before.Ready+run })
		}
		cancel()
		if err != nil {
			return err
		}
	}
	return nil
}

// Sync always asks the channel of 0-9-1, so that it fails once that has given its messages back.
func (r *twoViews) Sync(ctx context.Context) error {
	err := r.plain.Sync(ctx)
	for _, f := range r.unsynced {
		if f != broker.Fetcher(r.plain) {
			err = errors.Join(err, f.Sync(ctx))
		}
	}
	r.unsynced = nil
	return err
}

func (r *twoViews) Close(ctx context.Context) error {
	var err error
	if r.isSplit() {
		err = r.requeueInOrder(ctx)
	}
	ctx, cancel := grace.CleanupContext(ctx) // Many runs may have used up the caller's time.
	defer cancel()
	err = errors.Join(err, r.plain.Close(ctx))
	if r.holder != nil {
		err = errors.Join(err, r.holder.Close(ctx))
	}
	r.dropScout(ctx)
	return err
}
