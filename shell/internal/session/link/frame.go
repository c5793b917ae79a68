package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient"
	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/shell/internal/connect/cleanup"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
)

// Do sends any frame but SEND, waits for the broker, and reports what it did.
func (c *Conn) Do(ctx context.Context, r adapter.Request) error {
	switch r.Command {
	case frames.Connect, frames.Stomp:
		return c.Connect(ctx, r)
	case frames.Disconnect:
		return c.Disconnect(ctx, r)
	}
	if err := c.Open(ctx); err != nil {
		return err
	}
	switch r.Command {
	case frames.Subscribe:
		_, err := c.Subscribe(ctx, r, Intake{})
		return err
	case frames.Unsubscribe:
		return c.unsubscribe(ctx, r)
	case frames.Ack, frames.Nack:
		return c.settle(ctx, r)
	}
	return c.transact(ctx, r)
}

// handle passes a frame to the transport. The guard must have seen it, unless it only begins or ends a transaction.
func (c *Conn) handle(ctx context.Context, r adapter.Request) error {
	if !c.IsOpen() {
		return fmt.Errorf("connection %s: %w", c.Name, broker.ErrClosed)
	}
	if r.Command != frames.Send { // A run of those has been cleared as a whole.
		ctx = guard.Cleared(ctx)
	}
	if tracker := c.tracker(); tracker != nil {
		ctx = cleanup.ForFrame(ctx)
		if c.stomp != nil {
			tracker.BeforeFrame(ctx, r)
		}
	}
	c.traceRequest(r)
	return c.session.Handle(ctx, r)
}

// Subscribe sends a SUBSCRIBE, giving it an id if it has none.
func (c *Conn) Subscribe(ctx context.Context, r adapter.Request, intake Intake) (*Sub, error) {
	if err := c.Open(ctx); err != nil {
		return nil, err
	}
	if !r.Headers.Has("id") {
		r.Headers = append(slices.Clip(r.Headers), frames.Header{Name: "id", Value: c.FreeID("sub")})
	}
	if c.hub.options.NoOutput && c.Target.Can(target.Lasting) && Drains(r) != "" {
		return nil, errNoOutput
	}
	subscribing := guard.Subscribing{Request: r, Dialect: c.Dialect(), GivesBack: c.givesBack(r, intake)}
	// Asking takes a connection. RabbitMQ refuses a plain /queue/ for a quorum queue, unless that is the vhost's default.
	if isPlainQueue := strings.HasPrefix(r.Headers.Get("destination"), "/queue/") && !r.Headers.Has("x-queue-type"); !isPlainQueue || r.Limit > 0 {
		subscribing.AskType, subscribing.AskAutoDelete = c.QueueType, c.isAutoDeleteOverSTOMP
	}
	source, err := c.Guard().Subscribe(ctx, subscribing)
	if err != nil {
		return nil, err
	}
	c.addArguments(ctx, &source)
	if c.stomp != nil && isByHand(r) && r.Limit > 0 && r.Limit < math.MaxInt && !r.Headers.Has("prefetch-count") && c.Dialect().PrefetchHeader != "" {
		// Nothing acknowledges these messages, so a prefetch keeps the server from sending more than the limit.
		r.Headers = append(slices.Clip(r.Headers), frames.Header{Name: "prefetch-count", Value: strconv.Itoa(min(r.Limit, math.MaxUint16))})
	}
	custody := c.newCustody(r, intake, source)
	terms := custody.terms(r)
	if c.mustStartNarrow(ctx, r, source, custody) {
		terms.FirstPrefetch = 1
	}
	if err := c.handle(ctx, c.withOwnPrefetch(terms)); err != nil {
		return nil, err
	}
	sub := c.subs[r.Headers.Get("id")]
	sub.request = r
	sub.Intake = intake
	sub.source = source
	sub.custody = custody
	sub.returning.window = terms.FirstPrefetch
	sub.narrowing.on = terms.FirstPrefetch > 0
	sub.spares = spares{folder: c.hub.options.SparesFolder, queue: source.Queue}
	sub.mentionSpares()
	if d := c.Dialect(); d.IgnoresSelectors && r.Headers.Has("selector") {
		c.hub.note("%s ignores selector, so %s gets every message; a headers exchange or tap --where can choose instead", d.Title, sub.ID)
	}
	return sub, nil
}

func (c *Conn) isAutoDeleteOverSTOMP(ctx context.Context, queue string) bool {
	return c.stomp != nil && c.Target.STOMPEndpoint().IsAutoDelete(ctx, c.login, queue)
}

var errNoOutput = errors.New("standard output is closed, or is /dev/null opened for reading too, which looks the same; " +
	"the messages would be acknowledged without being written. To discard them, redirect it with >/dev/null")

// Drains returns the shared queue that a SUBSCRIBE would empty, acknowledging each message by itself, or "".
func Drains(subscribe adapter.Request) string {
	plan, err := adapter.Plan(subscribe)
	if err != nil || plan.Ack != adapter.AckAuto || plan.Queue.Exclusive || plan.Queue.Name == broker.DirectReplyTo {
		return ""
	}
	return plan.Queue.Name
}

// FreeID returns a subscription id that the connection has not used: kind-1, kind-2 and so on.
func (c *Conn) FreeID(kind string) string {
	for {
		c.lastID[kind]++
		if id := fmt.Sprint(kind, "-", c.lastID[kind]); c.subs[id] == nil {
			return id
		}
	}
}

func (c *Conn) unsubscribe(ctx context.Context, r adapter.Request) error {
	if sub := c.subs[r.Headers.Get("id")]; sub != nil && sub.Cancelled != "" {
		sub.Cancelled = ""
		c.hub.note("the broker had already cancelled %s", sub.ID)
		return nil
	}
	// The shell gave every subscription an id, so one named by destination is found by that.
	if destination, named := r.Headers.Lookup("destination"); named && !r.Headers.Has("id") {
		subs := c.Subs()
		at := slices.IndexFunc(subs, func(s *Sub) bool { return s.Active && s.Destination == destination })
		if at >= 0 {
			r.Headers = append(slices.Clip(r.Headers), frames.Header{Name: "id", Value: subs[at].ID})
		}
	}
	if err := c.Guard().Unsubscribe(ctx, r); err != nil {
		return err
	}
	sub := c.subs[r.Headers.Get("id")]
	if sub == nil || !sub.Active {
		return c.handle(ctx, r) // The broker says what is wrong.
	}
	// An auto-delete queue may go with this subscription, and can then no longer be counted.
	var held *int
	if c.amqp != nil && c.mayAutoDelete(sub.Queue.Name) && (!sub.Private() || !sub.Created) {
		if status, err := c.amqp.CheckQueue(ctx, sub.Queue.Name); err == nil {
			held = &status.Ready
		}
	}
	if c.deletesQueueOf(sub, r.Headers) {
		// The queue is to be deleted, which RabbitMQ's plugin does only for a subscription that has not been stopped.
		sub.source = guard.Source{Copies: true}
		sub.spares.discard()
	}
	sub.letGo(ctx, sub.request.Limit > 0) // Only a command line has a limit, and it ends with its subscription.
	if !sub.Active {
		return cmp.Or(c.hub.fault, fmt.Errorf("subscription %s has ended: %s", sub.ID, sub.Cancelled))
	}
	l := c.listener
	l.ended = nil
	err := c.handle(ctx, r)
	if l.ended != nil {
		c.reportUnsubscribed(ctx, l, held)
	}
	return err
}

// deletesQueueOf reports whether an UNSUBSCRIBE asks for its subscription's own queue to be deleted.
func (c *Conn) deletesQueueOf(sub *Sub, unsubscribe frames.Headers) bool {
	deleted := stompclient.QueueDeletedBy(unsubscribe, sub.Subscription)
	// The gateway deletes the subscription's queue, whichever one the frame names.
	return deleted != "" && (deleted == sub.Queue.Name || c.Dialect().Name != dialect.RabbitMQ.Name)
}

func (c *Conn) settle(ctx context.Context, r adapter.Request) error {
	u, known := c.byAckID[cmp.Or(r.Headers.Get("id"), r.Headers.Get("message-id"))]
	settling := guard.Settling{Request: r, Dialect: c.Dialect(), Source: guard.Source{Copies: true}}
	if known {
		if r.Command == frames.Nack {
			u.Sub.checkSpares(ctx)
		}
		settling.Source = u.Sub.source
		settling.Last = u.onLastDelivery()
		settling.Others = u.othersCovered()
	}
	if err := c.Guard().Settle(ctx, settling); err != nil {
		return err
	}
	if err := c.handle(ctx, r); err != nil || !known {
		return err
	}
	v := settlement{u, "acknowledged"}
	if r.Command == frames.Nack {
		var remark string
		v.name, remark = c.Dialect().NackOutcome(r.Headers)
		if remark != "" {
			c.hub.note("%s", remark)
		}
	}
	if t := c.holdInTransaction(r, 1); t != nil {
		t.settlements = append(t.settlements, v)
		c.inTransaction[u.N] = true
	} else {
		c.apply(v)
	}
	return nil
}

// onLastDelivery counts the messages that a verdict on u covers, and that have no delivery left.
func (u Unsettled) onLastDelivery() (count int) {
	if !u.Sub.spares.any() {
		return 0
	}
	for _, n := range u.Sub.covered(u.N) {
		if p := u.Sub.spares.held[u.Sub.unsettled[n]]; p != nil && p.wear == guard.Last {
			count++
		}
	}
	return count
}

// othersCovered counts the messages of other subscriptions that a verdict on u would settle, though nothing has dealt with them.
// RabbitMQ's plugin has one channel for all subscriptions, and under ack:client settles everything earlier on it.
func (u Unsettled) othersCovered() (count int) {
	c := u.Sub.Conn
	if u.Sub.Ack != adapter.AckClient || c.Dialect().Name != dialect.RabbitMQ.Name {
		return 0
	}
	for _, d := range c.departures() {
		if d.sub.serial == u.Sub.serial || d.sub.source.Copies || d.sub.source.Made {
			continue
		}
		held := d.sub.unsettled
		if d.sub.custody != nil {
			held = d.waiting
		}
		for n := range held {
			if n < u.N {
				count++
			}
		}
	}
	return count
}

// settlement is an ACK or NACK of a message, named as event.Settled names it.
type settlement struct {
	Unsettled
	name string
}

func (c *Conn) apply(v settlement) {
	if settled := v.Sub.release(v.N, v.name); settled.Count > 0 {
		v.Sub.trackSettled(v.name, settled.Count)
		c.hub.out.Emit(settled)
	}
}
