package monitor

import (
	"cmp"

	"stompsh/gateway/broker"
	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/finding"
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
	if c.watch.IsStudent != nil {
		return // The tutorials declare such queues, so a teacher would be told this of every student.
	}
	for _, objection := range q.Objections43() {
		c.find(finding.RefusedBy43, label+objection.Reason, "RabbitMQ 4.3 refuses its declaration of %s with %d (%s); %s",
			label, objection.Code, objection.Reason, objection.Fix)
	}
}
