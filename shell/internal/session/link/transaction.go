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
	mandatory   bool
}

// holdInTransaction reports that count frames like r wait in a transaction, and returns that transaction.
// It returns nil if r is in none.
func (c *Conn) holdInTransaction(r adapter.Request, count int) *transaction {
	name, inside := r.Headers.Lookup("transaction")
	t := c.transactions[name]
	if !inside || t == nil {
		return nil
	}
	t.frames += count
	c.hub.out.Emit(event.Transaction{Connection: c.Name, Name: name, Action: "held", Frames: count})
	return t
}

// transact sends a BEGIN, COMMIT or ABORT, and reports what it did.
func (c *Conn) transact(ctx context.Context, r adapter.Request) error {
	name := r.Headers.Get("transaction")
	session := c.session
	err := c.handle(ctx, r)
	report := event.Transaction{Connection: c.Name, Name: name, Action: "begun"}
	t := c.transactions[name]
	if r.Command == frames.Begin || t == nil {
		if err == nil {
			c.transactions[name] = &transaction{}
			c.hub.out.Emit(report)
		}
		return err
	}
	delete(c.transactions, name)
	for _, v := range t.settlements {
		delete(c.inTransaction, v.N)
		v.Sub.settledUpTo = 0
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
			c.apply(v)
		}
	}
	hasSends := t.frames > len(t.settlements)
	if !hasSends {
		return err
	}
	unrouted, err := c.confirm(ctx, session, Sending{Mandatory: t.mandatory}, err)
	if unrouted != nil && err == nil {
		c.hub.note("a message to exchange '%s' with key '%s' reached no queue", unrouted.Exchange, unrouted.RoutingKey)
	}
	return err
}

// noteOpenTransactions is for a connection that is ending.
func (c *Conn) noteOpenTransactions() {
	for _, name := range slices.Sorted(maps.Keys(c.transactions)) {
		c.hub.note("transaction %s ended without COMMIT; its %d frame(s) were dropped",
			name, c.transactions[name].frames)
	}
	clear(c.transactions)
}
