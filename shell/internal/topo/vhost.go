package topo

import (
	"cmp"
	"context"
	"slices"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/target"
)

// Vhost is a vhost's whole topology, from a broker or from a file, with its policies applied.
type Vhost struct {
	broker.Vhost
	Release broker.Release
	// Exchanges include the built-in ones. Each queue has its Type and Limits.
	Exchanges []broker.Exchange
	Queues    []broker.QueueInfo
	Bindings  []broker.Binding
	Policies  []broker.Policy
	// Alternates maps an exchange to its alternate, whether an argument or a policy names that.
	Alternates map[string]string
	// UnreadPolicies names those whose patterns cannot be read, and which are left out.
	UnreadPolicies []string

	exchanges map[string]*broker.Exchange
	queues    map[string]*broker.QueueInfo
	bySource  map[string][]broker.Binding
	byQueue   map[string][]broker.Binding
	// router is built when it is first needed.
	router broker.Inspector
}

// FromDefinitions returns the vhost that importing definitions into an empty broker would make.
func FromDefinitions(d *broker.Definitions, release broker.Release) *Vhost {
	d = WithStoredNames(d)
	v := &Vhost{Vhost: d.Vhost, Release: release, Bindings: d.Bindings, Policies: slices.Clone(d.Policies)}
	v.Exchanges = append(broker.BuiltInExchanges(), slices.DeleteFunc(slices.Clone(d.Exchanges), broker.Exchange.BuiltIn)...)
	for i := range v.Policies {
		v.Policies[i].ApplyTo = cmp.Or(v.Policies[i].ApplyTo, "all")
	}
	v.Queues = make([]broker.QueueInfo, len(d.Queues))
	for i, q := range d.Queues {
		named, _ := q.Arguments.Text("x-queue-type")
		kind := broker.QueueType(named)
		if q.Durable && !q.AutoDelete {
			kind = cmp.Or(kind, d.Vhost.DefaultQueueType)
		}
		v.Queues[i] = broker.QueueInfo{Queue: q, Type: cmp.Or(kind, broker.Classic)}
	}
	v.index()
	return v
}

// WithStoredNames returns a copy of the definitions in which queues and exchanges have the names that
// a broker would give them. RabbitMQ drops the line breaks from a name, but not from a key.
func WithStoredNames(d *broker.Definitions) *broker.Definitions {
	stored := *d
	stored.Exchanges = slices.Clone(d.Exchanges)
	for i, x := range d.Exchanges {
		stored.Exchanges[i].Name = broker.StoredName(x.Name)
	}
	stored.Queues = slices.Clone(d.Queues)
	for i, q := range d.Queues {
		stored.Queues[i].Name = broker.StoredName(q.Name)
	}
	stored.Bindings = slices.Clone(d.Bindings)
	for i, b := range d.Bindings {
		stored.Bindings[i].Source = broker.StoredName(b.Source)
		stored.Bindings[i].Destination = broker.StoredName(b.Destination)
	}
	return &stored
}

// Fetch reads a vhost through a broker's engine or API.
func Fetch(ctx context.Context, t *target.Target, vhost broker.Vhost) (*Vhost, error) {
	if err := t.Require(target.Admin, ""); err != nil {
		return nil, err
	}
	from := t.AdminFor(vhost.Name)
	v := &Vhost{Vhost: vhost}
	var err error
	v.Release, err = t.Release(ctx)
	if err != nil {
		return nil, err
	}
	v.Exchanges, err = from.Exchanges(ctx)
	if err != nil {
		return nil, err
	}
	v.Queues, err = from.Queues(ctx)
	if err != nil {
		return nil, err
	}
	v.Bindings, err = from.Bindings(ctx)
	if err != nil {
		return nil, err
	}
	v.Policies, err = from.Policies(ctx)
	v.index()
	return v, err
}

// FetchAll reads those of a broker's vhosts that are wanted.
func FetchAll(ctx context.Context, t *target.Target, wanted func(name string) bool) (all []*Vhost, _ error) {
	if err := t.Require(target.Admin, ""); err != nil {
		return nil, err
	}
	vhosts, err := t.OperatorFor("").Vhosts(ctx)
	if err != nil {
		return nil, err
	}
	for _, info := range vhosts {
		if !wanted(info.Name) {
			continue
		}
		v, err := Fetch(ctx, t, info.Vhost)
		if err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, nil
}

func (v *Vhost) index() {
	v.Alternates, v.UnreadPolicies = gateway.ApplyPoliciesAs(v.Release, v.Policies, v.Queues, v.Exchanges)
	v.exchanges = make(map[string]*broker.Exchange, len(v.Exchanges))
	for i := range v.Exchanges {
		v.exchanges[v.Exchanges[i].Name] = &v.Exchanges[i]
	}
	v.queues = make(map[string]*broker.QueueInfo, len(v.Queues))
	for i := range v.Queues {
		v.queues[v.Queues[i].Name] = &v.Queues[i]
	}
	v.bySource = map[string][]broker.Binding{}
	v.byQueue = map[string][]broker.Binding{}
	for _, b := range v.Bindings {
		v.bySource[b.Source] = append(v.bySource[b.Source], b)
		if b.To == broker.KindQueue {
			v.byQueue[b.Destination] = append(v.byQueue[b.Destination], b)
		}
	}
}

// Exchange returns the exchange of that name, or nil.
func (v *Vhost) Exchange(name string) *broker.Exchange { return v.exchanges[name] }

// Queue returns the queue of that name, or nil.
func (v *Vhost) Queue(name string) *broker.QueueInfo { return v.queues[name] }

// TypeOf returns an exchange's type, or "" if there is no such exchange.
func (v *Vhost) TypeOf(exchange string) broker.ExchangeType {
	if x := v.exchanges[exchange]; x != nil {
		return x.Type
	}
	return ""
}

// BindingsFrom returns the bindings that lead from an exchange.
func (v *Vhost) BindingsFrom(exchange string) []broker.Binding { return v.bySource[exchange] }

// BindingsTo returns the bindings that lead to a queue.
func (v *Vhost) BindingsTo(queue string) []broker.Binding { return v.byQueue[queue] }

// Route returns the way that a message takes, through an internal exchange too. From a missing exchange it reaches nothing.
func (v *Vhost) Route(ctx context.Context, m *broker.Message) (broker.Route, error) {
	if m.Exchange == "" && v.queues[m.RoutingKey] != nil {
		return broker.Route{Queues: []string{m.RoutingKey}}, nil
	}
	if m.Exchange == "" || v.exchanges[m.Exchange] == nil {
		return broker.Route{}, nil
	}
	if v.router == nil {
		var everywhere []*broker.Message
		for _, x := range v.Exchanges {
			everywhere = append(everywhere, &broker.Message{Exchange: x.Name})
		}
		router, err := gateway.Snapshot(ctx, routable{vhost: v}, everywhere...)
		if err != nil {
			return broker.Route{}, err
		}
		v.router = router
	}
	return gateway.Explain(ctx, v.router, m, 0)
}

// routable answers the questions of gateway.Snapshot. Alternates are given as arguments, so it needs no policies.
type routable struct {
	broker.Inspector
	vhost *Vhost
}

func (r routable) Exchanges(context.Context) ([]broker.Exchange, error) {
	exchanges := slices.Clone(r.vhost.Exchanges)
	for i, x := range exchanges {
		exchanges[i].Internal = false
		if alternate, has := r.vhost.Alternates[x.Name]; has {
			exchanges[i].Arguments = x.Arguments.With("alternate-exchange", broker.String(alternate))
		}
	}
	return exchanges, nil
}

func (routable) Policies(context.Context) ([]broker.Policy, error) { return nil, nil }

// Queue is asked only about the queue with no name.
func (routable) Queue(_ context.Context, name string) (broker.QueueInfo, error) {
	return broker.QueueInfo{}, broker.RefuseMissing(broker.KindQueue, name, "")
}

func (r routable) BindingsFrom(_ context.Context, exchange string) ([]broker.Binding, error) {
	return slices.DeleteFunc(slices.Clone(r.vhost.bySource[exchange]), func(b broker.Binding) bool {
		return b.To == broker.KindQueue && r.vhost.queues[b.Destination] == nil
	}), nil
}
