package inspect

import (
	"context"
	"slices"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/target"
)

// apiInspector is the management API, with what it reports late (consumers, and the depth of
// replicated queues) asked over AMQP or taken from this shell's own knowledge.
type apiInspector struct {
	*gateway.API
	vhost Vhost
}

func (a apiInspector) Queue(ctx context.Context, name string) (broker.QueueInfo, error) {
	access, err := a.Access(ctx)
	if err != nil {
		return broker.QueueInfo{}, err
	}
	info, err := a.API.Queue(ctx, name)
	if err != nil {
		return info, err
	}
	markLagging(&info)
	info = a.withSettings(ctx, info, access.Release)
	if err := a.refresh(ctx, &info); err != nil {
		return info, err
	}
	if !info.Consumers.Known && listsAllConsumers(access) {
		counts, err := a.consumerCounts(ctx)
		if err != nil {
			return info, err
		}
		info.Consumers = broker.Count{N: counts[name], Known: true, Lagging: true}
	}
	limitsBytes := info.Limits != nil && info.Limits.MaxBytes != broker.NoLimit
	if !access.Statistics || info.Ready.Known && info.Consumers.Known && !limitsBytes {
		return info, nil
	}
	statistics, err := a.Statistics(ctx, name)
	fillFrom(statistics, &info)
	return info, err
}

func listsAllConsumers(access gateway.Access) bool { return access.Statistics && access.SeesOthers }

// withSettings adds what the queue's arguments and the vhost's policies put in force.
func (a apiInspector) withSettings(ctx context.Context, info broker.QueueInfo, release broker.Release) broker.QueueInfo {
	policies, err := a.Policies(ctx)
	alone := []broker.QueueInfo{info}
	_, unread := gateway.ApplyPoliciesAs(release, policies, alone, nil)
	if err != nil || len(unread) > 0 {
		alone[0].Limits = nil // A policy that could not be read may set any of them. The counts still stand.
	}
	return alone[0]
}

// fillFrom takes from statistics the counts that are not known any better.
func fillFrom(statistics gateway.QueueStatistics, info *broker.QueueInfo) {
	lagging := func(c broker.Count) broker.Count { return broker.Count{N: c.N, Known: c.Known, Lagging: true} }
	if !info.Ready.Known {
		info.Ready = lagging(statistics.Ready)
	}
	if !info.Consumers.Known {
		info.Consumers = lagging(statistics.Consumers)
	}
	// A size that was measured at another depth is out of date.
	if !info.ReadyBytes.Known && statistics.Ready.N == info.Ready.N {
		info.ReadyBytes = lagging(statistics.ReadyBytes)
	}
}

// markLagging marks the counts that even the API's fresh form takes from statistics.
func markLagging(info *broker.QueueInfo) {
	replicated := info.Type != broker.Classic
	info.Ready.Lagging = replicated
	info.Unacked.Lagging = replicated
}

// refresh makes a passive declare, unless there is no AMQP, or it would keep the queue from expiring.
func (a apiInspector) refresh(ctx context.Context, info *broker.QueueInfo) error {
	info.Owner = a.vhost.Ledger.OwnerOf(info.Name)
	expires := slices.ContainsFunc(info.Settings, func(s broker.Setting) bool { return s.Name == "expires" })
	if !a.vhost.Target.Can(target.AMQP) || expires {
		return nil
	}
	status, err := a.vhost.Connection.CheckQueue(ctx, info.Name)
	if broker.CodeOf(err) != 0 {
		return nil
	}
	if err != nil {
		return err
	}
	info.Consumers = broker.Counted(status.Consumers)
	if info.Type != broker.Classic {
		// Even a passive declare gives a stream's depth as of its last tick.
		info.Ready = broker.Count{N: status.Ready, Known: true, Lagging: info.Type == broker.Stream}
	}
	return nil
}

func (a apiInspector) Queues(ctx context.Context) ([]broker.QueueInfo, error) {
	access, err := a.Access(ctx)
	if err != nil {
		return nil, err
	}
	all, err := a.API.Queues(ctx)
	if err != nil {
		return nil, err
	}
	var counts map[string]int
	if listsAllConsumers(access) {
		counts, err = a.consumerCounts(ctx)
		if err != nil {
			return nil, err
		}
	}
	var statistics map[string]gateway.QueueStatistics
	lacksDepth := slices.ContainsFunc(all, func(q broker.QueueInfo) bool { return !q.Ready.Known })
	if access.Statistics && (lacksDepth || counts == nil) {
		statistics, err = a.AllStatistics(ctx)
		if err != nil {
			return nil, err
		}
	}
	for i := range all {
		q := &all[i]
		markLagging(q)
		q.Consumers = broker.Count{N: counts[q.Name], Known: counts != nil}
		fillFrom(statistics[q.Name], q)
		q.Consumers.Lagging = true
	}
	return all, nil
}

func (a apiInspector) consumerCounts(ctx context.Context) (map[string]int, error) {
	consumers, err := a.withOwn(a.API.Consumers(ctx))
	counts := map[string]int{}
	for _, c := range consumers {
		counts[c.Queue]++
	}
	return counts, err
}

func (a apiInspector) Consumers(ctx context.Context) ([]broker.ConsumerInfo, error) {
	access, err := a.Access(ctx)
	if err != nil {
		return nil, err
	}
	if !access.Statistics {
		return a.vhost.Connection.OwnConsumers(), nil
	}
	return a.withOwn(a.NamedConsumers(ctx))
}

// withOwn adds this shell's consumers to the API's list, or brings them up to date in it.
func (a apiInspector) withOwn(listed []broker.ConsumerInfo, err error) ([]broker.ConsumerInfo, error) {
	for _, own := range a.vhost.Connection.OwnConsumers() {
		at := slices.IndexFunc(listed, func(c broker.ConsumerInfo) bool {
			return c.Queue == own.Queue && c.Tag == own.Tag && (!c.Unacked.Known || c.Unacked.Lagging)
		})
		if at < 0 {
			listed = append(listed, own)
		} else {
			listed[at].Connection, listed[at].Unacked = own.Connection, own.Unacked
		}
	}
	return listed, err
}
