package inspect

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"stompsh/gateway/broker"
	"stompsh/gateway/transports/apiclient"
	"stompsh/shell/internal/snapshot"
)

// apiSource reads the management API. What that reports late is asked over AMQP, or taken from this shell's own knowledge.
type apiSource struct {
	api   *apiclient.API
	vhost Vhost
}

// maxRequests limits those that are under way at once.
const maxRequests = 6

func (s apiSource) rules(ctx context.Context) (broker.Release, error) {
	access, err := s.api.Access(apiclient.Impatient(ctx))
	return access.Release, err
}

// add asks for the parts side by side. Each request fills a field of its own.
func (s apiSource) add(ctx context.Context, to *snapshot.Vhost, parts snapshot.Part) error {
	ctx = apiclient.Impatient(ctx)
	access, err := s.api.Access(ctx)
	if err != nil {
		return err
	}
	if parts.Has(snapshot.Queues|snapshot.Exchanges) && !to.WasAskedFor(snapshot.Policies) {
		parts |= snapshot.Policies
	}
	var listed []broker.QueueInfo
	// areFresh is true if the listed queues have been asked for one by one.
	var areFresh bool
	var linksErr error
	// stalled collects the parts whose requests were given up.
	var stalled atomic.Uint64
	group, asking := errgroup.WithContext(ctx)
	group.SetLimit(maxRequests)
	for part := range parts.Each() {
		group.Go(func() (err error) {
			switch part {
			case snapshot.Queues:
				listed, err = s.listQueues(asking, parts)
				if isStall(err) {
					stalled.Or(uint64(parts & snapshot.Rates))
					areFresh = true
					listed, err = s.queuesOneByOne(asking, parts)
				}
			case snapshot.Consumers:
				if access.Statistics {
					to.Consumers, err = s.api.NamedConsumers(asking)
				}
			case snapshot.Links:
				linksErr = addList(asking, s.api, to, part)
			default:
				err = addList(asking, s.api, to, part)
			}
			if isStall(err) && dispensable.Has(part) {
				stalled.Or(uint64(part))
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	to.Saw(parts)
	missed := snapshot.Part(stalled.Load())
	to.Miss(missed&^snapshot.Health, apiclient.ErrStalled.Error())
	if linksErr != nil {
		to.Miss(snapshot.Links, linksErr.Error())
	}
	if parts.Has(snapshot.Consumers) {
		to.Consumers = s.withOwn(to.Consumers)
	}
	if parts.Has(snapshot.Queues) {
		if access.Statistics && parts.Has(snapshot.Counts|snapshot.Rates) && !areFresh {
			to.Index()
			listed, err = s.freshen(ctx, to, listed)
			if isStall(err) {
				listed, err = s.queuesOneByOne(ctx, parts)
			}
			if err != nil {
				return err
			}
		}
		if err := s.completeQueues(ctx, to, listed, parts); err != nil {
			return err
		}
	}
	noteGaps(to, parts, access)
	if missed.Has(snapshot.Health) {
		to.Broker.NodesUnseen = apiclient.ErrStalled.Error()
	}
	return nil
}

// noteGaps records what the API has left out of its answers without saying so.
func noteGaps(to *snapshot.Vhost, parts snapshot.Part, access apiclient.Access) {
	clients := parts & (snapshot.Consumers | snapshot.Connections)
	switch {
	case !access.Statistics:
		to.Miss(clients, apiclient.NoStatistics+", so its API has no consumers, rates or connection states")
	case !access.SeesOthers:
		to.Miss(clients, fmt.Sprintf("user %s cannot see other users' consumers and connections; that takes the monitoring tag", access.User))
	}
	if !access.Rates {
		to.Miss(parts&(snapshot.Rates|snapshot.Unrouted), access.WhyNoRates())
	}
	health := to.Broker.Health
	if parts.Has(snapshot.Health) && health.Alarms == nil {
		to.Miss(snapshot.Health, "the broker would not tell")
	}
	if parts.Has(snapshot.Bindings) {
		if why := whyBindingsMayLack(to); why != "" {
			to.Miss(snapshot.Bindings, why)
		}
	}
	if parts.Has(snapshot.Health) && health.Nodes == nil {
		to.Broker.NodesUnseen = fmt.Sprintf("user %s cannot see the cluster's nodes; that takes the monitoring tag", access.User)
	}
	if health != nil && health.WhyNoMajority() != "" {
		to.Miss(parts&snapshot.Topology, health.WhyNoMajority()+", so what this one knows may be out of date")
	}
}

// whyBindingsMayLack looks for a classic queue that is down and has no binding. Where RabbitMQ keeps its
// topology in Mnesia, it hides the bindings of such a queue until its node is back.
func whyBindingsMayLack(v *snapshot.Vhost) string {
	for _, q := range v.Queues {
		if q.Type != broker.Classic || q.Outage() == "" {
			continue
		}
		if !slices.ContainsFunc(v.Bindings, func(b broker.Binding) bool { return b.To == broker.KindQueue && b.Destination == q.Name }) {
			return fmt.Sprintf("the broker may be hiding the bindings of queue %s, since %s", q.Name, q.Outage())
		}
	}
	return ""
}

// withOwn adds this shell's consumers to the API's list, or brings them up to date in it.
func (s apiSource) withOwn(listed []broker.ConsumerInfo) []broker.ConsumerInfo {
	if s.vhost.Connection == nil {
		return listed
	}
	for _, own := range s.vhost.Connection.OwnConsumers() {
		at := slices.IndexFunc(listed, func(c broker.ConsumerInfo) bool {
			return c.Queue == own.Queue && c.Tag == own.Tag && (!c.Unacked.Known() || c.Unacked.Lagging())
		})
		if at < 0 {
			listed = append(listed, own)
			continue
		}
		listed[at].Connection = own.Connection
		listed[at].Unacked = own.Unacked
		listed[at].ByHand = true
	}
	return listed
}

// addRoutes follows the bindings from exchange to exchange, so that it need not ask for those of the whole vhost.
func (s apiSource) addRoutes(ctx context.Context, to *snapshot.Vhost, exchanges, keys []string) error {
	if err := s.add(ctx, to, snapshot.Exchanges); err != nil {
		return err
	}
	asked := map[string]bool{}
	for {
		to.Index()
		pending := slices.DeleteFunc(to.Reachable(exchanges...), func(name string) bool { return asked[name] || to.Exchange(name) == nil })
		if len(pending) == 0 {
			return nil
		}
		for _, name := range pending {
			asked[name] = true
			if err := s.addOutlets(ctx, to, name, keys); err != nil {
				return err
			}
		}
	}
}

// addOutlets loads an exchange's bindings or, for the default exchange, the queues that some keys name.
func (s apiSource) addOutlets(ctx context.Context, to *snapshot.Vhost, exchange string, keys []string) error {
	if exchange != "" {
		bindings, err := s.api.BindingsFrom(ctx, exchange)
		to.Bindings = append(to.Bindings, bindings...)
		return err
	}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		q, err := s.api.DeclaredQueue(ctx, key)
		if broker.IsMissing(err) {
			continue
		}
		if err != nil {
			return err
		}
		to.Queues = append(to.Queues, q)
	}
	return nil
}
