package intercept

import (
	"context"
	"strings"

	"stompsh/frames"
	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/dialect"
	"stompsh/shell/internal/inspect"
	"stompsh/shell/internal/target"
)

// Guard enforces --read-only in one vhost. It lets through only what touches nothing but this shell's
// own private queues. On a broker that is not read-only it wraps nothing.
//
// Each wrapper spells out every method that writes. TestEveryWriteIsGuarded fails if an interface gains another.
type Guard struct{ Vhost inspect.Vhost }

func (g Guard) off() bool { return g.Vhost.Target.Can(target.Write) }

func (g Guard) refuse(format string, args ...any) error {
	return g.Vhost.Target.RequireWrite(format, args...)
}

// checkQueue refuses an action on any queue but the shell's own private ones.
func (g Guard) checkQueue(verb, name string) error {
	if g.Vhost.Ledger.OwnerOf(name) != "" {
		return nil
	}
	return g.refuse("%s the shared queue %s", verb, name)
}

// checkSource refuses to touch the bindings of an exchange that would be deleted when the last one goes.
func (g Guard) checkSource(ctx context.Context, exchange string) error {
	outlets, err := g.Vhost.OutletsOf(ctx, exchange)
	if err != nil {
		return err
	}
	if outlets.DiesWithBinding() {
		return g.refuse("in the end delete %s, which is auto-delete and has no other binding", exchange)
	}
	return nil
}

// checkDiversion refuses a binding that would change where other clients' messages go.
func (g Guard) checkDiversion(ctx context.Context, b broker.Binding) error {
	outlets, err := g.Vhost.OutletsOf(ctx, b.Source)
	if err != nil {
		return err
	}
	if harm := outlets.Diversion(b); harm != "" {
		return g.refuse("%s", harm)
	}
	return nil
}

// isStream reports whether a queue is known to be a stream, which may be read since it gives nothing up.
func (g Guard) isStream(ctx context.Context, queue string) bool {
	kind, _ := g.Vhost.QueueType(ctx, queue)
	return kind == broker.Stream
}

// lastingHeader returns a header that makes a subscription's queue shared or lasting, or lets it publish, or "".
func lastingHeader(h frames.Headers) string {
	for _, name := range []string{"x-queue-name", "auto-delete", "x-dead-letter-exchange"} {
		if h.Has(name) {
			return name
		}
	}
	return dialect.DurableHeaderIn(h)
}

// CheckFrame refuses any SEND. Over STOMP, where the broker does the declaring, it also stands in for the wrappers.
func (g Guard) CheckFrame(ctx context.Context, r gateway.Request) error {
	if g.off() {
		return nil
	}
	if r.Command == frames.Send {
		return g.refuse("publish")
	}
	if g.Vhost.Target.Can(target.AMQP) || r.Command != frames.Subscribe && r.Command != frames.Unsubscribe {
		return nil
	}
	if name := lastingHeader(r.Headers); name != "" {
		return g.refuse("let the header %s reach beyond a private queue", name)
	}
	if r.Command == frames.Subscribe {
		return g.checkSubscribe(ctx, r)
	}
	return nil
}

func (g Guard) checkSubscribe(ctx context.Context, r gateway.Request) error {
	destination := r.Headers.Get("destination")
	plan, _ := gateway.Plan(r) // A destination that RabbitMQ does not have gives an empty plan.
	if strings.HasPrefix(destination, "/amq/queue/") && g.isStream(ctx, plan.Queue.Name) {
		return nil
	}
	private := strings.HasPrefix(destination, "/topic/") || strings.HasPrefix(destination, "/exchange/")
	// ActiveMQ reads "/topic/a,/queue/b" and "/topic/a,queue://b" as two destinations.
	if !private || strings.Contains(destination, ",") || strings.Contains(destination, "://") {
		return g.refuse("take messages from %s", destination)
	}
	if plan.Binding == nil {
		return nil
	}
	if err := g.checkSource(ctx, plan.Binding.Source); err != nil {
		return err
	}
	return g.checkDiversion(ctx, *plan.Binding)
}

// Topology guards declaring, deleting and binding.
func (g Guard) Topology(inner broker.Topology) broker.Topology {
	if g.off() {
		return inner
	}
	return guardedTopology{inner, g}
}

type guardedTopology struct {
	broker.Topology
	guard Guard
}

func (t guardedTopology) DeclareExchange(_ context.Context, x broker.Exchange) (bool, error) {
	return false, t.guard.refuse("declare the exchange %s", x.Name)
}

func (t guardedTopology) DeleteExchange(_ context.Context, name string, _ broker.Condition) error {
	return t.guard.refuse("delete the exchange %s", name)
}

func (t guardedTopology) DeclareQueue(ctx context.Context, q broker.Queue) (broker.QueueStatus, error) {
	switch {
	case !q.Exclusive:
		return broker.QueueStatus{}, t.guard.refuse("declare or use the shared queue %s", q.Name)
	case q.Arguments.Get("x-dead-letter-exchange") != nil:
		return broker.QueueStatus{}, t.guard.refuse("publish dead letters")
	case q.Arguments.Get("x-overflow") != nil:
		return broker.QueueStatus{}, t.guard.refuse("risk nacking other clients' publishes")
	}
	return t.Topology.DeclareQueue(ctx, q)
}

func (t guardedTopology) DeleteQueue(ctx context.Context, name string, only broker.Condition) (int, error) {
	if err := t.guard.checkQueue("delete", name); err != nil {
		return 0, err
	}
	return t.Topology.DeleteQueue(ctx, name, only)
}

func (t guardedTopology) PurgeQueue(ctx context.Context, name string) (int, error) {
	if err := t.guard.checkQueue("purge", name); err != nil {
		return 0, err
	}
	return t.Topology.PurgeQueue(ctx, name)
}

func (t guardedTopology) Bind(ctx context.Context, b broker.Binding) error {
	if err := t.checkEnds(ctx, b); err != nil {
		return err
	}
	if err := t.guard.checkDiversion(ctx, b); err != nil {
		return err
	}
	return t.Topology.Bind(ctx, b)
}

func (t guardedTopology) Unbind(ctx context.Context, b broker.Binding) error {
	if err := t.checkEnds(ctx, b); err != nil {
		return err
	}
	return t.Topology.Unbind(ctx, b)
}

func (t guardedTopology) checkEnds(ctx context.Context, b broker.Binding) error {
	if b.To == broker.KindExchange {
		return t.guard.refuse("change the bindings of the exchange %s", b.Destination)
	}
	if err := t.guard.checkQueue("change the bindings of", b.Destination); err != nil {
		return err
	}
	return t.guard.checkSource(ctx, b.Source)
}

// Messaging guards publishing and taking messages.
func (g Guard) Messaging(inner Messaging) Messaging {
	if g.off() {
		return inner
	}
	return guardedMessaging{inner, g}
}

type guardedMessaging struct {
	Messaging
	guard Guard
}

func (m guardedMessaging) Publish(_ context.Context, message *broker.Message, confirm func(broker.Outcome)) {
	confirm(broker.Outcome{Message: message, Err: m.guard.refuse("publish")})
}

func (m guardedMessaging) Consume(
	ctx context.Context, spec broker.Consumption, to broker.Receiver,
) (broker.Consumer, error) {
	refusal := m.guard.checkQueue("take messages from", spec.Queue)
	if refusal != nil && !m.guard.isStream(ctx, spec.Queue) {
		return nil, refusal
	}
	return m.Messaging.Consume(ctx, spec, to)
}

func (m guardedMessaging) Fetch(ctx context.Context, queue string) (broker.Fetcher, error) {
	if err := m.guard.checkQueue("take messages from", queue); err != nil {
		return nil, err
	}
	return m.Messaging.Fetch(ctx, queue)
}

// Admin guards what the engine or the management API would change.
func (g Guard) Admin(inner broker.Admin) broker.Admin {
	if g.off() {
		return inner
	}
	return guardedAdmin{inner, g}
}

type guardedAdmin struct {
	broker.Admin
	guard Guard
}

func (a guardedAdmin) SetPolicy(_ context.Context, p broker.Policy) error {
	return a.guard.refuse("set the policy %s", p.Name)
}

func (a guardedAdmin) DeletePolicy(_ context.Context, name string, _ bool) error {
	return a.guard.refuse("delete the policy %s", name)
}

func (a guardedAdmin) ChangeQueue(_ context.Context, name string, action broker.QueueAction) error {
	return a.guard.refuse("%s the queue %s", action, name)
}

func (a guardedAdmin) DeclareVhost(_ context.Context, v broker.Vhost) (bool, error) {
	return false, a.guard.refuse("declare the vhost %s", v.Name)
}

func (a guardedAdmin) DeleteVhost(_ context.Context, name string) error {
	return a.guard.refuse("delete the vhost %s", name)
}

func (a guardedAdmin) Import(context.Context, []*broker.Definitions) ([]string, error) {
	return nil, a.guard.refuse("import definitions")
}

// Operator guards the closing of connections.
func (g Guard) Operator(inner broker.Operator) broker.Operator {
	if g.off() {
		return inner
	}
	return guardedOperator{inner, g}
}

type guardedOperator struct {
	broker.Operator
	guard Guard
}

func (o guardedOperator) CloseConnection(_ context.Context, peer string) error {
	return o.guard.refuse("close the connection %s", peer)
}

// Gatekeeper guards users and permissions.
func (g Guard) Gatekeeper(inner broker.Gatekeeper) broker.Gatekeeper {
	if g.off() {
		return inner
	}
	return guardedGatekeeper{inner, g}
}

type guardedGatekeeper struct {
	broker.Gatekeeper
	guard Guard
}

func (k guardedGatekeeper) SetAccounts(context.Context, broker.Accounts) error {
	return k.guard.refuse("change users or permissions")
}

func (k guardedGatekeeper) DeleteUser(_ context.Context, name string) error {
	return k.guard.refuse("delete the user %s", name)
}

func (k guardedGatekeeper) DeletePermission(_ context.Context, user, _ string) error {
	return k.guard.refuse("delete a permission of %s", user)
}

func (k guardedGatekeeper) DeleteTopicPermission(ctx context.Context, user, vhost, _ string) error {
	return k.DeletePermission(ctx, user, vhost)
}
