package engine

import "stompsh/gateway/broker"

// This file holds what the management link of AMQP 1.0 needs and broker.Conn lacks.

// PermitConfigure returns the refusal for a user who may not declare or delete a name, or nil.
func (c *Conn) PermitConfigure(kind broker.Kind, name string) error {
	return c.do(func() error { return c.permit(need{configure, kind, name}) })
}

// DescribeQueue takes no right, and describes another connection's exclusive queue too, as in RabbitMQ.
// Like a passive declare, it counts as a use of the queue.
func (c *Conn) DescribeQueue(name string) (broker.QueueInfo, error) {
	return doWithResult(c, func() (broker.QueueInfo, error) {
		if c.vhost.replyConsumers[name] != nil {
			return broker.QueueInfo{
				Queue:     broker.Queue{Name: name, Exclusive: true, AutoDelete: true},
				Type:      "rabbit_volatile_queue",
				Ready:     broker.Counted(0),
				Consumers: broker.Counted(1),
			}, nil
		}
		q, err := c.vhost.queue(name)
		if err != nil {
			return broker.QueueInfo{}, err
		}
		q.resetIdleTimer()
		return q.described(), nil
	})
}

func (q *queue) described() broker.QueueInfo {
	info := q.info()
	info.Durable = q.Durable || q.seemsDurable
	return info
}

// PutQueue declares a queue, and describes it.
func (c *Conn) PutQueue(spec broker.Queue) (info broker.QueueInfo, created bool, err error) {
	err = c.do(func() error {
		status, err := c.declareQueue(spec)
		if err != nil {
			return err
		}
		q := c.vhost.queues[status.Name]
		created = status.Created
		if created {
			q.seemsDurable = spec.Exclusive && spec.Durable
		}
		info = q.described()
		return c.vhost.checkEquivalent(broker.KindQueue, q.Name, []difference{flagDifference("durable", spec.Durable, info.Durable)})
	})
	return info, created, err
}

// BindingsLike returns the bindings that differ from one in their arguments at most. It takes no right, as in RabbitMQ.
func (c *Conn) BindingsLike(like broker.Binding) ([]broker.Binding, error) {
	return doWithResult(c, func() (found []broker.Binding, _ error) {
		var incoming bindingSet
		if q := c.vhost.queues[like.Destination]; q != nil && like.To == broker.KindQueue {
			incoming = q.incoming
		}
		if x := c.vhost.exchanges[like.Destination]; x != nil && like.To == broker.KindExchange {
			incoming = x.incoming
		}
		for _, b := range sortedValues(incoming) {
			if b.Source == like.Source && b.Key == like.Key {
				found = append(found, b.Binding)
			}
		}
		return found, nil
	})
}

// PermitBinding returns the refusal for a user who may not make or remove a binding, or nil.
func (c *Conn) PermitBinding(b broker.Binding) error {
	return c.do(func() error { return c.permitBinding(b) })
}

// Vhost returns the name of the connection's vhost.
func (c *Conn) Vhost() string { return c.vhost.name }
