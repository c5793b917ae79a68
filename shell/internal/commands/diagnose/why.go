package diagnose

import (
	"context"
	"slices"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/inspect"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/lint"
	"stompsh/shell/internal/target"
	"stompsh/shell/internal/triage"
)

func whyCommand() *interp.Entry {
	return &interp.Entry{
		Spec: command.Spec{
			Name: "why", Summary: "Say why a queue is growing, stuck or empty",
			Detail:   "It then gives the evidence, and says what it could not see. On a live broker it needs --api.",
			Params:   command.Params{command.Required("QUEUE", command.Queue)},
			Examples: append(slices.Clip(stuckExample), "why jobs"),
		},
		Needs: target.Admin, Run: runWhy,
	}
}

// inquiry gathers the facts about one queue.
type inquiry struct {
	triage.Facts
	view     inspect.View
	operator broker.Operator
	unseen   []string
}

func runWhy(ctx context.Context, call *interp.Call) error {
	operator, err := call.Conn.Operator()
	if err != nil {
		return err
	}
	view, err := call.Conn.Inspect().View(ctx)
	if err != nil {
		return err
	}
	q := &inquiry{view: view, operator: operator}
	if err := q.lookAtQueue(ctx, call.QueueName("QUEUE")); err != nil {
		return err
	}
	for _, look := range []func(context.Context) error{q.lookAtAlarms, q.lookAtConsumers, q.lookAtBindings} {
		if err := look(ctx); err != nil {
			return err
		}
	}
	q.lookAtLinks(ctx, call.Conn.Target)
	q.Detailed = true
	d := triage.Diagnose(q.Facts)
	d.Evidence = q.Evidence()
	d.Unseen = q.unseen
	call.Emit(d)
	return nil
}

func (q *inquiry) lookAtQueue(ctx context.Context, name string) error {
	info, err := q.view.Queue(ctx, name)
	if err != nil {
		return err
	}
	q.Activity, err = q.operator.Activity(ctx, name)
	q.QueueInfo = info // Its counts are fresher than the statistics.
	if !q.RatesKnown {
		q.unseen = append(q.unseen, "rates, since the broker has no statistics for the queue")
	}
	if q.Ready.N > 0 && q.HeadAge == nil {
		q.unseen = append(q.unseen, "the age of the oldest message, which RabbitMQ knows only from a timestamp property")
	}
	if q.PublishersGuessed {
		q.unseen = append(q.unseen, "which clients publish to this queue; proxy can show that")
	}
	return err
}

func (q *inquiry) lookAtAlarms(ctx context.Context) error {
	health, err := q.operator.Health(ctx)
	q.Alarms = health.Alarms
	if !health.AlarmsKnown {
		q.unseen = append(q.unseen, unseenAlarms)
	}
	return err
}

func (q *inquiry) lookAtConsumers(ctx context.Context) error {
	all, err := q.view.Consumers(ctx)
	q.Readers = slices.DeleteFunc(all, func(c broker.ConsumerInfo) bool { return c.Queue != q.Name })
	if q.Consumers.Known && !q.Consumers.Lagging && q.Consumers.N == 0 {
		q.Readers = nil // They have left since the statistics were taken.
	}
	if hidden := q.view.HiddenClients(ctx); hidden != "" {
		q.unseen = append(q.unseen, hidden)
	} else if len(q.Readers) < q.Consumers.N {
		q.unseen = append(q.unseen, "consumers that came within the last 5 s")
	}
	return err
}

func (q *inquiry) lookAtBindings(ctx context.Context) error {
	var err error
	q.Bindings, err = q.view.BindingsTo(ctx, broker.KindQueue, q.Name)
	if err != nil || len(q.Bindings) == 0 {
		return err
	}
	exchanges, err := q.view.Exchanges(ctx)
	types := map[string]broker.ExchangeType{}
	for _, x := range exchanges {
		types[x.Name] = x.Type
	}
	for _, b := range q.Bindings {
		if code, text := lint.KeyMistake(types[b.Source], b.Key); code != "" {
			q.BindingMistakes = append(q.BindingMistakes, "it is bound to "+b.Source+", but "+text)
		}
	}
	return err
}

func (q *inquiry) lookAtLinks(ctx context.Context, t *target.Target) {
	links, err := q.operator.Links(ctx)
	if err != nil {
		q.unseen = append(q.unseen, "shovels and upstreams, which take the policymaker tag")
	}
	if len(links) == 0 {
		return
	}
	self := broker.Resource{Kind: broker.KindQueue, Name: q.Name}
	var sources []broker.Exchange
	for _, b := range q.Bindings {
		sources = append(sources, broker.Exchange{Name: b.Source})
	}
	policies, _ := q.view.Policies(ctx) // Without them, no upstream is known to apply.
	release, _ := t.Release(ctx)
	fitting := gateway.MatchPolicies(release, policies, []broker.QueueInfo{q.QueueInfo}, sources)
	for _, link := range links {
		name := link.Kind + " " + link.Name
		feedsExchange := slices.ContainsFunc(sources, func(x broker.Exchange) bool {
			return link.To == broker.Resource{Kind: broker.KindExchange, Name: x.Name}
		})
		switch {
		case link.From == self:
			q.Drainers = append(q.Drainers, name)
		case link.To == self, feedsExchange, link.Kind == "upstream" && federates(fitting, link.Name):
			q.Feeders = append(q.Feeders, name)
		}
	}
}

// federates reports whether the policy of a queue, or of one of its exchanges, names an upstream.
func federates(fitting map[broker.Resource][]broker.Policy, upstream string) bool {
	for _, policies := range fitting {
		at := slices.IndexFunc(policies, func(p broker.Policy) bool { return !p.Operator })
		if at < 0 {
			continue
		}
		one, _ := policies[at].Definition.Text("federation-upstream")
		set, _ := policies[at].Definition.Text("federation-upstream-set")
		if one == upstream || set == "all" {
			return true
		}
	}
	return false
}
