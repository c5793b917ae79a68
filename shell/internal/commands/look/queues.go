package look

import (
	"context"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

func listQueues(ctx context.Context, call *query) (rows []event.Event, _ error) {
	vhost, err := call.load(ctx, snapshot.Queues, snapshot.Counts|snapshot.Rates)
	if err != nil {
		return nil, err
	}
	unwanted := func(name string) bool { return !call.keep(name) }
	if names := slices.DeleteFunc(vhost.Names(broker.KindQueue), unwanted); len(names) <= inspect.MaxRecounted {
		if err := call.Conn.Inspect().Recount(ctx, vhost, names); err != nil {
			return nil, err
		}
	}
	var listed []broker.QueueInfo
	for _, q := range vhost.Queues {
		if call.keep(q.Name) {
			listed = append(listed, q)
			rows = append(rows, queueRow(q))
		}
	}
	if why := vhost.Hides(snapshot.Rates); why != "" && !vhost.Partial {
		call.Note("there are no rates, since %s", why)
	}
	noteUncounted(call.Call, listed)
	if slices.ContainsFunc(listed, func(q broker.QueueInfo) bool {
		return q.Consumers.Lagging() || q.Unacked.Lagging() || q.Ready.Lagging()
	}) {
		call.Note("some of the counts are from the broker's statistics, and may be 5 s old")
	}
	return rows, nil
}

// maxReasons limits the notes on why queues have no count.
const maxReasons = 5

// noteUncounted says why the depth of some queues is unknown, with a note for each reason.
func noteUncounted(call *interp.Call, queues []broker.QueueInfo) {
	var reasons render.Reasons
	for _, q := range queues {
		if why := q.Ready.Why(); why != "" {
			reasons.Add(why, q.Name)
		}
	}
	for _, r := range reasons[:min(len(reasons), maxReasons)] {
		call.Note("no count for %s: %s", wording.Fold(r.Names, 3), r.Why)
	}
}

func queueRow(q broker.QueueInfo) event.Queue {
	return event.Queue{
		Queue:     q.Queue,
		QueueType: q.Type,
		State:     q.State,
		Ready:     q.Ready,
		Unacked:   q.Unacked,
		Consumers: q.Consumers,
		Unknown:   q.Ready.Why(),
		Owner:     q.Owner,
		Opaque:    q.Opaque,
		Rates:     event.RatesOf(q.Flow),
		Policy:    q.Policy,
	}
}
