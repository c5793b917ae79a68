package link

import (
	"context"
	"slices"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/intercept"
)

// This file tells Hub.OnPublish of the shell's own messages.

type reportedMessaging struct {
	intercept.Messaging
	confirmed func(*broker.Message)
}

func (r reportedMessaging) Publish(ctx context.Context, m *broker.Message, confirm func(broker.Outcome)) {
	r.Messaging.Publish(ctx, m, func(o broker.Outcome) {
		if o.Err == nil {
			r.confirmed(m)
		}
		if confirm != nil {
			confirm(o)
		}
	})
}

func (c *Conn) reportingPublishes(inner intercept.Messaging) intercept.Messaging {
	report, t, vhost := c.hub.OnPublish, c.Target, c.Vhost()
	if report == nil {
		return inner
	}
	return reportedMessaging{inner, func(m *broker.Message) { report(t, vhost, m) }}
}

// maxUnreported limits the different SENDs of one run that wait for their receipts.
const maxUnreported = 10_000

// keepForReport keeps a SEND to a STOMP broker until its run has been confirmed.
func (c *Conn) keepForReport(r adapter.Request) {
	if c.hub.OnPublish == nil || c.stomp == nil {
		return
	}
	run := c.hub.sending
	kept := len(run.unreported)
	_, inTransaction := r.Headers.Lookup("transaction")
	if inTransaction || kept == maxUnreported || kept > 0 && slices.Equal(run.unreported[kept-1].Headers, r.Headers) {
		return
	}
	r.Headers, r.Body = slices.Clone(r.Headers), nil
	run.unreported = append(run.unreported, r)
}

func (c *Conn) reportSends(run *sendRun) {
	for _, r := range run.unreported {
		if m, err := adapter.MessageOf(r); err == nil { // Another broker's destination names no exchange.
			c.hub.OnPublish(c.Target, c.Vhost(), m)
		}
	}
}
