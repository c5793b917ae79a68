package link

import (
	"context"
	"maps"
	"slices"

	"stompsh/frames"
	"stompsh/gateway"
	"stompsh/shell/internal/event"
)

// transaction is what the shell must report when a transaction ends.
type transaction struct {
	frames    int
	verdicts  []verdict
	mandatory bool
}

// hold reports that count frames like r wait in a transaction, and returns it; or nil if r is in none.
func (c *Conn) hold(r gateway.Request, count int) *transaction {
	name, inside := r.Headers.Lookup("transaction")
	t := c.transactions[name]
	if !inside || t == nil {
		return nil
	}
	t.frames += count
	c.hub.out.Emit(event.Transaction{Connection: c.Name, Name: name, Action: "held", Frames: count})
	return t
}

func (c *Conn) transact(ctx context.Context, r gateway.Request) error {
	name, session := r.Headers.Get("transaction"), c.session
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
	for _, v := range t.verdicts {
		delete(c.promised, v.N)
		v.Sub.spokenFor = 0
	}
	if report.Frames, report.Action = t.frames, "committed"; r.Command == frames.Abort {
		report.Action = "aborted"
	}
	if err == nil {
		c.hub.out.Emit(report)
	}
	if r.Command == frames.Abort {
		return err
	}
	for _, v := range t.verdicts {
		if err == nil {
			c.apply(v)
		}
	}
	if t.frames > len(t.verdicts) {
		stray, confirmErr := c.confirm(ctx, session, Sending{Mandatory: t.mandatory}, err)
		if err = confirmErr; stray != nil && err == nil {
			c.hub.note("a message to exchange '%s' with key '%s' reached no queue", stray.Exchange, stray.RoutingKey)
		}
	}
	return err
}

// noteOpenTransactions is for a connection that is ending.
func (c *Conn) noteOpenTransactions() {
	for _, name := range slices.Sorted(maps.Keys(c.transactions)) {
		c.hub.note("transaction %s ended without COMMIT; its %d frame(s) were dropped", name, c.transactions[name].frames)
	}
	clear(c.transactions)
}
