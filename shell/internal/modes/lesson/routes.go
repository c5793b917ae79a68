package lesson

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/analysis/diff"
	"stompsh/shell/internal/analysis/graph"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

// routesWord passes if an exchange routes as it does after the task's solution: every key, or those that fit a pattern.
var routesWord = &interp.Entry{
	Spec: params.Spec{
		Name:   "routes",
		Params: params.Params{params.Required("EXCHANGE", params.Exchange), params.Remaining("PATTERN", params.Text)},
	},
	Traits:  interp.Expectation,
	Control: runRoutes,
}

// routeJudge is the observer through which the routes steps of a check get the solution's routing.
type routeJudge struct {
	interp.Hooks
	// wanted holds what the solution's check found at each routes step. While isSolution is true, they are being added.
	wanted     []wantedRoutes
	isSolution bool
	// given names the queues that were there before the task. Only the others may have names of the learner's choice.
	given []string
}

// wantedRoutes is the solution's topology, and the exchange from which it is compared.
type wantedRoutes struct {
	topology *snapshot.Vhost
	exchange string
}

// misrouted is a message that goes another way than it does after the solution.
type misrouted struct {
	event.RouteChange
	route broker.Route
}

func (m *misrouted) Error() string {
	message := "the key " + syntax.Quote(m.Key)
	if len(m.Headers) > 0 {
		message = "a message with " + wording.If(m.route.From.Type != broker.Headers, "%s and ", message) + render.Arguments(m.Headers)
	}
	return message + " should " + wording.If(m.Reaches, "not ") + "reach " + m.Queue + "."
}

// isSurplus is false for a message that has taken an alternate, because a binding that matched it would end that.
func (m *misrouted) isSurplus() bool {
	for hop := range m.route.Hops() {
		if hop.Alternate != nil && hop.Alternate.Next != nil {
			return false
		}
	}
	return m.Reaches
}

func (m *misrouted) details() []string {
	return render.Lines(event.Explanation{Key: m.Key, Route: m.route, Shown: graph.QueuesShown})
}

func runRoutes(ctx context.Context, call *interp.Call, s *interp.Session) error {
	judge, err := observerOfCheck[*routeJudge](s, "routes")
	if err != nil {
		return err
	}
	got, err := topologyOf(ctx, s)
	if err != nil {
		return err
	}
	exchange := call.Text("EXCHANGE")
	if _, err := got.Explain(&broker.Message{Exchange: exchange}, 0); err != nil {
		return err // The exchange is missing, or nobody can publish to it.
	}
	if judge.isSolution {
		judge.wanted = append(judge.wanted, wantedRoutes{got, exchange})
		// If even the solution cannot be compared with itself, no answer could pass, and its author must be told.
		_, err := diff.RoutesFrom(ctx, got, got, exchange, call.Texts("PATTERN"))
		return err
	}
	if len(judge.wanted) == 0 {
		return errors.New("the lesson's own solution does not get as far as this")
	}
	wanted := judge.wanted[0].topology
	judge.wanted = judge.wanted[1:]
	return judge.compare(ctx, wanted, got, exchange, call.Texts("PATTERN"))
}

// compare returns a *misrouted if the topologies route differently.
func (j *routeJudge) compare(ctx context.Context, wanted, got *snapshot.Vhost, exchange string, patterns []string) error {
	differences := func(v *snapshot.Vhost) ([]event.RouteChange, error) {
		return diff.RoutesFrom(ctx, v, got, exchange, patterns)
	}
	for _, own := range wanted.Names(broker.KindQueue) {
		if got.Queue(own) != nil || slices.Contains(j.given, own) {
			continue
		}
		// The learner may have this queue under another name. It is taken to be the new one that routes most like it.
		fewest, err := differences(wanted)
		if err != nil {
			return err
		}
		best := wanted
		for _, other := range got.Names(broker.KindQueue) {
			if wanted.Queue(other) != nil || slices.Contains(j.given, other) {
				continue
			}
			renamed := withQueueNames(wanted, map[string]string{own: other})
			found, err := differences(renamed)
			if err != nil {
				return err
			}
			if best == wanted || len(found) < len(fewest) {
				best, fewest = renamed, found
			}
		}
		wanted = best
	}
	found, err := differences(wanted)
	if err != nil || len(found) == 0 {
		return err
	}
	// A message too many comes first, because a further binding seldom mends it.
	first := found[max(0, slices.IndexFunc(found, func(c event.RouteChange) bool { return c.Reaches }))]
	m := &broker.Message{Exchange: exchange, RoutingKey: first.Key, Properties: broker.Properties{Headers: first.Headers}}
	route, err := got.Explain(m, graph.MissesShown)
	if err != nil {
		return err
	}
	return &misrouted{first, route}
}

// topologyOf copies the routing of the current vhost.
func topologyOf(ctx context.Context, s *interp.Session) (*snapshot.Vhost, error) {
	v, err := s.Hub.Current.Inspect().Load(ctx, snapshot.Topology)
	if err != nil {
		return nil, err
	}
	return withQueueNames(v, privateQueueNames(s)), nil
}

// privateQueueNames names each private queue after its subscription, since the broker's own name depends on what came before.
func privateQueueNames(s *interp.Session) map[string]string {
	names := map[string]string{}
	for _, sub := range activeSubs(s.Hub) {
		if sub.Private() {
			names[sub.Queue.Name] = "the queue of " + sub.ID + wording.If(sub.Conn != s.Hub.Conns()[0], " on %s", sub.Conn.Name)
		}
	}
	return names
}

// withQueueNames returns a copy of a topology in which some queues have other names.
func withQueueNames(v *snapshot.Vhost, names map[string]string) *snapshot.Vhost {
	d := v.Definitions()
	for i, q := range d.Queues {
		d.Queues[i].Name = cmp.Or(names[q.Name], q.Name)
		d.Queues[i].Exclusive = false // diff passes over exclusive queues.
	}
	d.Bindings = slices.Clone(d.Bindings)
	for i, b := range d.Bindings {
		if b.To == broker.KindQueue {
			d.Bindings[i].Destination = cmp.Or(names[b.Destination], b.Destination)
		}
	}
	return snapshot.FromDefinitions(v.Broker.Rules, d).Vhosts[0]
}
