package snapshot

import (
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
)

// Vhost is what was seen of one vhost. Whoever changes its lists must call Index before asking it anything.
// It is for one goroutine.
type Vhost struct {
	broker.Vhost
	// Broker is the snapshot that the vhost is part of.
	Broker *Snapshot `json:"-"`
	// Exchanges include the built-in ones. Bindings leave out those of the default exchange.
	Exchanges   []broker.ExchangeInfo   `json:"exchanges"`
	Queues      []broker.QueueInfo      `json:"queues"`
	Bindings    []broker.Binding        `json:"bindings"`
	Policies    []broker.Policy         `json:"policies"`
	Consumers   []broker.ConsumerInfo   `json:"consumers"`
	Connections []broker.ConnectionInfo `json:"connections"`
	Links       []broker.Link           `json:"links"`
	Unrouted    broker.Unrouted         `json:"unrouted"`
	Administered
	// Gaps says, for each part that may not be whole, why not. An empty list means that there is none only if it has no gap.
	Gaps map[Part]string `json:"gaps"`
	// Partial is true if the vhost holds only what some clients have made or used.
	Partial bool `json:"partial,omitempty"`

	exchanges  map[string]*broker.ExchangeInfo
	queues     map[string]*broker.QueueInfo
	bySource   map[string][]broker.Binding
	byEnd      map[broker.Resource][]broker.Binding
	readers    map[string][]broker.ConsumerInfo
	alternates map[string]string
	// doubtful holds the exchanges to which a policy that cannot be read may give an alternate.
	doubtful map[string]bool
	// These are built when they are first needed. engine is set only for a vhost of the embedded engine.
	rulebook       *engine.Rulebook
	router, engine *engine.Router
	feeders        map[string][]string
}

// Rulebook returns what the broker's rules make of the vhost's policies.
func (v *Vhost) Rulebook() *engine.Rulebook {
	if v.rulebook == nil {
		v.rulebook = engine.NewRulebook(v.Broker.Rules, v.Policies)
	}
	return v.rulebook
}

// Index works out what follows from the lists: each queue's limits, each exchange's alternate, and what leads where.
func (v *Vhost) Index() {
	v.rulebook = nil
	v.router = nil
	v.feeders = nil
	v.indexQueues()
	v.indexExchanges()
	v.bySource = map[string][]broker.Binding{}
	v.byEnd = map[broker.Resource][]broker.Binding{}
	for _, b := range v.Bindings {
		end := broker.Resource{Kind: b.To, Name: b.Destination}
		v.bySource[b.Source] = append(v.bySource[b.Source], b)
		v.byEnd[end] = append(v.byEnd[end], b)
	}
	v.indexConsumers()
}

func (v *Vhost) indexQueues() {
	v.queues = make(map[string]*broker.QueueInfo, len(v.Queues))
	for i := range v.Queues {
		q := &v.Queues[i]
		v.queues[q.Name] = q
		// The engine gives its own limits, and what the broker reports wins.
		if q.Limits == nil && !q.Opaque {
			v.Rulebook().Configure(q)
			q.PoliciesUnknown = q.PoliciesUnknown || v.Lacks(Policies) != ""
		}
	}
}

func (v *Vhost) indexExchanges() {
	v.exchanges = make(map[string]*broker.ExchangeInfo, len(v.Exchanges))
	v.alternates = map[string]string{}
	v.doubtful = map[string]bool{}
	for i, x := range v.Exchanges {
		v.exchanges[x.Name] = &v.Exchanges[i]
		alternate, certain := v.Rulebook().AlternateOf(x)
		if alternate != nil {
			v.alternates[x.Name] = *alternate
		}
		if !certain {
			v.doubtful[x.Name] = true
		}
	}
}

// AddBindings adds those that the vhost does not have yet.
func (v *Vhost) AddBindings(more []broker.Binding) {
	if len(v.Bindings) == 0 {
		v.Bindings = more
		return
	}
	has := make(map[string]bool, len(v.Bindings))
	for _, b := range v.Bindings {
		has[b.ID()] = true
	}
	v.Bindings = append(v.Bindings, slices.DeleteFunc(more, func(b broker.Binding) bool { return has[b.ID()] })...)
}

// Exchange returns the exchange of that name, or nil.
func (v *Vhost) Exchange(name string) *broker.ExchangeInfo { return v.exchanges[name] }

// Queue returns the queue of that name, or nil.
func (v *Vhost) Queue(name string) *broker.QueueInfo { return v.queues[name] }

// TypeOf returns an exchange's type, or "" if there is no such exchange.
func (v *Vhost) TypeOf(exchange string) broker.ExchangeType {
	if x := v.exchanges[exchange]; x != nil {
		return x.Type
	}
	return ""
}

// AlternateOf returns an exchange's alternate, whether an argument or a policy names that.
func (v *Vhost) AlternateOf(exchange string) (alternate string, has bool) {
	alternate, has = v.alternates[exchange]
	return alternate, has
}

// WithAlternates returns an exchange, its alternate, that one's alternate and so on, each once.
func (v *Vhost) WithAlternates(exchange string) []string {
	chain := []string{exchange}
	for {
		next, has := v.alternates[chain[len(chain)-1]]
		if !has || slices.Contains(chain, next) {
			return chain
		}
		chain = append(chain, next)
	}
}

// BindingsFrom returns the bindings that lead from an exchange.
func (v *Vhost) BindingsFrom(exchange string) []broker.Binding { return v.bySource[exchange] }

// BindingsTo returns the bindings that lead to a queue or an exchange.
func (v *Vhost) BindingsTo(kind broker.Kind, name string) []broker.Binding {
	return v.byEnd[broker.Resource{Kind: kind, Name: name}]
}

// Names returns those of the queues, or of the exchanges.
func (v *Vhost) Names(kind broker.Kind) (names []string) {
	if kind == broker.KindQueue {
		for _, q := range v.Queues {
			names = append(names, q.Name)
		}
		return names
	}
	for _, x := range v.Exchanges {
		names = append(names, x.Name)
	}
	return names
}

// UnreadPolicies says which policies are left out because their patterns cannot be read, or returns "".
func (v *Vhost) UnreadPolicies() string {
	unread := v.Rulebook().Unread()
	if len(unread) == 0 {
		return ""
	}
	return "the pattern of policy " + strings.Join(unread, ", ") + " cannot be read"
}
