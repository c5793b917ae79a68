package rabbit

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/mgmt"
)

// The methods in this file make the API a broker.Operator.

// Health leaves out the nodes if the user may not see them.
func (a *API) Health(ctx context.Context) (broker.Health, error) {
	access, err := a.Access(ctx)
	if err != nil {
		return broker.Health{}, err
	}
	a.access.mu.Lock()
	health := broker.Health{Product: "RabbitMQ", Version: access.Release.Version, Cluster: a.access.cluster}
	a.access.mu.Unlock()
	if access.Release.LavinMQ {
		health.Product = "LavinMQ"
	}
	// Unlike the nodes' statistics, this check is up to date, and open to every user.
	check, err := getJSON[mgmt.AlarmCheck](ctx, a, "health/checks/alarms")
	health.Alarms = check.Alarms
	health.AlarmsKnown = err == nil && (check.Status == "ok" || len(check.Alarms) > 0)
	if access.SeesOthers {
		nodes, _ := getJSON[[]mgmt.Node](ctx, a, "nodes?columns=name,running")
		for _, node := range nodes {
			if !node.Running {
				health.Down = append(health.Down, node.Name)
			}
		}
	}
	return health, nil
}

func (a *API) Vhosts(ctx context.Context) ([]broker.VhostInfo, error) {
	all, err := getWhole[broker.VhostInfo](ctx, a, "vhosts")
	for i := range all {
		all[i].DefaultQueueType = definedType(all[i].DefaultQueueType)
	}
	return all, err
}

const activityColumns = "columns=name,type,state,durable,exclusive,auto_delete,arguments,consumers," +
	"messages_ready,messages_unacknowledged,message_bytes_ready,message_stats,head_message_timestamp"

func (a *API) Activities(ctx context.Context) ([]broker.Activity, error) {
	access, err := a.Access(ctx)
	if err != nil {
		return nil, err
	}
	query := activityColumns
	if !access.Statistics {
		query = freshCounts
	}
	listed, err := getPages[mgmt.QueueActivity](ctx, a, a.path("queues"), query)
	all := make([]broker.Activity, len(listed))
	for i, q := range listed {
		all[i] = a.activityOf(ctx, q, access)
	}
	return all, err
}

func (a *API) activityOf(ctx context.Context, q mgmt.QueueActivity, access Access) broker.Activity {
	a.fillType(ctx, &q.QueueInfo)
	activity := broker.Activity{
		QueueInfo:   q.QueueInfo,
		Rate:        broker.Rate{In: q.Stats.Publish.Rate, Out: q.Stats.Deliver.Rate},
		Redelivered: q.Stats.Redeliver.Rate,
		RatesKnown:  access.Statistics && q.Ready.Known,
	}
	age := time.Since(time.Unix(int64(q.HeadTimestamp.N), 0))
	// The age is negative if a publisher has given the timestamp in milliseconds.
	if q.HeadTimestamp.N > 0 && age >= 0 {
		activity.HeadAge = &age
	}
	return activity
}

// Activity guesses at the publishers, because RabbitMQ does not keep which queues a channel's messages reach.
func (a *API) Activity(ctx context.Context, queue string) (broker.Activity, error) {
	access, err := a.Access(ctx)
	if err != nil {
		return broker.Activity{}, err
	}
	q, err := getJSON[mgmt.QueueActivity](ctx, a, a.path("queues", queue)+"?"+activityColumns)
	if err != nil {
		return broker.Activity{}, err
	}
	activity := a.activityOf(ctx, q, access)
	activity.PublishersGuessed = true
	if activity.In == 0 {
		return activity, nil
	}
	names := a.connectionNames(ctx)
	for _, ch := range a.channels(ctx) {
		connection, _ := ch.Connection.Text("name")
		name := cmp.Or(names[connection], connection)
		if ch.Stats.Publish.Rate > 0 && !slices.Contains(activity.Publishers, name) {
			activity.Publishers = append(activity.Publishers, name)
		}
	}
	return activity, nil
}

func (a *API) Links(ctx context.Context) ([]broker.Link, error) {
	var links []broker.Link
	for _, component := range []string{"shovel", "federation-upstream"} {
		listed, err := getJSON[[]mgmt.Parameter](ctx, a, a.path("parameters/"+component))
		if err != nil && broker.CodeOf(err) != broker.NotFound {
			return nil, err
		}
		for _, p := range listed {
			kind := strings.TrimPrefix(component, "federation-")
			links = append(links, broker.Link{
				Kind: kind,
				Name: p.Name,
				From: endOf(p.Value, "src-"),
				To:   endOf(p.Value, "dest-"),
			})
		}
	}
	return links, nil
}

// endOf returns the queue or exchange at one end of a shovel. prefix starts the names of that end's settings.
func endOf(shovel broker.Table, prefix string) broker.Resource {
	for _, kind := range []broker.Kind{broker.KindQueue, broker.KindExchange} {
		if name, named := shovel.Text(prefix + string(kind)); named {
			return broker.Resource{Kind: kind, Name: name}
		}
	}
	return broker.Resource{}
}

func (a *API) CloseConnection(ctx context.Context, peer string) error {
	_, err := a.call(ctx, http.MethodDelete, "connections/"+escapeSegment(peer), nil)
	return err
}
