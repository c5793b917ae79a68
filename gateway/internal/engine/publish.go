package engine

import (
	"stompsh/gateway/broker"
)

func (c *Conn) publish(m *broker.Message) broker.Outcome {
	x, err := c.checkPublish(m)
	if err != nil {
		return broker.Outcome{Message: m, Err: err}
	}
	queues := c.vhost.route(x, []string{m.RoutingKey}, m.Headers)
	for _, q := range queues {
		q.enqueue(m)
	}
	return broker.Outcome{Message: m, Routed: len(queues) > 0, Queues: names(queues)}
}

func (c *Conn) checkPublish(m *broker.Message) (*exchange, error) {
	if err := m.Check(); err != nil {
		return nil, err
	}
	x, err := c.vhost.exchange(m.Exchange)
	switch {
	case err != nil:
		return nil, err
	case x.Internal:
		return nil, broker.Refuse(broker.AccessRefused, "cannot publish to internal %s", c.vhost.describe(broker.KindExchange, x.Name))
	case m.UserID != "" && m.UserID != c.info.User:
		return nil, broker.Refuse(broker.PreconditionFailed, "user_id property set to '%s' but authenticated user was '%s'", m.UserID, c.info.User)
	}
	return x, nil
}

func names(queues []*queue) []string {
	if len(queues) == 1 {
		return queues[0].nameAlone[:]
	}
	all := make([]string, len(queues))
	for i, q := range queues {
		all[i] = q.Name
	}
	return all
}
