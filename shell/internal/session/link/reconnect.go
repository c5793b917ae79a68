package link

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
)

// The wait between attempts to reconnect doubles from firstRetry to lastRetry.
const (
	firstRetry = 250 * time.Millisecond
	lastRetry  = 30 * time.Second
)

// outage is a lost connection whose subscriptions are to be made again.
type outage struct {
	conn  *Conn
	since time.Time
	subs  []*Sub
	// unsettled counts the messages that each of subs held.
	unsettled []int
	// counts are what is left of each one's count, or 0 if it has none.
	counts []int
	retry  *time.Timer
}

// beginOutage drops a session that the broker has ended, and remembers its subscriptions.
func (c *Conn) beginOutage() {
	o := &outage{conn: c, since: time.Now()}
	for _, s := range c.Subs.List() {
		left := s.countAfterLoss()
		if s.Active && s.request.Command != "" && (s.Intake.Count == 0 || left > 0) {
			o.counts = append(o.counts, left)
			o.subs = append(o.subs, s)
			o.unsettled = append(o.unsettled, s.unacknowledged())
		}
	}
	c.transactions.noteOpen()
	c.drop("its connection was lost")
	c.outage = o
}

// countAfterLoss returns what is left of the subscription's count once its connection is lost.
// A message that was shown and now returns to its queue has not been taken, so it counts only when it comes again.
func (s *Sub) countAfterLoss() int {
	if s.Intake.Count == 0 {
		return 0
	}
	left := s.Intake.Count - s.shown
	switch {
	case !s.shared || s.losesItsQueue():
		return left
	case s.custody != nil:
		return left + len(s.custody.waiting) + len(s.custody.due)
	}
	return left + len(s.unsettled)
}

// losesItsQueue reports whether the subscription's queue goes with its connection.
func (s *Sub) losesItsQueue() bool {
	temporary := s.Private() || s.Queue.AutoDelete || s.Queue.Name == ""
	return temporary && !strings.HasPrefix(s.Destination, "/queue/")
}

// endOutage stops reconnecting. It returns the outage, or nil if there was none.
func (c *Conn) endOutage() *outage {
	o := c.outage
	c.outage = nil
	if o != nil && o.retry != nil {
		o.retry.Stop()
	}
	return o
}

// lost ends a script. At the prompt it starts reconnecting.
func (c *Conn) lost(cause error) {
	c.beginOutage()
	// The cause is flattened, so that a lost connection can never pass for a refusal.
	reason := strings.TrimPrefix(cause.Error(), broker.ErrClosed.Error()+": ")
	err := fmt.Errorf("connection %s to %s was lost: %s", c.Name, c.Target.Label, reason)
	if !c.hub.options.Interactive {
		c.hub.fail(err)
		return
	}
	c.hub.out.Emit(event.Error{Text: err.Error(), Details: []string{"reconnecting; disconnect stops that"}})
	c.outage.retryAfter(firstRetry)
}

func (o *outage) retryAfter(wait time.Duration) {
	c := o.conn
	o.retry = time.AfterFunc(wait, func() {
		c.hub.mailbox.Post(func(ctx context.Context) {
			if c.outage != o {
				return
			}
			var err error
			c.hub.actByItself(func() { err = c.Open(ctx) })
			if err != nil && c.outage == o {
				next := min(2*wait, lastRetry)
				c.hub.note("connection %s is still down (%v); trying again in %v", c.Name, err, next)
				o.retryAfter(next)
			}
		})
	})
}

// restore subscribes again, and says what could have been missed.
func (o *outage) restore(ctx context.Context) {
	c := o.conn
	ctx = guard.Cleared(ctx) // The guard has passed each of them before.
	gap := time.Since(o.since).Round(time.Millisecond)
	for i, s := range o.subs {
		lostQueue := s.losesItsQueue()
		before := *s // Subscribing again resets these fields.
		before.Intake.Count = o.counts[i]
		_, err := c.Subs.Subscribe(ctx, s.request, before.Intake)
		if err == nil && before.Muted {
			s.mute()
			s.unprinted = before.unprinted
		}
		if err == nil {
			err = s.BindAlso(ctx, before.moreBindings)
		}
		if err != nil {
			c.hub.note("subscription %s could not be restored: %v", s.ID, err)
			continue
		}
		s.Tap = before.Tap
		switch {
		case lostQueue:
			c.hub.note("%s has missed whatever was sent while the connection was down "+
				"(%v since that was noticed), and whatever its old queue held", s.ID, gap)
		case o.unsettled[i] > 0:
			c.hub.note("%d unsettled message(s) of %s went back to the queue, and will come again", o.unsettled[i], s.ID)
		}
	}
}

// Recover reconnects, and restores the subscriptions, if the broker has closed the connection over a refusal.
func (c *Conn) Recover(ctx context.Context, refusal error) error {
	closedByAMQP := c.Target.Can(target.Live) && broker.CodeOf(refusal).ClosesConnection()
	mayHaveClosed := closedByAMQP || !c.Target.Can(target.AMQP) // A STOMP broker may close after any ERROR.
	if !c.IsOpen() || !mayHaveClosed {
		return nil
	}
	if err := c.Ping(ctx); !errors.Is(err, broker.ErrClosed) {
		return err
	}
	c.hub.fail(c.session.Pump(ctx))
	c.beginOutage()
	c.hub.note("the broker closed connection %s over this refusal", c.Name)
	return c.Open(ctx)
}
