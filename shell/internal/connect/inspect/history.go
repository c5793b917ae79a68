package inspect

import (
	"context"

	"golang.org/x/sync/errgroup"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/snapshot"
)

// AddHistories gives some queues of a snapshot their histories. A stream's consumers that have a full prefetch get their own.
func (v Vhost) AddHistories(ctx context.Context, to *snapshot.Vhost, names []string) error {
	if len(names) == 0 {
		return nil
	}
	from, err := v.source(ctx)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxRequests)
	streams := map[string]bool{}
	for _, name := range names {
		q := to.Queue(name)
		streams[name] = q.Type == broker.Stream
		group.Go(func() (err error) {
			q.History, err = from.history(ctx, name)
			return err
		})
	}
	// Only the API names channels. The engine lists a stream's consumers with their histories.
	api, _ := from.(apiSource)
	for i, c := range to.Consumers {
		if streams[c.Queue] && c.PrefetchFull() && c.OwnChannel != "" {
			group.Go(func() (err error) {
				to.Consumers[i].History, err = api.api.ChannelHistory(ctx, c.OwnChannel)
				return err
			})
		}
	}
	_, err = indexed(to, group.Wait())
	return err
}

func (s apiSource) history(ctx context.Context, queue string) (broker.History, error) {
	return s.api.History(ctx, queue)
}

func (s engineSource) history(ctx context.Context, queue string) (broker.History, error) {
	return s.view.History(ctx, queue)
}

func (ledgerSource) history(context.Context, string) (broker.History, error) { return nil, nil }
