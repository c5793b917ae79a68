package transfer

import (
	"context"
	"fmt"
	"time"

	"stompsh/shell/internal/connect/grace"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/text/wording"
)

// gauge follows the depth of one queue that messages are published to.
type gauge struct {
	name string
	kind broker.QueueType
	// limits are those that are known, or nil. hiddenLimits is true if there may be others.
	limits       *broker.Limits
	hiddenLimits bool
	// watched is true while the queue's depth would show a drop: it has no consumer, and is counted exactly.
	watched bool
	// depth is what the queue will hold once the admitted messages have arrived.
	depth broker.Depth
	// initial is the number of messages that it had at first.
	initial int
	// isOwn is true if it is this run's alone, and temporary if it goes with its client or its consumers.
	isOwn, temporary bool
	// contested is set if another step may be filling it at the same time.
	contested *guard.Risk
	// sizeUnknown is true if a limit depends on the size of its messages, and the broker gives no current figure.
	sizeUnknown bool
	consumers   int
	// withheld is how many messages take up room without being ready.
	withheld int
	// batch holds the admitted messages that have not been published yet.
	batch []*broker.Message
	// fresh is true if the depth has just been read.
	fresh bool
	// held, if it is set, tells what has been taken from this same queue and may return to it.
	held func() broker.Depth
	// strict is true if the size of the queue's messages must be known where a limit depends on it.
	strict bool
	// announced is true once the user has been told of a wait for that size.
	announced bool
}

func measure(ctx context.Context, site Site, info broker.QueueInfo, strict bool) (_ *gauge, err error) {
	g := &gauge{
		name:         info.Name,
		isOwn:        site.Guard.Owns(info),
		temporary:    info.Exclusive || info.AutoDelete,
		limits:       info.Limits,
		hiddenLimits: !info.LimitsKnown(),
		strict:       strict,
		consumers:    info.Consumers.Or(0), // Where it is unknown, none is the riskier case.
	}
	g.depth = readyIn(info) // It is counted again below, if it matters.
	g.withheld = info.Withheld.Or(0)
	g.kind, err = site.typeOf(ctx, info)
	if err != nil {
		return nil, err
	}
	if g.kind == broker.Stream || !g.hiddenLimits && !g.limits.LimitsLength() {
		return g, nil
	}
	g.watched = true
	if err := g.count(ctx, site); err != nil {
		return nil, err
	}
	g.initial = g.depth.Messages
	g.fresh = true
	if info.ReadyBytes.Known() && !info.ReadyBytes.Lagging() && info.Ready.Is(g.depth.Messages) {
		return g, nil
	}
	return g, g.measureBytes(ctx, site)
}

// readyIn returns a queue's ready messages. A figure that is unknown is taken as zero.
func readyIn(q broker.QueueInfo) broker.Depth {
	return broker.Depth{Messages: q.Ready.Or(0), Bytes: q.ReadyBytes.Or(0)}
}

// count reads the number of ready messages, and stops watching if consumers could explain a fall in it.
func (g *gauge) count(ctx context.Context, site Site) error {
	status, err := site.Conn.CheckQueue(ctx, g.name)
	if code := broker.CodeOf(err); code == broker.ResourceLocked || code == broker.AccessRefused {
		g.watched = false // AMQP will not count it for this connection.
		return nil
	}
	if err != nil {
		return err
	}
	g.depth.Messages, g.consumers = status.Ready, status.Consumers
	if status.Ready == 0 {
		g.depth.Bytes = 0
	}
	if status.Consumers > 0 {
		g.watched = false
	}
	return nil
}

// measureBytes finds the size of the ready messages, if a limit depends on it. RabbitMQ has that only as a
// statistic, which is trusted once the queue has stood still for as long as a statistic can lag.
func (g *gauge) measureBytes(ctx context.Context, site Site) error {
	if !g.strict || g.sizeUnknown || g.hiddenLimits || g.depth.Messages == 0 {
		return nil
	}
	if g.limits.MaxBytes == broker.NoLimit || g.limits.Overflow != broker.DropHead {
		return nil
	}
	const lag, pause = 11 * time.Second, 500 * time.Millisecond
	began := time.Now()
	steadySince := began
	for time.Since(began) < 2*lag {
		info, err := site.Look.Queue(ctx, g.name)
		if err != nil {
			return err
		}
		depth := readyIn(info)
		if !info.Ready.Known() {
			return &broker.UnavailableError{Queue: g.name, Why: info.Ready.Why()}
		}
		if depth.Messages != g.depth.Messages {
			steadySince = time.Now()
		}
		g.depth = depth
		if depth.Messages == 0 || info.ReadyBytes.Known() && (!info.ReadyBytes.Lagging() || time.Since(steadySince) >= lag) {
			return nil
		}
		if !g.announced {
			g.announced = true
			site.note("%s has a limit in bytes, and the broker tells its size only some seconds late; "+
				"waiting for that", g.name)
		}
		if err := grace.Sleep(ctx, pause); err != nil {
			return err
		}
	}
	g.sizeUnknown = true
	return nil
}

// refresh reads the depth again at the start of a batch, since other clients may have changed it.
func (g *gauge) refresh(ctx context.Context, site Site) error {
	matters := g.watched || g.limits != nil && g.limits.LimitsLength()
	if !matters || g.fresh {
		return nil
	}
	expected := g.depth.Messages
	if err := g.count(ctx, site); err != nil {
		return err
	}
	if g.depth.Messages > expected {
		return g.measureBytes(ctx, site)
	}
	return nil
}

// occupied is the depth that counts against the limits.
func (g *gauge) occupied() broker.Depth {
	depth := g.depth
	depth.Messages += g.withheld
	if g.held != nil {
		depth.Messages += g.held().Messages
		depth.Bytes += g.held().Bytes
	}
	return depth
}

// room is how many more messages the queue's length limit allows.
func (g *gauge) room() int {
	if g.limits == nil || g.kind == broker.Stream || g.limits.MaxLength == broker.NoLimit {
		return broker.NoLimit
	}
	room := g.limits.MaxLength - g.occupied().Messages
	if g.kind == broker.Quorum && g.limits.Overflow != broker.DropHead {
		room++ // It refuses only once it is over its limit.
	}
	return max(0, room)
}

// roomFor is room, and no more than the limit in bytes allows of messages of some size. Consumers make room
// that the gauge does not see, so their queue is not judged by its bytes.
func (g *gauge) roomFor(size int) int {
	if g.limits == nil || !g.limits.LimitsLength() || g.limits.MaxBytes == broker.NoLimit || g.consumers > 0 {
		return g.room()
	}
	return min(g.room(), max(0, g.limits.MaxBytes-g.occupied().Bytes)/max(1, size))
}

// isFull reports whether the queue has no room even for one byte. It counts again before it says so.
func (g *gauge) isFull(ctx context.Context, site Site) (bool, error) {
	looksFull := func() bool { return g.room() == 0 || g.roomFor(1) == 0 && g.limits.Rejects(g.occupied(), 1) }
	if !looksFull() {
		return false, nil
	}
	if err := g.count(ctx, site); err != nil {
		return false, err
	}
	return looksFull(), nil
}

// riskOfMany says how many messages the queue would drop to make room for some more, or returns nil.
func (g *gauge) riskOfMany(coming int) *guard.Risk {
	if g.limits == nil || !g.limits.DropsHead(broker.Depth{Messages: g.depth.Messages + coming}) {
		return nil
	}
	room := max(0, g.limits.MaxLength-g.depth.Messages)
	risk := &guard.Risk{Harm: guard.Drops, Instead: letDrain}
	risk.Would = fmt.Sprintf("push %s out of %s, which has room for %d, and drops its oldest when full",
		wording.Count(coming-room, "message"), g.name, room)
	if room > 0 {
		risk.Instead = fmt.Sprint("take only what fits with --count ", room)
	}
	return risk
}

// riskOf says how one more message would cost messages, or returns nil.
func (g *gauge) riskOf(m *broker.Message) *guard.Risk {
	if g.limits == nil {
		return nil
	}
	risk := func(would, instead string) *guard.Risk {
		return &guard.Risk{Harm: guard.Drops, Would: fmt.Sprintf(would, g.name), Instead: instead}
	}
	depth, size := g.occupied(), g.limits.SizeOf(m)
	switch {
	case g.limits.DropsHead(depth.With(size)):
		return risk("drop the oldest message of %s, which is full", letDrain)
	case g.limits.Overflow == broker.RejectPublishDLX && g.limits.Rejects(depth, size):
		return risk("have a copy dead-lettered by %s, which is full", letDrain)
	case g.limits.MessageTTL == 0 && g.consumers == 0:
		return risk("have a message expire at once in %s, which has a message TTL of zero and no consumer", "")
	case g.limits.Deduplicates:
		return risk("publish to %s, which drops duplicates and confirms them all the same", "")
	case g.sizeUnknown:
		unseen := risk("push messages out of %s, which has a limit in bytes", letDrain)
		unseen.Unseen = "the broker gives no current figure for what it holds"
		return unseen
	}
	return nil
}

func (g *gauge) add(m *broker.Message) {
	g.depth = g.depth.With(g.limits.SizeOf(m))
	g.fresh = false
	g.batch = append(g.batch, m)
}

// isHalfSpent reports whether the batch has taken half of the room in a queue that drops its oldest.
// The other half is left to what other clients publish before the depth is read again.
func (g *gauge) isHalfSpent() bool {
	return g.strict && g.limits != nil && g.limits.Overflow == broker.DropHead && len(g.batch) >= g.room()
}

// verify checks, after a batch, that the queue holds all the messages that were not refused.
func (g *gauge) verify(ctx context.Context, site Site, refused map[*broker.Message]bool) error {
	expected := g.depth.Messages
	for _, m := range g.batch {
		if refused[m] {
			expected--
		}
	}
	g.batch = nil
	if !g.watched {
		return nil
	}
	if err := g.count(ctx, site); err != nil {
		return dropError{fmt.Errorf("the depth of %s could not be checked: %w", g.name, err)}
	}
	if !g.watched || g.depth.Messages >= expected {
		g.fresh = g.depth.Messages == expected
		if !g.fresh {
			return g.measureBytes(ctx, site)
		}
		return nil
	}
	missing := expected - g.depth.Messages
	text := fmt.Sprintf("%s should hold %d messages but holds %d: "+
		"it has dropped %d by a length limit or a TTL, unless another client took them",
		g.name, expected, g.depth.Messages, missing)
	if g.hiddenLimits {
		text += ". With --api its limits are checked beforehand; if the loss is meant, add --allow-drops"
	}
	return dropError{fail.Refuse("Destination dropped messages", "%s", text)}
}
