package board

import (
	"context"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/secret"
	"stompsh/shell/internal/target"
	"stompsh/shell/internal/topo"
)

// The types in this file are what the page draws. page/types.js describes them for its side.

type scene struct {
	Exchanges []exchange `json:"exchanges"`
	Queues    []queue    `json:"queues"`
	Consumers []consumer `json:"consumers"`
	Links     []link     `json:"links"`
}

type exchange struct {
	Name    string              `json:"name"`
	Type    broker.ExchangeType `json:"type"`
	BuiltIn bool                `json:"builtIn"`
}

type queue struct {
	Name    string       `json:"name"`
	Private bool         `json:"private"`
	Ready   broker.Count `json:"ready"`
	Unacked broker.Count `json:"unacked"`
	In      float64      `json:"in"`
	Out     float64      `json:"out"`
}

type consumer struct {
	Queue    string       `json:"queue"`
	Client   string       `json:"client"`
	Tag      string       `json:"tag"`
	Prefetch int          `json:"prefetch"`
	Unacked  broker.Count `json:"unacked"`
	Active   bool         `json:"active"`
}

// link joins two nodes, each of which is named by its kind, a colon and its name.
type link struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Kind is binding, alternate or dead-letter.
	Kind  string `json:"kind"`
	Label string `json:"label"`
}

func node(kind broker.Kind, name string) string { return string(kind) + ":" + name }

func linkOf(b broker.Binding) link {
	l := link{From: node(broker.KindExchange, b.Source), To: node(b.To, b.Destination), Kind: "binding", Label: b.Key}
	if len(b.Arguments) > 0 {
		l.Label = render.Arguments(withoutSecrets(b.Arguments))
	}
	return l
}

// withoutSecrets hides the values whose names suggest a secret, and the passwords in other text, at any depth.
func withoutSecrets(headers broker.Table) broker.Table {
	isSecret := func(f broker.Field) bool { return secret.IsSecretHeader(f.Name) }
	return secret.Masker{IsSecret: isSecret, HideIn: secret.Hide}.Table(headers)
}

func survey(ctx context.Context, t *target.Target, vhost string) (*topo.Vhost, scene, error) {
	s := scene{[]exchange{}, []queue{}, []consumer{}, []link{}}
	v, err := topo.Fetch(ctx, t, broker.Vhost{Name: vhost})
	if err != nil {
		return nil, s, err
	}
	// A broker without statistics has neither, and its topology is still worth showing.
	traffic, _ := t.AdminFor(vhost).Traffic(ctx)
	consumers, _ := consumersOf(ctx, t, vhost)
	for _, x := range v.Exchanges {
		s.Exchanges = append(s.Exchanges, exchange{x.Name, x.Type, x.BuiltIn()})
		if alternate, has := v.Alternates[x.Name]; has {
			s.Links = append(s.Links, link{node(broker.KindExchange, x.Name), node(broker.KindExchange, alternate), "alternate", "alternate"})
		}
	}
	for _, b := range v.Bindings {
		s.Links = append(s.Links, linkOf(b))
	}
	for _, q := range v.Queues {
		rate := traffic.Rates[q.Name]
		s.Queues = append(s.Queues, queue{q.Name, q.Exclusive, q.Ready, q.Unacked, rate.In, rate.Out})
		if to := q.Limits.DeadLetterExchange; to != nil {
			s.Links = append(s.Links, link{node(broker.KindQueue, q.Name), node(broker.KindExchange, *to), "dead-letter", "dead letters"})
		}
	}
	for _, c := range consumers {
		s.Consumers = append(s.Consumers, consumer{c.Queue, topo.ClientName(c.Connection), c.Tag, c.Prefetch, c.Unacked, c.Active})
	}
	return v, s, nil
}

func consumersOf(ctx context.Context, t *target.Target, vhost string) ([]broker.ConsumerInfo, error) {
	if api := t.APIFor(vhost); api != nil {
		return api.NamedConsumers(ctx)
	}
	return t.AdminFor(vhost).Consumers(ctx)
}

type move struct {
	Number   uint64              `json:"number"`
	Kind     broker.MovementKind `json:"kind"`
	Client   string              `json:"client"`
	Consumer string              `json:"consumer"`
	Queue    string              `json:"queue"`
	Reason   string              `json:"reason"`
	Queues   []string            `json:"queues"`
	Links    []link              `json:"links"`
	message
	Size int `json:"size"`
}

// message is also what the page sends, to have it explained or published.
type message struct {
	Exchange string       `json:"exchange"`
	Key      string       `json:"key"`
	Headers  broker.Table `json:"headers"`
	Body     string       `json:"body"`
}

const shownBody = 2 << 10

func moveOf(m broker.Movement) move {
	shown := move{
		Number: m.Number, Kind: m.Kind, Client: topo.ClientName(m.Client), Consumer: m.Consumer, Queue: m.Queue, Reason: m.Reason,
		Queues: append([]string{}, m.Queues...), Links: []link{}, Size: m.Size,
		message: message{m.Message.Exchange, m.Message.RoutingKey, withoutSecrets(m.Message.Headers), render.Preview(m.Message.Body, shownBody)},
	}
	for _, b := range m.Bindings {
		shown.Links = append(shown.Links, linkOf(b))
	}
	return shown
}

// bindingsOf lists the bindings that a route follows.
func bindingsOf(hop *broker.Hop) (all []broker.Binding) {
	if hop == nil {
		return nil
	}
	for _, edge := range hop.Matched {
		all = append(append(all, edge.Binding), bindingsOf(edge.Next)...)
	}
	if hop.Alternate != nil {
		all = append(all, bindingsOf(hop.Alternate.Next)...)
	}
	return all
}
