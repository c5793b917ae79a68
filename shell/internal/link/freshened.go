package link

import (
	"context"
	"slices"

	"stompsh/gateway"
	"stompsh/gateway/broker"
)

// freshened is the management API, with what it reports late (consumers, and the depth of
// replicated queues) asked over AMQP or taken from this shell's own knowledge.
type freshened struct {
	broker.Inspector
	conn *Conn
}

func (f freshened) Queue(ctx context.Context, name string) (broker.QueueInfo, error) {
	info, err := f.Inspector.Queue(ctx, name)
	if err != nil {
		return info, err
	}
	markLagging(&info)
	policies, _ := f.Policies(ctx) // a user may not be allowed to see them, and the counts still stand
	if err := f.refresh(ctx, &info, policies); err != nil || info.Consumers.Known {
		return info, err
	}
	counts, err := f.consumerCounts(ctx)
	info.Consumers = broker.Count{N: counts[name], Known: true, Lagging: true}
	return info, err
}

// markLagging marks the counts that even the API's fresh form takes from statistics.
func markLagging(info *broker.QueueInfo) {
	info.Ready.Lagging, info.Unacked.Lagging = info.Type != broker.Classic, info.Type != broker.Classic
}

// refresh makes a passive declare, unless there is no AMQP, or it would keep the queue from expiring.
func (f freshened) refresh(ctx context.Context, info *broker.QueueInfo, policies []broker.Policy) error {
	if known := f.conn.ledger().queues[info.Name]; known != nil && known.owner != nil {
		info.Owner = known.owner.Name
	}
	alone := []broker.QueueInfo{*info}
	gateway.ApplyPolicies(policies, alone, nil)
	*info = alone[0]
	if f.conn.Target.Protocol == STOMP || slices.ContainsFunc(info.Settings, func(s broker.Setting) bool { return s.Name == "expires" }) {
		return nil
	}
	status, err := f.conn.check(ctx, info.Name)
	if err == nil {
		info.Consumers = broker.Counted(status.Consumers)
		if info.Type == broker.Quorum {
			info.Ready = broker.Counted(status.Ready)
		}
	} else if broker.CodeOf(err) == 0 {
		return err
	}
	return nil
}

func (f freshened) Queues(ctx context.Context) ([]broker.QueueInfo, error) {
	all, err := f.Inspector.Queues(ctx)
	if err != nil {
		return nil, err
	}
	counts, err := f.consumerCounts(ctx)
	for i := range all {
		all[i].Consumers = broker.Count{N: counts[all[i].Name], Known: true, Lagging: true}
		markLagging(&all[i])
	}
	return all, err
}

func (f freshened) consumerCounts(ctx context.Context) (map[string]int, error) {
	consumers, err := f.Consumers(ctx)
	counts := map[string]int{}
	for _, c := range consumers {
		counts[c.Queue]++
	}
	return counts, err
}

func (f freshened) Consumers(ctx context.Context) ([]broker.ConsumerInfo, error) {
	listed, err := f.Inspector.Consumers(ctx)
	for _, own := range f.conn.ownConsumers() {
		at := slices.IndexFunc(listed, func(c broker.ConsumerInfo) bool {
			return c.Queue == own.Queue && c.Tag == own.Tag && !c.Unacked.Known
		})
		if at < 0 {
			listed = append(listed, own)
		} else {
			listed[at].Connection, listed[at].Unacked = own.Connection, own.Unacked
		}
	}
	return listed, err
}
