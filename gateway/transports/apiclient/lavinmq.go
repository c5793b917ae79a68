package apiclient

import (
	"context"
	"errors"
	"strings"

	"stompsh/gateway/broker"
)

// This file holds what LavinMQ's management API does differently from RabbitMQ's.

// lavinMQListLimit is where LavinMQ cuts off a list that was not asked for in pages.
const lavinMQListLimit = 10_000

// isLavinMQ is false too if the broker does not tell. The call that follows then says why.
func (a *API) isLavinMQ(ctx context.Context) bool {
	access, _ := a.Access(ctx)
	return access.Release.LavinMQ
}

// completeList reads a list again, in pages, if LavinMQ has cut it off. RabbitMQ cannot page these lists.
func completeList[T any](ctx context.Context, a *API, path string, list []T) ([]T, error) {
	if len(list) == lavinMQListLimit && a.isLavinMQ(ctx) {
		path, query, _ := strings.Cut(path, "?")
		return getPages[T](ctx, a, path, query)
	}
	return list, nil
}

// getWhole is getList for a list that may be long.
func getWhole[T any](ctx context.Context, a *API, path string) ([]T, error) {
	list, err := getList[[]T](ctx, a, path)
	if err != nil {
		return nil, err
	}
	return completeList(ctx, a, path, list)
}

// fillType gives a LavinMQ queue its type, which the API leaves out. All but its streams behave as classic queues.
func (a *API) fillType(ctx context.Context, q *broker.QueueInfo) {
	if q.Type != "" || !a.isLavinMQ(ctx) {
		return
	}
	q.Type = broker.Classic
	if declared, _ := q.Arguments.Text("x-queue-type"); declared == string(broker.Stream) {
		q.Type = broker.Stream
	}
}

// isMissingVhost reports whether a GET of a vhost failed because there is none. LavinMQ may answer that with 403.
// It gives the same answer to a user who may not see the vhost, who is then refused again at the PUT.
func (a *API) isMissingVhost(ctx context.Context, err error) bool {
	return broker.CodeOf(err) == broker.NotFound || errors.Is(err, errForbidden) && a.isLavinMQ(ctx)
}
