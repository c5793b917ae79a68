package guard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

// This file judges clean-up. No step's words ask for that, and nobody can be asked, so it may remove only what is
// still the test's alone. Each method returns the reason that a thing must stay, or "" if it may go.
// The test's own connections must have been closed.

// Work is what the guard needs to know of a test that has ended.
type Work interface {
	// Bound reports whether the test has made a binding.
	Bound(b broker.Binding) bool
	// Removes reports whether a queue or an exchange is the test's, and is about to go.
	Removes(r broker.Resource) bool
}

// RemovingQueue judges the deletion of a queue by the clients that use it. Its messages are left to the caller,
// who alone knows what the test has sent.
func (g Guard) RemovingQueue(ctx context.Context, name string, test Work) (_ broker.QueueInfo, stays string, _ error) {
	seen, q, err := g.Vhost.LoadQueue(ctx, name, snapshot.Counts|snapshot.Bindings)
	if err != nil || q.Exclusive {
		return q, "", err
	}
	if q.Type == "" {
		q.Type, _ = g.Vhost.QueueType(ctx, name) // It then stays unknown.
	}
	// The list of consumers is less late than their count, and a new queue has no count.
	if !seen.Partial && (!q.Consumers.Known() || q.Consumers.Lagging()) {
		if err := g.Vhost.Add(ctx, seen, snapshot.Consumers); err != nil {
			return q, "", err
		}
		if seen.Lacks(snapshot.Consumers) == "" {
			q.Consumers = broker.Counted(len(seen.ConsumersOf(name))).Lagged()
		}
	}
	switch {
	case q.Consumers.Exceeds(0):
		return q, "another client consumes from it", nil
	case q.Unacked.Exceeds(0) && !q.Unacked.Lagging():
		return q, "another client holds " + wording.Known(q.Unacked, "message") + " of it", nil
	case seen.Partial:
		return q, "", nil
	case !q.Consumers.Known() && q.Type != broker.Classic: // A classic queue itself refuses to go while it has one.
		return q, "its consumers cannot be seen: " + q.Consumers.Why(), nil
	}
	return q, boundByOthers(seen.BindingsTo(broker.KindQueue, name), test), nil
}

func boundByOthers(bindings []broker.Binding, test Work) string {
	for _, b := range bindings {
		if !test.Bound(b) {
			return "another client has bound " + nameBinding(b, "to")
		}
	}
	return ""
}

// RemovingExchange judges the deletion of an exchange. Without the API it sees no binding,
// so the caller must delete on the condition that the exchange is unused.
func (g Guard) RemovingExchange(ctx context.Context, name string, test Work) (stays string, _ error) {
	seen, err := g.Vhost.Whole().LoadExchange(ctx, name)
	if errors.Is(err, target.ErrNeedsAPI) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return boundByOthers(slices.Concat(seen.BindingsFrom(name), seen.BindingsTo(broker.KindExchange, name)), test), nil
}

// RemovingBindings judges the end of all the test's bindings from an exchange that is not its own.
func (g Guard) RemovingBindings(ctx context.Context, exchange string, test Work) (stays string, _ error) {
	if (broker.Exchange{Name: exchange}).BuiltIn() {
		return "", nil
	}
	seen, err := g.Vhost.Whole().LoadExchange(ctx, exchange)
	if errors.Is(err, target.ErrNeedsAPI) {
		if g.Vhost.Target.Can(target.AMQP) && g.Vhost.IsAutoDeleteExchange(ctx, exchange) {
			return fmt.Sprintf("the auto-delete exchange %s might go with it (only the management API tells)", exchange), nil
		}
		return "", nil
	}
	if err != nil {
		return "", err
	}
	outlets := seen.OutletsOf(exchange)
	if outlets.Exchange.AutoDelete && len(outlets.Bindings) > 0 && boundByOthers(outlets.Bindings, test) == "" {
		return fmt.Sprintf("the auto-delete exchange %s would go with it", exchange), nil
	}
	return "", nil
}

// RestoringPolicy judges putting back what a policy's name stood for, which is nil for nothing. That may take away a
// dead-letter exchange which the test gave, but must not drop the messages that have gathered under the test's limits.
// set holds the definitions that the test has given it.
func (g Guard) RestoringPolicy(
	ctx context.Context, named broker.Policy, before *broker.Policy, set []broker.Table, test Work,
) (stays string, _ error) {
	seen, err := g.Vhost.Load(ctx, policyParts)
	if err != nil {
		return "", err
	}
	policies := withoutPolicy(seen.Policies, named)
	if before != nil {
		policies = append(policies, *before)
		set = append(slices.Clip(set), before.Definition)
	}
	for _, now := range seen.Policies {
		isSame := func(definition broker.Table) bool { return sameJSON(definition, now.Definition) }
		if now.Entry() == named.Entry() && !slices.ContainsFunc(set, isSame) {
			return "another client has set it since", nil
		}
	}
	// Without a ledger no queue is passed over as the run's own. A queue that the test has made may be staying.
	change := g.newPolicyChange(g.Vhost.Whole(), seen, policies)
	change.look = g.Vhost
	change.queues = slices.DeleteFunc(change.queues, func(q queueChange) bool {
		return test.Removes(broker.Resource{Kind: broker.KindQueue, Name: q.before.Name})
	})
	if len(change.queues) == 0 {
		return "", nil
	}
	var clauses []string
	for _, r := range change.dropsNow(ctx) {
		clauses = append(clauses, r.clause())
	}
	if clauses == nil {
		return "", nil
	}
	return "undoing it " + strings.Join(clauses, ", and "), nil
}

func sameJSON(a, b broker.Table) bool {
	return bytes.Equal(broker.FormatJSON(a.Sorted()), broker.FormatJSON(b.Sorted()))
}

// RemovingVhost judges the deletion of the guard's vhost. The caller must have no connection to it.
func (g Guard) RemovingVhost(ctx context.Context, test Work) (stays string, _ error) {
	seen, err := g.Vhost.Whole().Load(ctx, snapshot.Queues|snapshot.Exchanges)
	if err != nil {
		return "", err
	}
	for _, q := range seen.Queues {
		if !test.Removes(broker.Resource{Kind: broker.KindQueue, Name: q.Name}) {
			return "another client uses its queue " + q.Name, nil
		}
	}
	for _, x := range seen.Exchanges {
		if !x.BuiltIn() && !test.Removes(broker.Resource{Kind: broker.KindExchange, Name: x.Name}) {
			return "another client uses its exchange " + x.Name, nil
		}
	}
	open, err := g.Vhost.OpenConnections(ctx)
	if len(open) > 0 {
		return "another client is connected to it", nil
	}
	return "", err
}

// RemovingUser judges the deletion of a user, which would end their connections to some vhosts.
func (g Guard) RemovingUser(ctx context.Context, user string, vhosts []string) (stays string, _ error) {
	for _, name := range vhosts {
		open, err := inspect.Vhost{Name: name, Target: g.Vhost.Target}.OpenConnections(ctx)
		if err != nil {
			return "", err
		}
		if slices.ContainsFunc(open, func(c broker.ConnectionInfo) bool { return c.User == user }) {
			return "another client is logged in as that user", nil
		}
	}
	return "", nil
}

// IsNamedForRun reports whether a name holds ${run}, and so is one that no other client would choose.
func IsNamedForRun(ctx context.Context, name string) bool {
	run := stepOf(ctx).Run
	return run != "" && strings.Contains(name, run)
}
