package why

import (
	"slices"

	"stompsh/gateway/broker"
)

func (q subject) self() broker.Resource { return broker.Resource{Kind: broker.KindQueue, Name: q.Name} }

// drainers describes the shovels that lead from the queue.
func (q subject) drainers() (names []string) {
	for _, link := range q.vhost.Links {
		if link.From == q.self() {
			names = append(names, link.Kind+" "+link.Name)
		}
	}
	return names
}

// feeders describes the shovels and upstreams that lead to the queue, or to one of its exchanges.
func (q subject) feeders() (names []string) {
	for _, link := range q.vhost.Links {
		feedsExchange := slices.ContainsFunc(q.bindings(), func(b broker.Binding) bool {
			return link.To == broker.Resource{Kind: broker.KindExchange, Name: b.Source}
		})
		feeds := link.To == q.self() || feedsExchange || link.Kind == "upstream" && q.isFederatedFrom(link.Name)
		if feeds && link.From != q.self() {
			names = append(names, link.Kind+" "+link.Name)
		}
	}
	return names
}

// isFederatedFrom reports whether the policy of the queue, or of one of its exchanges, names an upstream.
func (q subject) isFederatedFrom(upstream string) bool {
	namesUpstream := func(fitting []broker.Policy) bool {
		at := slices.IndexFunc(fitting, func(p broker.Policy) bool { return !p.Operator })
		if at < 0 {
			return false
		}
		one, _ := fitting[at].Definition.Text("federation-upstream")
		set, _ := fitting[at].Definition.Text("federation-upstream-set")
		return one == upstream || set == "all"
	}
	rules := q.vhost.Rulebook()
	return namesUpstream(rules.FittingQueue(q.QueueInfo)) ||
		slices.ContainsFunc(q.bindings(), func(b broker.Binding) bool { return namesUpstream(rules.FittingExchange(b.Source)) })
}
