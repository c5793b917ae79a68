package link

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/fail"
)

// Subscribe sends a SUBSCRIBE, giving it an id if it has none.
func (all *Subs) Subscribe(ctx context.Context, r adapter.Request, intake Intake) (*Sub, error) {
	c := all.conn
	if err := c.Open(ctx); err != nil {
		return nil, err
	}
	if !r.Headers.Has("id") {
		r.Headers = append(slices.Clip(r.Headers), frames.Header{Name: "id", Value: all.FreeID("sub")})
	}
	if c.hub.options.NoOutput && c.Target.Can(target.Lasting) && drains(r) {
		return nil, errNoOutput
	}
	if intake.Wanted != nil && adapter.AckMode(r.Headers.Get("ack")) == adapter.AckClient && !intake.OneCommand {
		return nil, fail.Usage("under ack:client an ACK would also cover the messages that --where has passed over; use --ack client-individual")
	}
	isTopic := strings.HasPrefix(r.Headers.Get("destination"), "/topic/")
	if intake.Count > 0 && isByHand(r) && !intake.OneCommand && c.Dialect().Name == dialect.ActiveMQ.Name && !isTopic {
		return nil, fail.Usage("on ActiveMQ each ACK by hand would fetch a message beyond --count, which would go back out of its order; " +
			"leave out --ack, or use --prefetch")
	}
	r.Limit = intake.limit(r)
	subscribing := guard.Subscribing{Request: r, Dialect: c.Dialect(), GivesBack: all.givesBack(r, intake), AskArguments: c.Queues.addArguments}
	subscribing.Counted = intake.Count > 0
	subscribing.Filters = intake.Wanted != nil && !isByHand(r) && !all.needsMoreThanPrinting(intake)
	// Asking takes a connection. RabbitMQ refuses a plain /queue/ for a quorum queue, unless that is the vhost's default.
	if isPlainQueue := strings.HasPrefix(r.Headers.Get("destination"), "/queue/") && !r.Headers.Has("x-queue-type"); !isPlainQueue || r.Limit > 0 {
		subscribing.AskType, subscribing.AskAutoDelete = c.Queues.TypeOf, c.Queues.isAutoDeleteOverSTOMP
	}
	source, err := c.Guard().Subscribe(ctx, subscribing)
	if err != nil {
		return nil, err
	}
	needsPrefetch := c.stomp != nil && c.Dialect().PrefetchHeader != "" || c.stomp == nil && r.Limit == 0
	if needsPrefetch && isByHand(r) && intake.Count > 0 && intake.Wanted == nil && !r.Headers.Has("prefetch-count") {
		// This keeps the server from sending more than the count before the user acknowledges any.
		r.Headers = append(slices.Clip(r.Headers), frames.Header{Name: "prefetch-count", Value: strconv.Itoa(min(intake.Count, math.MaxUint16))})
	}
	custody := all.newCustody(ctx, r, intake, source)
	terms := custody.terms(r)
	if all.mustStartNarrow(ctx, r, source, custody) {
		terms.FirstPrefetch = 1
	}
	if err := c.handle(ctx, all.withOwnPrefetch(terms)); err != nil {
		return nil, err
	}
	sub := all.byID[r.Headers.Get("id")]
	sub.request = r
	sub.Intake = intake
	sub.source = source
	sub.shared = all.isShared(r, source)
	sub.custody = custody
	sub.window.size = terms.FirstPrefetch
	sub.window.isNarrow = terms.FirstPrefetch > 0
	sub.rescuer.spares = spares{folder: c.hub.options.SparesFolder, queue: source.Queue}
	sub.rescuer.mentionSpares()
	if d := c.Dialect(); d.IgnoresSelectors && r.Headers.Has("selector") {
		c.hub.note("%s ignores selector, so %s gets every message; a headers exchange or --where can choose instead", d.Title, sub.ID)
	}
	return sub, nil
}

var errNoOutput = errors.New("standard output is closed, or is /dev/null opened for reading too, which looks the same; " +
	"the messages would be acknowledged without being written. To discard them, redirect it with >/dev/null")

// drains reports whether a SUBSCRIBE would empty a shared queue, acknowledging each message by itself.
func drains(subscribe adapter.Request) bool {
	return !isByHand(subscribe) && namesSharedQueue(subscribe)
}

func namesSharedQueue(subscribe adapter.Request) bool {
	plan, err := adapter.Plan(subscribe)
	return err == nil && plan.Queue.Name != "" && plan.Queue.Name != broker.DirectReplyTo && !plan.Queue.Exclusive
}

// withOwnPrefetch keeps a window from limiting a later subscription. RabbitMQ's plugin applies the connection's
// last prefetch to a SUBSCRIBE that has none, so such a one is given the last that the user has set.
func (all *Subs) withOwnPrefetch(r adapter.Request) adapter.Request {
	c := all.conn
	all.hasSetWindow = all.hasSetWindow || r.Window > 0 || r.FirstPrefetch > 0
	switch {
	case c.Dialect().Name != dialect.RabbitMQ.Name || r.Window > 0:
	case r.Headers.Has("prefetch-count"):
		all.usersPrefetch = r.Headers.Get("prefetch-count")
	case all.hasSetWindow && isByHand(r):
		r.Headers = append(slices.Clip(r.Headers), frames.Header{Name: "prefetch-count", Value: cmp.Or(all.usersPrefetch, "0")})
	}
	return r
}
