package clients

import (
	"cmp"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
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

func (r *amqp10Rules) checkAddress43(l *link) {
	if !r.isRabbitMQ || !wiretap.IsV1Address(l.Address) {
		return
	}
	exchange, key, _ := wiretap.RouteOf(l.Address)
	fix := "write " + amqp10.ExchangeAddress(exchange, key)
	switch {
	case exchange != "" && !l.Publishes:
		fix = "declare and bind a queue, and receive from /queues/NAME"
	case key == "":
		fix += ", with the key or the queue in the address and not in the subject"
	case exchange == "" && !strings.HasPrefix(l.Address, "/amq/queue/"):
		fix = "declare the queue first, and " + fix
	}
	r.find(finding.RefusedBy43, l.Address, "RabbitMQ 4.3 refuses the address %s, which is in the old form (v1); %s", l.Address, fix)
}

func (r *amqp10Rules) checkFilters43(filters amqp10.Map) {
	for _, filter := range filters {
		name, _ := amqp10.Name(filter.Key)
		if _, isDescribed := filter.Value.(amqp10.Described); !isDescribed && r.isRabbitMQ && strings.HasPrefix(name, "rabbitmq:stream-") {
			r.find(finding.RefusedBy43, name, "RabbitMQ 4.3 refuses the filter %s, which has no descriptor; describe it by that same name", name)
		}
	}
}
