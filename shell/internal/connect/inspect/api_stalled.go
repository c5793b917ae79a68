package inspect

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"stompsh/gateway/broker"
	"stompsh/gateway/transports/apiclient"
	"stompsh/shell/internal/snapshot"
)

// This file gathers what a cluster still tells while one of its nodes is frozen.

// dispensable are the parts that a snapshot does without then, and has gaps for.
const dispensable = snapshot.Consumers | snapshot.Connections | snapshot.Links | snapshot.Unrouted | snapshot.Health

func isStall(err error) bool { return errors.Is(err, apiclient.ErrStalled) }

// queuesOneByOne takes the declared list, which is the quickest: the broker waits 10 s for the frozen node, and then
// gives it. It counts the classic queues one by one. No replicated queue can be counted without another such wait.
func (s apiSource) queuesOneByOne(ctx context.Context, parts snapshot.Part) ([]broker.QueueInfo, error) {
	listed, err := s.api.DeclaredQueues(apiclient.Patient(ctx))
	if err != nil || !parts.Has(snapshot.Counts|snapshot.Rates) {
		return listed, err
	}
	// silent holds the nodes on which a queue has not answered. Their other queues are not waited for.
	var silent sync.Map
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxRequests)
	for i := range listed {
		q := &listed[i]
		if q.Outage() != "" {
			continue
		}
		q.ForgetFigures(apiclient.ErrStalled.Error())
		if q.Type == broker.Classic {
			group.Go(func() error { return s.countUnlessSilent(ctx, q, &silent) })
		}
	}
	return listed, group.Wait()
}

func (s apiSource) countUnlessSilent(ctx context.Context, q *broker.QueueInfo, silent *sync.Map) error {
	err := apiclient.ErrStalled
	if _, isSilent := silent.Load(q.Node); !isSilent {
		err = s.api.AddTotals(ctx, q)
	}
	switch {
	case isStall(err):
		silent.Store(q.Node, true)
		q.ForgetFigures(apiclient.SilentOn(q.Node))
	case broker.IsMissing(err):
		q.ForgetFigures("it has just been deleted")
	default:
		return err
	}
	return nil
}

// uncountedQueue describes a replicated queue, whose members the broker looks for on every node. That takes it 10 s,
// so what a snapshot has of the queue is used instead, if that is not nil.
func (s apiSource) uncountedQueue(ctx context.Context, name string, known *broker.QueueInfo) (q broker.QueueInfo, err error) {
	if known != nil {
		q = *known
	} else {
		q, err = s.api.DeclaredQueue(apiclient.Patient(ctx), name)
	}
	if q.Outage() == "" {
		q.ForgetFigures(apiclient.ErrStalled.Error())
	}
	return q, err
}
