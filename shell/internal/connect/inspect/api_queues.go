package inspect

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"stompsh/gateway/broker"
	"stompsh/gateway/transports/apiclient"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/snapshot"
)

const (
	// maxTotalled is the longest list of queues for which the broker is asked to count afresh. That takes it
	// as long again as the statistics do, so a longer list makes do with those.
	maxTotalled = 200
	// MaxRecounted is the most queues that are worth asking for one by one.
	MaxRecounted = 20
)

func (s apiSource) listQueues(ctx context.Context, parts snapshot.Part) ([]broker.QueueInfo, error) {
	access, err := s.api.Access(ctx)
	switch {
	case err != nil:
		return nil, err
	case !parts.Has(snapshot.Counts | snapshot.Rates):
		return s.api.DeclaredQueues(apiclient.Patient(ctx)) // No list is quicker during a stall.
	case !access.Statistics:
		return s.api.Queues(ctx)
	}
	return s.api.ListStatistics(ctx)
}

// completeQueues adds a list of queues to a snapshot, with their owners and the counts of their consumers.
func (s apiSource) completeQueues(ctx context.Context, to *snapshot.Vhost, listed []broker.QueueInfo, parts snapshot.Part) error {
	addQueueList(to, listed)
	for i := range to.Queues {
		to.Queues[i].Owner = s.ownerOf(to.Queues[i].Name)
	}
	if !parts.Has(snapshot.Counts) {
		return nil
	}
	return s.countConsumers(ctx, to, parts)
}

// freshen asks again where a list's statistics lack a count, or name a policy that may have changed since. to must have its policies.
func (s apiSource) freshen(ctx context.Context, to *snapshot.Vhost, listed []broker.QueueInfo) ([]broker.QueueInfo, error) {
	var doubtful []int
	for i, q := range listed {
		if q.Outage() == "" && (!q.Ready.Known() || !to.Rulebook().Predicts(q)) {
			doubtful = append(doubtful, i)
		}
	}
	if len(listed) > maxTotalled && len(doubtful) <= MaxRecounted {
		return listed, s.freshenEach(ctx, listed, doubtful)
	}
	return s.withTotals(ctx, listed)
}

// withTotals lists the queues again with their totals, and keeps what else their statistics have.
func (s apiSource) withTotals(ctx context.Context, listed []broker.QueueInfo) ([]broker.QueueInfo, error) {
	statistics := make(map[string]broker.QueueInfo, len(listed))
	for _, q := range listed {
		statistics[q.Name] = q
	}
	fresh, err := s.api.Queues(ctx)
	for i := range fresh {
		if older, has := statistics[fresh[i].Name]; has {
			fresh[i].AddStatistics(older)
			fresh[i].Owner = older.Owner
		}
	}
	return fresh, err
}

func (s apiSource) freshenEach(ctx context.Context, listed []broker.QueueInfo, doubtful []int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxRequests)
	for _, i := range doubtful {
		group.Go(func() error {
			fresh, err := s.api.Queue(ctx, listed[i].Name)
			if broker.IsMissing(err) {
				listed[i].ForgetFigures("it has just been deleted")
				return nil
			}
			fresh.AddStatistics(listed[i])
			listed[i] = fresh
			return err
		})
	}
	return group.Wait()
}

// countConsumers counts in the list of consumers for the queues that have no statistics yet, if that list is whole.
// It also counts this shell's own, which the statistics may be too old to have.
func (s apiSource) countConsumers(ctx context.Context, to *snapshot.Vhost, parts snapshot.Part) error {
	access, err := s.api.Access(ctx)
	if err != nil {
		return err
	}
	uncounted := func(q broker.QueueInfo) bool { return !q.Consumers.Known() && q.Outage() == "" }
	isWhole := access.Statistics && access.SeesOthers && to.Hides(snapshot.Consumers) == "" && slices.ContainsFunc(to.Queues, uncounted)
	consumers := to.Consumers
	if !parts.Has(snapshot.Consumers) {
		consumers = nil
		if isWhole {
			consumers, err = s.api.Consumers(ctx)
			isWhole = err == nil
			if err != nil && !isStall(err) {
				return err
			}
		}
		consumers = s.withOwn(consumers)
	}
	counts := map[string]int{}
	for _, c := range consumers {
		counts[c.Queue]++
	}
	for i, q := range to.Queues {
		tooFew := q.Consumers.Lagging() && !q.Consumers.Exceeds(counts[q.Name]-1)
		if tooFew || uncounted(q) && isWhole {
			to.Queues[i].Consumers = broker.Counted(counts[q.Name]).Lagged()
		}
	}
	return nil
}

func (s apiSource) ownerOf(queue string) string {
	if s.vhost.Ledger == nil {
		return ""
	}
	return s.vhost.Ledger.OwnerOf(queue)
}

func (s apiSource) addQueues(ctx context.Context, to *snapshot.Vhost, names []string, parts snapshot.Part) error {
	ctx = apiclient.Impatient(ctx)
	found := make([]*broker.QueueInfo, len(names))
	group, asking := errgroup.WithContext(ctx)
	group.SetLimit(maxRequests)
	for i, name := range names {
		var known *broker.QueueInfo
		if at := slices.IndexFunc(to.Queues, func(q broker.QueueInfo) bool { return q.Name == name }); at >= 0 {
			known = new(to.Queues[at])
		}
		group.Go(func() (err error) {
			found[i], err = s.getQueue(asking, name, known, parts)
			return err
		})
	}
	others := parts &^ perQueue
	if !to.WasAskedFor(snapshot.Policies) {
		others |= snapshot.Policies
	}
	othersErr := s.add(ctx, to, others)
	if err := group.Wait(); err != nil {
		return err
	}
	if othersErr != nil {
		return othersErr
	}
	for i, name := range names {
		replaceQueue(to, name, found[i])
	}
	to.Index()
	for _, name := range names {
		if q := to.Queue(name); q != nil {
			s.declarePassively(ctx, q)
			if err := addBindingsTo(ctx, s.api, to, name, parts); err != nil {
				return err
			}
		}
	}
	if !parts.Has(snapshot.Counts) {
		return context.Cause(ctx)
	}
	return s.countConsumers(ctx, to, parts)
}

// getQueue returns nil if there is no such queue. known is what a snapshot has of it already, or nil.
func (s apiSource) getQueue(ctx context.Context, name string, known *broker.QueueInfo, parts snapshot.Part) (*broker.QueueInfo, error) {
	access, err := s.api.Access(ctx)
	if err != nil {
		return nil, err
	}
	q, err := s.api.Queue(ctx, name)
	// A silent queue's statistics outlive it, and would make it look as if it answered.
	isSilent := q.Ready.Why() == apiclient.SilentOn(q.Node)
	if isStall(err) {
		q, err = s.uncountedQueue(ctx, name, known)
	} else if err == nil && !isSilent && access.Statistics && q.Outage() == "" && parts.Has(snapshot.Counts|snapshot.Rates) {
		var statistics broker.QueueInfo
		statistics, err = s.api.Statistics(ctx, name)
		if isStall(err) {
			q.Consumers = broker.Unknown(err.Error())
			q.ReadyBytes = broker.Unknown(err.Error())
			err = nil
		} else {
			q.AddStatistics(statistics)
		}
	}
	if broker.IsMissing(err) {
		return nil, nil
	}
	q.Owner = s.ownerOf(name)
	return &q, err
}

// leaderTimeout is how long RabbitMQ waits for the leader of a replicated queue, before it answers a passive declare with zeros.
const leaderTimeout = 250 * time.Millisecond

// declarePassively gets the counts that the API has only some seconds late. It leaves those of the API if there
// is no AMQP, if the broker will not answer, or if asking would keep the queue from expiring.
func (s apiSource) declarePassively(ctx context.Context, q *broker.QueueInfo) {
	mayExpire := !q.LimitsKnown() || q.Limits.Expires != broker.Forever
	if s.vhost.Connection == nil || !s.vhost.Target.Can(target.AMQP) || mayExpire || q.Outage() != "" {
		return
	}
	if q.Type == broker.Classic && !q.Ready.Known() {
		return // It has not answered the API, and would hold up the connection for a minute.
	}
	if _, err := s.vhost.Connection.Topology(ctx); err != nil {
		return
	}
	began := time.Now()
	status, err := s.vhost.Connection.CheckQueue(ctx, q.Name)
	mayHaveTimedOut := q.Type != broker.Classic && status.IsAllZeros() && time.Since(began) >= leaderTimeout
	if err != nil || mayHaveTimedOut {
		return
	}
	if q.Type == broker.Stream {
		// A passive declare counts none of a stream's consumers. It gives the depth as of the last tick, and a new leader has had none.
		if status.Ready > 0 || !q.Ready.Known() && len(q.Online) == len(q.Members) {
			q.Recount(broker.Counted(status.Ready).Lagged())
		}
		return
	}
	q.Consumers = broker.Counted(status.Consumers)
	if q.Type == broker.Quorum {
		q.Recount(broker.Counted(status.Ready))
	}
}
