package clients

import (
	"cmp"

	"stompsh/gateway/broker"
	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/output/finding"
)

// checkMethod43 reports the AMQP methods that RabbitMQ 4.3 will not honour.
func (c *client) checkMethod43(f *wiretap.Frame) {
	switch {
	case f.Name == "basic.qos" && f.Flag("global"):
		c.find(finding.RefusedBy43, f.Name, "it sets a global prefetch, which RabbitMQ 4.3 applies to each consumer instead; "+
			"leave out global, and choose the number for one consumer")
	case f.Name == "queue.declare" && !f.Flag("passive"):
		c.checkQueue43(broker.Queue{
			Name: f.Text("queue"), Durable: f.Flag("durable"), Exclusive: f.Flag("exclusive"), Arguments: f.Table("arguments"),
		}, cmp.Or(f.Text("queue"), "a queue that the broker names"))
	}
}

func (c *client) checkQueue43(q broker.Queue, label string) {
	if c.watch.Student != nil {
		return // The tutorials declare such queues, so a teacher would be told this of every student.
	}
	c.report43("declaration of "+label, broker.QueueInfo{Queue: q}.Objections43())
}

// checkBinding43 takes an exchange for a topic exchange unless its type is known, since only there is # a wildcard.
func (c *client) checkBinding43(b broker.Binding) {
	kind := cmp.Or(c.made.ExchangeType(b.Source), standardExchanges[b.Source], broker.Topic)
	c.report43("binding to "+b.Source, b.Objections43(kind))
}

var standardExchanges = map[string]broker.ExchangeType{
	"amq.direct": broker.Direct, "amq.fanout": broker.Fanout, "amq.headers": broker.Headers, "amq.match": broker.Headers,
}

func (c *client) report43(what string, objections []broker.Objection) {
	for _, o := range objections {
		c.find(finding.RefusedBy43, what+o.Reason, "RabbitMQ 4.3 refuses its %s with %d (%s); %s", what, o.Code, o.Reason, o.Fix)
	}
}
