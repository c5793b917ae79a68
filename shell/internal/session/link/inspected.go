package link

import (
	"context"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/target"
)

// inspected is a Conn as the packages inspect and guard need it.
type inspected struct{ *Conn }

func (c inspected) Alone() bool {
	return c.Target.Engine != nil && !c.Target.Can(target.Lasting) && !c.hub.outside.Listens()
}

func (c inspected) CleansUp() bool { return c.tracker() != nil }

func (c inspected) CheckQueue(ctx context.Context, name string) (broker.QueueStatus, error) {
	asker := c.Conn
	if owner := c.hub.Find(c.ledger().OwnerOf(name)); owner != nil {
		asker = owner
	}
	topology, err := asker.Topology(ctx)
	if err != nil {
		return broker.QueueStatus{}, err
	}
	return topology.CheckQueue(ctx, name)
}

func (c inspected) Remote(ctx context.Context) (broker.Remote, error) {
	if spare, ok := c.spare.(broker.Remote); ok {
		return spare, nil
	}
	err := c.Open(ctx)
	return c.remote, err
}

func (c inspected) OwnConsumers() []broker.ConsumerInfo {
	var own []broker.ConsumerInfo
	for _, conn := range c.neighbours() {
		for _, s := range conn.Subs.List() {
			if s.Active {
				own = append(own, s.asConsumer())
			}
		}
	}
	return own
}
