package look

import (
	"context"
	"slices"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/interp"
)

// maxRefreshed is the longest listing whose queues are each asked for fresh counts.
const maxRefreshed = 20

func listQueues(ctx context.Context, call *interp.Call, keep func(...string) bool) (rows []event.Event, _ error) {
	view, err := openView(ctx, call)
	if err != nil {
		return nil, err
	}
	all, err := view.Queues(ctx)
	all = slices.DeleteFunc(all, func(q broker.QueueInfo) bool { return !keep(q.Name) })
	extras := extrasOf(ctx, call, all)
	lagging := false
	for _, q := range all {
		if q.Consumers.Lagging && len(all) <= maxRefreshed {
			if fresh, err := view.Queue(ctx, q.Name); err == nil {
				q = fresh
			}
		}
		rows = append(rows, extras.addTo(queueRow(q)))
		if q.Consumers.Lagging || q.Unacked.Lagging || q.Ready.Lagging {
			lagging = true
		}
	}
	if access, live := view.Access(ctx); live && !access.Statistics {
		noteHiddenClients(ctx, call, view)
	}
	if lagging {
		call.Note("consumers, and the counts of quorum queues and streams, may be 5 s old")
	}
	return rows, err
}

// queueExtras are the rates and policies of a listing's queues. Each is empty where it cannot be seen.
type queueExtras struct {
	rates    map[string]broker.Rate
	policies map[broker.Resource][]broker.Policy
}

func extrasOf(ctx context.Context, call *interp.Call, queues []broker.QueueInfo) (extras queueExtras) {
	whole := call.Conn.Inspect().Whole()
	if whole == nil {
		return extras
	}
	view, _ := call.Conn.Inspect().View(ctx) // With an engine or an API, it cannot fail.
	if access, live := view.Access(ctx); !live || access.Statistics {
		traffic, _ := whole.Traffic(ctx)
		extras.rates = traffic.Rates
	}
	policies, _ := whole.Policies(ctx)
	release, _ := call.Conn.Target.Release(ctx)
	extras.policies = gateway.MatchPolicies(release, policies, queues, nil)
	return extras
}

func (e queueExtras) addTo(row event.Queue) event.Queue {
	if rate, known := e.rates[row.Name]; known {
		row.Rates = event.Rates{In: &rate.In, Out: &rate.Out}
	}
	fitting := e.policies[broker.Resource{Kind: broker.KindQueue, Name: row.Name}]
	if at := slices.IndexFunc(fitting, func(p broker.Policy) bool { return !p.Operator }); at >= 0 {
		row.Policy = fitting[at].Name
	}
	return row
}

func queueRow(q broker.QueueInfo) event.Queue {
	return event.Queue{
		Queue:     q.Queue,
		QueueType: q.Type,
		State:     q.State,
		Ready:     q.Ready,
		Unacked:   q.Unacked,
		Consumers: q.Consumers,
		Owner:     q.Owner,
		Opaque:    q.Opaque,
	}
}
