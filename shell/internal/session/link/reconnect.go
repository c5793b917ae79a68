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
	retry     *time.Timer
}

// beginOutage drops a session that the broker has ended, and remembers its subscriptions.
func (c *Conn) beginOutage() {
	o := &outage{conn: c, since: time.Now()}
	for _, s := range c.Subs.List() {
		if s.Active && s.request.Command != "" && !s.hasHadEnough() {
			o.subs = append(o.subs, s)
			o.unsettled = append(o.unsettled, s.unacknowledged())
		}
	}
	c.transactions.noteOpen()
	c.drop("its connection was lost")
	c.outage = o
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
		temporary := s.Private() || s.Queue.AutoDelete || s.Queue.Name == ""
		before := *s // Subscribing again resets these fields.
		if before.Intake.Count > 0 {
			before.Intake.Count -= before.shown
		}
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
		case temporary && !strings.HasPrefix(s.Destination, "/queue/"):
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
