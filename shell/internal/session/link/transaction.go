package link

import (
	"context"
	"maps"
	"slices"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/shell/internal/output/event"
)

// transaction is what the shell must report when a transaction ends.
type transaction struct {
	frames      int
	settlements []settlement
	// answered are the messages whose answers it holds.
	answered  []event.Message
	mandatory bool
	// implicit is true if commands join it without naming it.
	implicit bool
}

// transactions are the open ones of a session.
type transactions struct {
	conn   *Conn
	byName map[string]*transaction
	// settling holds the numbers of the messages whose ACK or NACK waits in one.
	settling map[int]bool
}

// hold reports that count frames like r wait in a transaction, and returns that transaction.
// It returns nil if r is in none.
func (ts *transactions) hold(r adapter.Request, count int) *transaction {
	c := ts.conn
	name, inside := r.Headers.Lookup("transaction")
	t := ts.byName[name]
	if !inside || t == nil {
		return nil
	}
	t.frames += count
	c.hub.out.Emit(event.Transaction{Connection: c.Name, Name: name, Action: "held", Frames: count})
	return t
}

// do sends a BEGIN, COMMIT or ABORT, and reports what it did.
func (ts *transactions) do(ctx context.Context, r adapter.Request) error {
	c := ts.conn
	name := r.Headers.Get("transaction")
	session := c.session
	err := c.handle(ctx, r)
	report := event.Transaction{Connection: c.Name, Name: name, Action: "begun"}
	t := ts.byName[name]
	if r.Command == frames.Begin || t == nil {
		if err == nil {
			ts.byName[name] = &transaction{}
			c.hub.out.Emit(report)
		}
		return err
	}
	delete(ts.byName, name)
	for _, v := range t.settlements {
		for _, u := range v.promised {
			delete(ts.settling, u.N)
			u.Sub.settledUpTo = 0
		}
	}
	report.Frames = t.frames
	if r.Command == frames.Abort {
		report.Action = "aborted"
		if err == nil {
			c.hub.out.Emit(report)
		}
		return err
	}
	if err == nil {
		report.Action = "committed"
		c.hub.out.Emit(report)
		for _, v := range t.settlements {
			var settled settleReport
			v.apply(&settled)
			settled.flush()
		}
	}
	hasSends := t.frames > len(t.settlements)
	if !hasSends {
		return err
	}
	unrouted, err := c.confirm(ctx, &sendRun{session: session}, Sending{Mandatory: t.mandatory}, err)
	if err != nil {
		return err
	}
	if unrouted != nil {
		c.hub.note("a message to exchange '%s' with key '%s' reached no queue", unrouted.Exchange, unrouted.RoutingKey)
	}
	for _, m := range t.answered {
		c.hub.custodian.Accept(m)
	}
	return nil
}

// noteOpen is for a connection that is ending.
func (ts *transactions) noteOpen() {
	c := ts.conn
	for _, name := range slices.Sorted(maps.Keys(ts.byName)) {
		c.hub.note("transaction %s ended without COMMIT; its %d frame(s) were dropped",
			name, ts.byName[name].frames)
	}
	clear(ts.byName)
}

// Transactions returns the names of the open transactions in alphabetical order, and the one that commands join, if any.
func (c *Conn) Transactions() (open []string, implicit string) {
	for name, t := range c.transactions.byName {
		if t.implicit {
			implicit = name
		}
	}
	return slices.Sorted(maps.Keys(c.transactions.byName)), implicit
}

// MakeImplicit has commands join an open transaction without naming it, until it ends.
func (c *Conn) MakeImplicit(name string) {
	if t := c.transactions.byName[name]; t != nil {
		t.implicit = true
	}
}
