package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/output/event"
)

// settle sends one ACK or NACK, which may be of a message that the shell does not know.
func (all *Subs) settle(ctx context.Context, r adapter.Request) error {
	c := all.conn
	u, known := all.byAckID[cmp.Or(r.Headers.Get("id"), r.Headers.Get("message-id"))]
	if known {
		return SettleAll(ctx, []Unsettled{u}, func(Unsettled) adapter.Request { return r })
	}
	if err := c.Guard().Settle(ctx, guard.Settling{Request: r, Dialect: c.Dialect(), Source: guard.Source{Copies: true}}); err != nil {
		return err
	}
	return c.handle(ctx, r)
}

// SettleAll gives one verdict on some messages, which must be in their order of arrival. frameFor returns the ACK or NACK of one.
// The guard decides on them all before any is settled. A failure leaves those before it settled, and reported.
func SettleAll(ctx context.Context, messages []Unsettled, frameFor func(Unsettled) adapter.Request) error {
	batches := batchesOf(messages)
	if err := checkSettling(ctx, batches, frameFor); err != nil {
		return err
	}
	var report settleReport
	defer report.flush()
	for _, u := range messages {
		r := frameFor(u)
		if u.Sub.isCumulative(r.Command) && u.N != batches[u.Sub].last().N {
			continue // The last one's frame covers it.
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if u.Sub.unsettled[u.N] == "" {
			return fmt.Errorf("#%d went back to its queue meanwhile, since subscription %s has ended", u.N, u.Sub.ID)
		}
		if err := u.settle(ctx, r, &report); err != nil {
			return err
		}
	}
	return nil
}

// batch is the messages of one subscription that a step settles, in their order.
type batch []Unsettled

func (b batch) last() Unsettled { return b[len(b)-1] }

func batchesOf(messages []Unsettled) map[*Sub]batch {
	batches := map[*Sub]batch{}
	for _, u := range messages {
		batches[u.Sub] = append(batches[u.Sub], u)
	}
	return batches
}

func oldestFirst(batches map[*Sub]batch) []batch {
	return slices.SortedFunc(maps.Values(batches), func(a, b batch) int { return byNumber(a[0], b[0]) })
}

// checkSettling has the guard decide on each subscription's messages. A dry run shows the effect on each.
func checkSettling(ctx context.Context, batches map[*Sub]batch, frameFor func(Unsettled) adapter.Request) (err error) {
	named := map[int]bool{}
	for _, b := range batches {
		for _, u := range b {
			named[u.N] = true
		}
	}
	for _, b := range oldestFirst(batches) {
		s := b.last().Sub
		r := frameFor(b.last())
		if r.Command == frames.Nack {
			s.rescuer.checkSpares(ctx)
		}
		settling := guard.Settling{Request: r, Dialect: s.Conn.Dialect(), Source: s.source, Count: len(b)}
		settling.Others = b.last().othersCovered(named)
		if s.isCumulative(settling.Command) {
			b = b[len(b)-1:]
		}
		for _, u := range b {
			settling.Last += u.onLastDelivery(settling.Command)
		}
		err = s.Conn.Guard().Settle(ctx, settling)
		if err != nil && !errors.Is(err, guard.ErrDryRun) {
			return err
		}
	}
	return err
}

// settle sends a frame that the guard has passed, and enters it in the books.
func (u Unsettled) settle(ctx context.Context, r adapter.Request, report *settleReport) error {
	c := u.Sub.Conn
	if err := c.handle(ctx, r); err != nil {
		return err
	}
	v := settlement{Unsettled: u, verb: r.Command, name: "acknowledged"}
	if r.Command == frames.Nack {
		var remark string
		v.name, remark = c.Dialect().NackOutcome(r.Headers)
		if remark != "" && remark != report.remark {
			report.remark = remark
			c.hub.note("%s", remark)
		}
	}
	t := c.transactions.hold(r, 1)
	if t == nil {
		v.apply(report)
		return nil
	}
	v.promised = u.Covers(v.verb)
	for _, each := range v.promised {
		c.transactions.settling[each.N] = true
	}
	t.settlements = append(t.settlements, v)
	return nil
}

// onLastDelivery counts the messages that a verdict on u covers, and that have no delivery left.
func (u Unsettled) onLastDelivery(verb frames.Command) (count int) {
	if !u.Sub.rescuer.spares.any() {
		return 0
	}
	for _, n := range u.Sub.covered(verb, u.N) {
		if p := u.Sub.rescuer.spares.held[u.Sub.unsettled[n]]; p != nil && p.wear == guard.Last {
			count++
		}
	}
	return count
}

// othersCovered counts the messages of other subscriptions that a verdict on u would settle, though nothing has dealt with them.
// It leaves out those that the step names.
func (u Unsettled) othersCovered(named map[int]bool) (count int) {
	c := u.Sub.Conn
	if !u.Sub.coversOthers() {
		return 0
	}
	for _, d := range c.Subs.departures() {
		if d.sub.serial == u.Sub.serial || d.sub.source.Copies || d.sub.source.Made {
			continue
		}
		held := d.sub.unsettled
		if d.sub.custody != nil {
			held = d.waiting
		}
		for n := range held {
			late, isLate := d.sub.aside.shownLate[n]
			if cameEarlier := n < u.N || isLate && late.after < u.N; cameEarlier && !named[n] {
				count++
			}
		}
		for _, unshown := range d.sub.aside.places() {
			if unshown.after < u.N {
				count++
			}
		}
	}
	return count
}

// coversOthers reports whether its verdicts also settle the earlier messages of the connection's other subscriptions.
// RabbitMQ's plugin has one channel for all subscriptions, and under ack:client settles everything earlier on it.
func (s *Sub) coversOthers() bool {
	return s.Ack == adapter.AckClient && s.Conn.Dialect().Name == dialect.RabbitMQ.Name
}

// settlement is an ACK or NACK of a message, named as event.Settled names it.
type settlement struct {
	Unsettled
	verb frames.Command
	name string
	// promised are the messages that it covers, if it waits in a transaction.
	promised []Unsettled
}

func (v settlement) apply(report *settleReport) {
	for _, b := range oldestFirst(batchesOf(v.Covers(v.verb))) {
		s := b.last().Sub
		settled := s.release(b, v.name)
		s.trackSettled(v.name, settled.Count)
		report.add(s.Conn.hub.out, settled)
		s.endIfDone()
	}
}

// settleReport reports a run of messages that were settled one by one, such as #3 to #7, as one event.
type settleReport struct {
	out event.Output
	run event.Settled
	// remark is the last that has been made about a NACK.
	remark string
}

func (r *settleReport) add(out event.Output, next event.Settled) {
	isRun := r.run.Count == 1 || r.run.OneByOne
	if isRun && next.Count == 1 && next.First == r.run.Last+1 && next.Connection == r.run.Connection && next.Verdict == r.run.Verdict {
		r.run.Last = next.Last
		r.run.Count++
		r.run.OneByOne = true
		return
	}
	r.flush()
	r.out = out
	r.run = next
}

func (r *settleReport) flush() {
	if r.run.Count > 0 {
		r.out.Emit(r.run)
	}
	r.run = event.Settled{}
}

// trackSettled tells a test's clean-up of messages that have left the subscription's queue. verdict is named as event.Settled names it.
func (s *Sub) trackSettled(verdict string, count int) {
	tracker := s.Conn.tracker()
	switch {
	case tracker == nil:
	case verdict == "acknowledged":
		tracker.Settled(s.source.Queue, broker.Ack, count)
	case verdict == "rejected":
		tracker.Settled(s.source.Queue, broker.Reject, count)
	}
}
