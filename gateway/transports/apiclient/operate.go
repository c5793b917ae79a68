package apiclient

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/mgmt"
)

// The methods in this file make the API a broker.Operator.

// Health leaves out the nodes if the user may not see them.
func (a *API) Health(ctx context.Context) (broker.Health, error) {
	access, err := a.Access(ctx)
	if err != nil {
		return broker.Health{}, err
	}
	health := broker.Health{Product: "RabbitMQ", Version: access.Release.Version, Cluster: access.Cluster}
	if access.Release.LavinMQ {
		health.Product = "LavinMQ"
	}
	// Unlike the nodes' statistics, this check is up to date, and open to every user.
	check, err := getJSON[mgmt.AlarmCheck](ctx, a, "health/checks/alarms")
	if err == nil && (check.Status == "ok" || len(check.Alarms) > 0) {
		health.Alarms = append([]broker.Alarm{}, check.Alarms...)
	}
	if !access.SeesOthers {
		return health, nil
	}
	health.Nodes, err = getList[[]broker.Node](ctx, a, "nodes?columns=name,running")
	return health, err
}

// Vhosts leaves the totals of a vhost unknown if one of its queues is down, since the API's sums just leave that out.
func (a *API) Vhosts(ctx context.Context) ([]broker.VhostInfo, error) {
	all, err := getWhole[broker.VhostInfo](ctx, a, "vhosts")
	if err != nil {
		return nil, err
	}
	queues, err := getWhole[mgmt.Queue](ctx, a, "queues?disable_stats=true&columns=name,vhost,state")
	if err != nil {
		return nil, err
	}
	outages := map[string]broker.Count{}
	for _, q := range queues {
		if (broker.QueueInfo{State: q.State}).Outage() != "" {
			outages[q.Vhost] = broker.Unknown("queue " + q.Name + " is down")
		}
	}
	for i, v := range all {
		all[i].DefaultQueueType = definedType(v.DefaultQueueType)
		if unknown, affected := outages[v.Name]; affected {
			all[i].Ready = unknown
			all[i].Unacked = unknown
		}
	}
	return all, nil
}

// DeclaredVhosts is Vhosts without the totals.
func (a *API) DeclaredVhosts(ctx context.Context) ([]broker.Vhost, error) {
	all, err := getWhole[broker.Vhost](ctx, a, "vhosts?disable_stats=true")
	for i := range all {
		all[i].DefaultQueueType = definedType(all[i].DefaultQueueType)
	}
	return all, err
}

const lastMinute = "msg_rates_age=60&msg_rates_incr=5"

// recentEvents counts those of the last minute. The samples end a little before the period of the rate does.
func recentEvents(r mgmt.Rate) int {
	if events := r.Events(); events > 0 {
		return events
	}
	return int(math.Round(r.Rate * statisticsInterval.Seconds()))
}

// Unrouted counts the messages that were dropped, and those that were returned to their publishers.
func (a *API) Unrouted(ctx context.Context) (broker.Unrouted, error) {
	access, err := a.Access(ctx)
	if err != nil || !access.Rates {
		return broker.Unrouted{Count: broker.Unknown(access.WhyNoRates())}, err
	}
	// One vhost alone is for administrators, and RabbitMQ 4.2 fails to give this list in pages.
	vhosts, err := getWhole[mgmt.VhostTotals](ctx, a, "vhosts?"+lastMinute)
	at := slices.IndexFunc(vhosts, func(v mgmt.VhostTotals) bool { return v.Name == a.login.Vhost })
	if err != nil || at < 0 {
		return broker.Unrouted{}, err
	}
	count := recentEvents(vhosts[at].Stats.DropUnroutable) + recentEvents(vhosts[at].Stats.ReturnUnroutable)
	unrouted := broker.Unrouted{Count: broker.Counted(count).Lagged()}
	if count == 0 {
		return unrouted, nil
	}
	exchanges, err := getWhole[mgmt.Exchange](ctx, a, a.path("exchanges")+"?columns=name,message_stats&"+lastMinute)
	for _, x := range exchanges {
		if recentEvents(x.Stats.PublishIn) > recentEvents(x.Stats.PublishOut) {
			unrouted.Exchanges = append(unrouted.Exchanges, x.Name)
		}
	}
	return unrouted, err
}

// Publishers names the connections that are publishing in the vhost. RabbitMQ does not keep which queues they reach.
func (a *API) Publishers(ctx context.Context) (publishers []string) {
	names := a.connectionNames(ctx)
	for _, ch := range a.channels(ctx) {
		connection, _ := ch.Connection.Text("name")
		name := cmp.Or(names[connection], connection)
		if ch.Stats.Publish.Rate > 0 && !slices.Contains(publishers, name) {
			publishers = append(publishers, name)
		}
	}
	return publishers
}

func (a *API) Links(ctx context.Context) ([]broker.Link, error) {
	var links []broker.Link
	for _, component := range []string{"shovel", "federation-upstream"} {
		listed, err := getJSON[[]mgmt.Parameter](ctx, a, a.path("parameters/"+component))
		if errors.Is(err, ErrUnauthorized) || errors.Is(err, errForbidden) {
			return nil, errors.New("they take the policymaker tag")
		}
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
