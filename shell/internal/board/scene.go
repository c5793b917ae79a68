package board

import (
	"context"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/shell/internal/analysis/graph"
	"stompsh/shell/internal/analysis/why"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/secret"
)

// The types in this file and in moves.go are what the page draws. page/types.js describes them for its side.

type scene struct {
	Exchanges []exchange
	Queues    []queue
	Consumers []consumer
	Links     []link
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
	// Trouble is the verdict of status, if that would list the queue.
	Trouble string `json:"trouble"`
	// Waiting is nil where the messages cannot be seen.
	Waiting []waiting `json:"waiting"`
}

// shownWaiting is how many of a queue's ready messages the scene has.
const shownWaiting = 5

type waiting struct {
	Number uint64 `json:"number"`
	Label  string `json:"label"`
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
	// Kind is binding, alternate, dead-letter, or plain for a way through the default exchange.
	Kind  string `json:"kind"`
	Label string `json:"label"`
}

func node(kind broker.Kind, name string) string { return string(kind) + ":" + name }

// shownLabel limits a binding's label, in bytes. The page has room for less than that.
const shownLabel = 255

func linkOf(b broker.Binding) link {
	label := b.Key
	if len(b.Arguments) > 0 {
		label = render.Arguments(secret.Without(nil, b.Arguments))
	}
	label = strings.ToValidUTF8(label[:min(len(label), shownLabel)], "")
	return link{From: node(broker.KindExchange, b.Source), To: node(b.To, b.Destination), Kind: "binding", Label: label}
}

func alternateLink(exchange, alternate string) link {
	return link{From: node(broker.KindExchange, exchange), To: node(broker.KindExchange, alternate), Kind: "alternate", Label: "alternate"}
}

// wholeTopology loads the evidence for verdicts into a snapshot that has every exchange and binding already.
type wholeTopology struct{ inspect.Vhost }

func (wholeTopology) AddDeadLetterRoutes(context.Context, *snapshot.Vhost) error { return nil }

// survey reads a vhost's topology and counts from the broker, and has its queues judged.
func survey(ctx context.Context, t *target.Target, vhost string, secrets *secret.Masker) (*snapshot.Vhost, scene, error) {
	look := inspect.Vhost{Name: vhost, Target: t}
	v, err := look.Load(ctx, graph.Parts|why.Parts)
	if err != nil {
		return nil, scene{}, err
	}
	var lines map[string][]engine.Waiting
	if t.Engine != nil {
		lines = t.Engine.View(vhost).Waiting(shownWaiting)
	}
	verdicts, err := why.Judge(ctx, wholeTopology{look}, v, v.Names(broker.KindQueue))
	if err != nil {
		// A queue may have been deleted since it was listed. The figures are still good, and so are most verdicts.
		verdicts = why.DiagnoseEach(v, v.Names(broker.KindQueue))
	}
	troubles := map[string]string{}
	for _, d := range why.NeedingAttention(verdicts) {
		troubles[d.Queue] = d.State + ": " + d.Text
	}
	s := sceneOf(v)
	for i := range s.Queues {
		q := &s.Queues[i]
		q.Trouble = troubles[q.Name]
		if lines != nil {
			q.Waiting = []waiting{}
		}
		for _, w := range lines[q.Name] {
			q.Waiting = append(q.Waiting, waiting{w.Number, labelOf(w.Message, secrets)})
		}
	}
	return v, s, nil
}

func sceneOf(v *snapshot.Vhost) (s scene) {
	for _, x := range v.Exchanges {
		s.Exchanges = append(s.Exchanges, exchange{x.Name, x.Type, x.BuiltIn()})
		if alternate, has := v.AlternateOf(x.Name); has {
			s.Links = append(s.Links, alternateLink(x.Name, alternate))
		}
	}
	for _, b := range v.Bindings {
		s.Links = append(s.Links, linkOf(b))
	}
	for _, q := range v.Queues {
		rate := event.RatesOf(q.Flow)
		s.Queues = append(s.Queues, queue{Name: q.Name, Private: q.Exclusive, Ready: q.Ready, Unacked: q.Unacked, In: rate.In, Out: rate.Out})
		if name := q.Limits.DeadLetterExchange; name != nil {
			from, to := node(broker.KindQueue, q.Name), node(broker.KindExchange, *name)
			s.Links = append(s.Links, link{From: from, To: to, Kind: "dead-letter", Label: "dead letters"})
			if key := q.Limits.DeadLetterKey; *name == "" && key != nil {
				// The default exchange has no binding that would show where they go on to.
				s.Links = append(s.Links, link{From: to, To: node(broker.KindQueue, *key), Kind: "plain"})
			}
		}
	}
	for _, c := range v.Consumers {
		s.Consumers = append(s.Consumers, consumer{c.Queue, snapshot.ClientName(c.Connection), c.Tag, c.Prefetch, c.Unacked, c.Active})
	}
	return s
}

// withoutMessages returns the scene as it is shown to someone who may not read messages.
func (s scene) withoutMessages() scene {
	s.Queues = slices.Clone(s.Queues)
	for i := range s.Queues {
		s.Queues[i].Waiting = nil
	}
	return s
}
