package apiclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/mgmt"
)

const maxPageSize = 500

// getPages reads every page of a list. After a failure it returns the items so far, with the error.
func getPages[T any](ctx context.Context, a *API, path, query string) ([]T, error) {
	var all []T
	for number := 1; ; number++ {
		pagePath := fmt.Sprintf("%s?page=%d&page_size=%d&%s", path, number, maxPageSize, query)
		page, err := getList[mgmt.Page[T]](ctx, a, pagePath)
		if number > 1 && errors.Is(err, errBadRequest) {
			return all, nil // The list has shrunk, and this page no longer exists.
		}
		all = append(all, page.Items...)
		if err != nil || number >= page.PageCount {
			return all, err
		}
	}
}

// Exchanges gives each one's policy too, except on LavinMQ.
func (a *API) Exchanges(ctx context.Context) ([]broker.ExchangeInfo, error) {
	listed, err := getWhole[mgmt.Exchange](ctx, a, a.path("exchanges")+"?disable_stats=true")
	if err != nil {
		return nil, err
	}
	all := make([]broker.ExchangeInfo, len(listed))
	reportsPolicies := !a.isLavinMQ(ctx)
	for i, x := range listed {
		all[i].Exchange = x.Exchange
		if reportsPolicies {
			all[i].Policy = &x.Policy
		}
	}
	return all, nil
}

func (a *API) Bindings(ctx context.Context) ([]broker.Binding, error) {
	all, err := getWhole[broker.Binding](ctx, a, a.path("bindings"))
	if errors.Is(err, ErrStalled) {
		return a.bindingsByExchange(ctx)
	}
	return slices.DeleteFunc(all, isImplicit), err
}

// bindingsByExchange is Bindings without a request that consults every node.
func (a *API) bindingsByExchange(ctx context.Context) (all []broker.Binding, _ error) {
	exchanges, err := a.Exchanges(ctx)
	if err != nil {
		return nil, err
	}
	for _, x := range exchanges {
		if x.Name == "" {
			continue
		}
		bindings, err := a.BindingsFrom(ctx, x.Name)
		if err != nil && !broker.IsMissing(err) {
			return nil, err
		}
		all = append(all, bindings...)
	}
	return all, nil
}

func (a *API) BindingsTo(ctx context.Context, kind broker.Kind, name string) ([]broker.Binding, error) {
	path := a.path("queues", name, "bindings")
	if kind == broker.KindExchange {
		path = a.path("exchanges", name, "bindings", "destination")
	}
	found, err := a.bindings(ctx, path)
	if broker.CodeOf(err) == broker.NotFound {
		return nil, nil
	}
	return found, err
}

func (a *API) HasBinding(ctx context.Context, b broker.Binding) (bool, error) {
	b.To = cmp.Or(b.To, broker.KindQueue)
	all, err := a.BindingsTo(ctx, b.To, b.Destination)
	id := b.ID()
	return slices.ContainsFunc(all, func(other broker.Binding) bool {
		return other.Source == b.Source && other.Key == b.Key && other.ID() == id
	}), err
}

func (a *API) BindingsFrom(ctx context.Context, exchange string) ([]broker.Binding, error) {
	return a.bindings(ctx, a.namedPath(broker.KindExchange, exchange)+"/bindings/source")
}

func (a *API) bindings(ctx context.Context, path string) ([]broker.Binding, error) {
	all, err := getJSON[[]broker.Binding](ctx, a, path)
	if err != nil {
		return nil, err
	}
	all, err = completeList(ctx, a, path, all)
	return slices.DeleteFunc(all, isImplicit), err
}

// isImplicit reports whether b is one of the bindings that the default exchange has to every queue.
func isImplicit(b broker.Binding) bool { return b.Source == "" }

// Consumers may be up to 5 s out of date.
func (a *API) Consumers(ctx context.Context) ([]broker.ConsumerInfo, error) {
	listed, err := getWhole[mgmt.Consumer](ctx, a, a.path("consumers"))
	return consumerInfos(listed), err
}

// NamedConsumers leaves out the names and counts that the user may not see.
func (a *API) NamedConsumers(ctx context.Context) ([]broker.ConsumerInfo, error) {
	listed, err := getWhole[mgmt.Consumer](ctx, a, a.path("consumers"))
	if err != nil || len(listed) == 0 {
		return nil, err
	}
	names := a.connectionNames(ctx)
	unacked := map[string]broker.Count{}
	for _, ch := range a.channels(ctx) {
		if ch.Consumers == 1 {
			unacked[ch.Name] = ch.Unacked.Lagged()
		}
	}
	all := consumerInfos(listed)
	for i := range all {
		channel, _ := listed[i].Channel.Text("name")
		if count, alone := unacked[channel]; alone {
			all[i].Unacked = count
			all[i].OwnChannel = channel
		}
		all[i].Connection = cmp.Or(names[all[i].Connection], all[i].Connection)
	}
	return all, nil
}

// connectionNames maps the names that RabbitMQ makes of addresses to those that clients chose.
func (a *API) connectionNames(ctx context.Context) map[string]string {
	names := map[string]string{}
	connections, _ := a.Connections(ctx) // If they cannot be seen, the addresses serve as names.
	for _, c := range connections {
		names[c.Peer] = c.Name
	}
	return names
}

// channels returns none if they cannot be seen.
func (a *API) channels(ctx context.Context) []mgmt.Channel {
	const columns = "?columns=name,connection_details,consumer_count,messages_unacknowledged,message_stats"
	all, _ := getList[[]mgmt.Channel](ctx, a, a.path("vhosts", "channels")+columns)
	return all
}

func consumerInfos(listed []mgmt.Consumer) []broker.ConsumerInfo {
	all := make([]broker.ConsumerInfo, len(listed))
	for i, c := range listed {
		connection, _ := c.Channel.Text("connection_name")
		all[i] = broker.ConsumerInfo{
			Queue:      c.Queue.Name,
			Tag:        c.Tag,
			Connection: connection,
			Prefetch:   c.Prefetch,
			Credit:     c.Credit,
			AutoAck:    !c.AckRequired,
			Exclusive:  c.Exclusive,
			Active:     c.Active == nil || *c.Active,
			Arguments:  c.Arguments,
		}
	}
	return all
}

// Connections may be up to 5 s out of date.
func (a *API) Connections(ctx context.Context) ([]broker.ConnectionInfo, error) {
	access, err := a.Access(ctx)
	if err != nil {
		return nil, err
	}
	path := a.path("vhosts", "connections")
	if !access.Statistics {
		path = "connections" // Without statistics, a vhost's own list is always empty.
	}
	listed, err := getWhole[mgmt.Connection](ctx, a, path)
	var all []broker.ConnectionInfo
	for _, c := range listed {
		if c.Vhost != a.login.Vhost {
			continue
		}
		info := broker.ConnectionInfo{
			Name:     cmp.Or(c.ClientName, c.Name),
			User:     c.User,
			Vhost:    c.Vhost,
			Protocol: c.Protocol,
			Peer:     c.Name,
		}
		if c.State == "blocked" || c.State == "blocking" {
			info.Blocked = c.State
		}
		all = append(all, info)
	}
	return all, err
}

// Policies returns operator policies too.
func (a *API) Policies(ctx context.Context) ([]broker.Policy, error) {
	policies, err := getList[[]broker.Policy](ctx, a, a.path("policies"))
	if err != nil {
		return nil, err
	}
	operators, err := getList[[]broker.Policy](ctx, a, a.path("operator-policies"))
	for _, p := range operators {
		p.Operator = true
		policies = append(policies, p)
	}
	return policies, err
}
