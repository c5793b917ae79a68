package board

import (
	"context"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/analysis/graph"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/secret"
)

// The types in this file and in moves.go are what the page draws. page/types.js describes them for its side.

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
	// In and Out are nil where they are not known.
	In  *float64 `json:"in"`
	Out *float64 `json:"out"`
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

// shownLabel limits a binding's label, in bytes. The page has room for less than that.
const shownLabel = 255

func unlabelledLinkOf(b broker.Binding) link {
	return link{From: node(broker.KindExchange, b.Source), To: node(b.To, b.Destination), Kind: "binding"}
}

func linkOf(b broker.Binding) link {
	label := b.Key
	if len(b.Arguments) > 0 {
		label = render.Arguments(secret.Without(nil, b.Arguments))
	}
	l := unlabelledLinkOf(b)
	l.Label = strings.ToValidUTF8(label[:min(len(label), shownLabel)], "")
	return l
}

// survey reads a vhost's topology and counts from the broker.
func survey(ctx context.Context, t *target.Target, vhost string) (*snapshot.Vhost, scene, error) {
	s := scene{Exchanges: []exchange{}, Queues: []queue{}, Consumers: []consumer{}, Links: []link{}}
	v, err := inspect.Vhost{Name: vhost, Target: t}.Load(ctx, graph.Parts|snapshot.Rates)
	if err != nil {
		return nil, s, err
	}
	for _, x := range v.Exchanges {
		s.Exchanges = append(s.Exchanges, exchange{x.Name, x.Type, x.BuiltIn()})
		if alternate, has := v.AlternateOf(x.Name); has {
			from, to := node(broker.KindExchange, x.Name), node(broker.KindExchange, alternate)
			s.Links = append(s.Links, link{From: from, To: to, Kind: "alternate", Label: "alternate"})
		}
	}
	for _, b := range v.Bindings {
		s.Links = append(s.Links, linkOf(b))
	}
	for _, q := range v.Queues {
		rate := event.RatesOf(q.Flow)
		s.Queues = append(s.Queues, queue{q.Name, q.Exclusive, q.Ready, q.Unacked, rate.In, rate.Out})
		if name := q.Limits.DeadLetterExchange; name != nil {
			from, to := node(broker.KindQueue, q.Name), node(broker.KindExchange, *name)
			s.Links = append(s.Links, link{From: from, To: to, Kind: "dead-letter", Label: "dead letters"})
		}
	}
	for _, c := range v.Consumers {
		s.Consumers = append(s.Consumers, consumer{c.Queue, snapshot.ClientName(c.Connection), c.Tag, c.Prefetch, c.Unacked, c.Active})
	}
	return v, s, nil
}
