package transfer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"math"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
)

// This file reads a queue's next messages over AMQP 1.0, and leaves them in their order.

// way is how a surveyed message is to be taken.
type way uint8

const (
	// overBoth is taken over 0-9-1, and joined with its sighting.
	overBoth way = iota
	// onlyOver091 has closed the survey's connection, and onlyOver10 would close that of 0-9-1.
	onlyOver091
	onlyOver10
	// inHand is on its last delivery, so the survey has kept it.
	inHand
)

func (w way) isOver091() bool { return w == overBoth || w == onlyOver091 }

// sighting is what a survey keeps of a message. It leaves out the body, which the second reading brings again.
type sighting struct {
	way          way
	wasDelivered bool
	// isOf091 is true if its body was published over 0-9-1 in the encoding of 1.0, which RabbitMQ writes anew.
	isOf091 bool
	// identity is a hash of what both protocols show alike.
	identity uint64
	// converted is a hash of the properties that 0-9-1 should show of it, and bare one of its sections.
	converted, bare uint64
	// mayExpire is true if it has a TTL of its own.
	mayExpire bool
	// count and acquired are the headers x-delivery-count and x-acquired-count, or nil.
	count, acquired broker.Value
	// before and after are the encoded message around its body. If holdsBody, before is all of it.
	before, after []byte
	holdsBody     bool
	// delivery is nil unless it is in hand.
	delivery *broker.Delivery
}

// acquiredCount counts all of a message's returns since RabbitMQ 4.3, where x-delivery-count counts only the failures.
const acquiredCount = "x-acquired-count"

var identitySeed = maphash.MakeSeed()

func identityOf(m *broker.Message) uint64 {
	type fields struct {
		exchange, key string
		body          uint64
	}
	return maphash.Comparable(identitySeed, fields{m.Exchange, m.RoutingKey, maphash.Bytes(identitySeed, m.Body)})
}

// propertiesHash leaves out the headers that count deliveries, and the values that are neither text nor whole numbers.
func propertiesHash(m *broker.Message) uint64 {
	type header struct {
		name   string
		text   broker.String
		number int64
	}
	texts := [...]string{m.MessageID, m.CorrelationID, m.ReplyTo, m.Type, m.ContentType, m.ContentEncoding, m.AppID, m.UserID}
	sum := maphash.Comparable(identitySeed, texts) + maphash.Comparable(identitySeed, m.Timestamp)
	for _, f := range m.Headers {
		text, isText := f.Value.(broker.String)
		number, isNumber := broker.Integer(f.Value)
		if (isText || isNumber) && f.Name != guard.DeliveryCount && f.Name != acquiredCount {
			sum += maphash.Comparable(identitySeed, header{f.Name, text, number})
		}
	}
	return sum
}

// returnsOf returns how often a queue says that a message has come back. On a first delivery, the header is the publisher's.
func returnsOf(d *broker.Delivery) int {
	if returns, _ := d.Headers.Int(guard.DeliveryCount); d.Redelivered {
		return int(min(returns, math.MaxInt32))
	}
	return 0
}

// wasDelivered is for a delivery over 1.0, where a dead letter never counts as a first one. Only a quorum queue tells more.
func (r *twoViews) wasDelivered(d *broker.Delivery) bool {
	hasCount := d.Headers.Get(guard.DeliveryCount) != nil || d.Headers.Get(acquiredCount) != nil
	return d.Redelivered && (hasCount || !r.isQuorum())
}

func (r *twoViews) sight(d *broker.Delivery) sighting {
	s := sighting{identity: identityOf(d.Message), wasDelivered: r.wasDelivered(d), count: d.Headers.Get(guard.DeliveryCount)}
	s.acquired = d.Headers.Get(acquiredCount)
	s.converted = propertiesHash(d.Message)
	s.bare = maphash.Bytes(identitySeed, d.Original.Bare)
	s.mayExpire = d.Expiration != ""
	_, err := amqp10.ParseSections(d.Original.Bare)
	switch {
	case r.isQuorum() && r.source.info.Limits.DiscardsOnReturn(returnsOf(d)):
		s.way = inHand
		s.delivery = d
	case err != nil || convert.Crashes(d.Message) != "":
		s.way = onlyOver10
	default:
		s.isOf091 = d.Type == convert.EncodedType && !convert.Proves10(d.Message)
		sections := convert.To10(d.Message)
		before, after, found := bytes.Cut(sections.Bare, d.Body)
		s.before = append(sections.AppendHead(nil), before...)
		s.after = bytes.Clone(after)
		s.holdsBody = !found
	}
	return s
}

// isOf reports whether a delivery can be the sighted message.
func (s sighting) isOf(d *broker.Delivery) bool {
	if s.way == onlyOver091 {
		return d.Original == nil && convert.Crashes(d.Message) != ""
	}
	switch {
	case !d.Redelivered:
		return false
	case s.isOf091 && d.Type == convert.EncodedType:
		return true
	case s.identity != identityOf(d.Message):
		return false
	case s.converted == propertiesHash(d.Message):
		return true
	}
	// If it was published over 0-9-1, the survey has seen it after a conversion, which leaves something out.
	seen, err := convert.From10(convert.To10(d.Message))
	return err == nil && s.converted == propertiesHash(seen)
}

// isTwinOf reports whether two messages differ only in what 0-9-1 does not show.
func (s sighting) isTwinOf(other sighting) bool {
	return s.identity == other.identity && s.converted == other.converted && s.bare != other.bare
}

// view returns the message as it was delivered over 1.0, or nil if that has nothing to add.
func (s sighting) view(body []byte) *broker.Message {
	if s.way != overBoth || s.isOf091 {
		return nil
	}
	if s.holdsBody {
		body = nil
	}
	sections, _ := amqp10.ParseMessage(slices.Concat(s.before, body, s.after)) // The same bytes have been read before.
	m, _ := convert.From10(sections)
	return m
}

func (r *twoViews) connectScout(ctx context.Context) (err error) {
	r.scoutConn, err = r.source.site.AMQP10.Dial(ctx)
	return err
}

// probe finds out whether the queue lets the scout read. It takes nothing, and leaves no consumer.
func (r *twoViews) probe(ctx context.Context) error {
	if _, err := r.scoutNext(ctx, 0); err != nil {
		return err
	}
	return r.detachScout(ctx)
}

func (r *twoViews) scoutNext(ctx context.Context, n int) ([]*broker.Delivery, error) {
	ctx, cancel := grace.Extend(guard.Cleared(ctx))
	defer cancel()
	if r.scout == nil {
		fetcher, err := r.scoutConn.Fetch(ctx, r.source.Name)
		if err != nil {
			return nil, err
		}
		r.scout = fetcher.(broker.BatchFetcher)
	}
	return r.scout.NextBatch(ctx, n)
}

func (r *twoViews) detachScout(ctx context.Context) error {
	scout := r.scout
	r.scout = nil
	return scout.Close(ctx)
}

func (r *twoViews) dropScout(ctx context.Context) {
	ctx, cancel := grace.CleanupContext(ctx)
	defer cancel()
	// A failure means that the connection has ended, and with it what these would end.
	if r.scout != nil {
		_ = r.detachScout(ctx)
	}
	if r.scoutConn != nil {
		_ = r.scoutConn.Close(ctx)
		r.scoutConn = nil
	}
}

// lap is a survey in progress. A quorum queue serves returned messages first, in the order of their return.
// So a survey keeps their order only by going through all of them, even if fewer are wanted.
type lap struct {
	*twoViews
	// wanted is how many messages are asked for, and left how many the source has yet to take.
	wanted, left int
	// loose are the scout's tags of the messages that are to be put back.
	loose []uint64
	// length is 0 unless the lap must end after just that many messages, since a crash has returned them.
	length int
	// hasCrashed is true if the first messages have gone behind an unknown number of other returned ones.
	hasCrashed bool
	// repeats is how many of the first sightings have been made again.
	repeats int
	// republished counts the messages that have left the lap for the back of the queue. isOver is true if that was all of them.
	republished int
	isOver      bool
	largest     int
}

// survey fills sighted with the next n messages, or with more where their order needs it.
func (r *twoViews) survey(ctx context.Context, n int) error {
	l := lap{twoViews: r, wanted: max(n, r.surveyAtOnce), left: max(1, r.source.Ready-r.source.Taken), largest: r.source.largest}
	r.surveyAtOnce = 0
	r.metFresh = r.metFresh && r.source.info.Consumers.Is(0)
	var refusal error
	for size := l.nextSize(ctx); size > 0; size = l.nextSize(ctx) {
		if r.asksBeyond > 0 && !r.metFresh && r.source.Taken+len(r.sighted) >= r.asksBeyond {
			r.asksBeyond = 0
			refusal = r.source.checkGoingBeyond(ctx) // The lap goes on either way, since those in hand must go back in order.
		}
		batch, err := r.scoutNext(ctx, size)
		if err != nil {
			if err := l.recoverFrom(ctx, err, size); err != nil {
				return err
			}
			continue
		}
		for _, d := range batch {
			l.add(d)
		}
		if l.hasCrashed || l.length > 0 {
			if err := l.republishLast(ctx, true); err != nil {
				return err
			}
		}
		if len(batch) < size {
			break
		}
	}
	r.sighted = r.sighted[l.repeats:]
	return cmp.Or(l.putBack(ctx), refusal)
}

// nextSize returns how many messages to read at once, or 0 at the end.
func (l *lap) nextSize(ctx context.Context) int {
	seen := len(l.sighted)
	switch {
	case l.isOver:
		return 0
	case l.length > 0:
		return min(1, l.length-seen)
	case seen+l.republished >= l.left || seen == 1 && l.sighted[0].way == inHand:
		return 0
	case l.isQuorum() && !l.metFresh:
		return 1 // It may be on its last delivery.
	case seen >= l.wanted || seen > 0 && ctx.Err() != nil:
		return 0
	case l.singly > 0 || l.isQuorum() && !l.source.info.Consumers.Is(0):
		return 1
	}
	return max(1, min(l.wanted-seen, l.left-seen, maxBatch, seen+l.source.Taken, maxBatchBytes/max(1, l.largest)))
}

func (l *lap) add(d *broker.Delivery) {
	s := l.sight(d)
	if s.way != inHand {
		l.loose = append(l.loose, d.Tag)
	}
	l.metFresh = !s.wasDelivered || l.metFresh && l.length > 0
	l.singly = max(0, l.singly-1)
	l.largest = max(l.largest, len(d.Body))
	if first := l.firstRead(); l.hasCrashed && l.length == 0 && first >= 0 && isReturnOf(l.sighted[first], s) {
		// It has come round, which shows how many there are. A second round ends with each in its place.
		l.repeats = len(l.sighted) - first
		l.length = 2 * l.repeats
	}
	l.sighted = append(l.sighted, s)
}

// firstRead returns the place of the first message that was read and put back, or -1.
func (l *lap) firstRead() int {
	if !l.hasCrashed {
		return -1
	}
	return slices.IndexFunc(l.sighted, func(s sighting) bool { return s.way == overBoth || s.way == onlyOver10 })
}

func isReturnOf(first, again sighting) bool {
	return first.identity == again.identity && again.allReturns() == first.allReturns()+1
}

func (s sighting) allReturns() int64 {
	failures, _ := broker.Integer(s.count)
	acquired, _ := broker.Integer(s.acquired)
	return max(failures, acquired)
}

// scoutKeepsSome reports whether the scout holds a message on its last delivery.
func (l *lap) scoutKeepsSome() bool {
	return l.isQuorum() && (l.holdsAhead() || slices.ContainsFunc(l.held, func(h holding) bool { return h.from == broker.Fetcher(l.scout) }))
}

// putBack returns the surveyed messages to the queue, and waits until it has them.
func (l *lap) putBack(ctx context.Context) error {
	if len(l.loose) == 0 {
		return nil
	}
	ctx, cancel := grace.CleanupContext(ctx)
	defer cancel()
	if l.isQuorum() && !l.source.mayLimitDeliveries() {
		// Without a limit, the queue would put a released message at its back.
		before, err := l.source.site.Conn.CheckQueue(ctx, l.source.Name)
		err = errors.Join(err, l.detachScout(ctx))
		l.source.await(ctx, func(now broker.QueueStatus) bool { return now.Consumers < before.Consumers })
		return err
	}
	keepsSome := l.scoutKeepsSome()
	for i, tag := range l.loose {
		if keepsSome || i == len(l.loose)-1 {
			if err := l.scout.Settle(tag, !keepsSome, broker.Requeue); err != nil {
				return err
			}
		}
	}
	return l.scout.Sync(ctx)
}
