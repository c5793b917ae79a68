package cleanup

import (
	"context"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
)

// Topology records what is made through inner. A call that may make something waits for the broker's
// answer even after Ctrl-C, because otherwise the thing could be made without being recorded.
func (t *Tracker) Topology(inner broker.Topology) broker.Topology { return topologyTracker{inner, t} }

type topologyTracker struct {
	broker.Topology
	*Tracker
}

func (t topologyTracker) DeclareExchange(ctx context.Context, x broker.Exchange) (bool, error) {
	ctx, cancel := grace.Extend(ctx)
	defer cancel()
	created, err := t.Topology.DeclareExchange(ctx, x)
	if created {
		t.footprint().created(exchange(x.Name))
	}
	return created, err
}

func (t topologyTracker) DeclareQueue(ctx context.Context, q broker.Queue) (broker.QueueStatus, error) {
	ctx, cancel := grace.Extend(ctx)
	defer cancel()
	status, err := t.Topology.DeclareQueue(ctx, q)
	if status.Created && err == nil {
		t.footprint().created(queue(status.Name))
	}
	return status, err
}

// beforeDeleting notes whether something that is about to be deleted was there before the test.
func (t topologyTracker) beforeDeleting(ctx context.Context, r broker.Resource) error {
	if t.footprint().made[r] {
		return nil
	}
	exists, err := t.Exists(ctx, r.Kind, r.Name)
	if exists {
		t.footprint().foreign[r] = true
	}
	return err
}

func (t topologyTracker) DeleteExchange(ctx context.Context, name string, only broker.Condition) error {
	if err := t.beforeDeleting(ctx, exchange(name)); err != nil {
		return err
	}
	err := t.Topology.DeleteExchange(ctx, name, only)
	if err == nil {
		t.footprint().deleted(exchange(name))
	}
	return err
}

func (t topologyTracker) DeleteQueue(ctx context.Context, name string, only broker.Condition) (int, error) {
	if err := t.beforeDeleting(ctx, queue(name)); err != nil {
		return 0, err
	}
	count, err := t.Topology.DeleteQueue(ctx, name, only)
	if err == nil {
		t.footprint().deleted(queue(name))
		t.broker.authorship.emptied(t.vhost, name)
	}
	return count, err
}

func (t topologyTracker) PurgeQueue(ctx context.Context, name string) (int, error) {
	count, err := t.Topology.PurgeQueue(ctx, name)
	if err == nil {
		t.broker.authorship.emptied(t.vhost, name)
	}
	return count, err
}

func (t topologyTracker) Bind(ctx context.Context, b broker.Binding) error {
	ctx, cancel := grace.Extend(ctx)
	defer cancel()
	record := t.footprint().beforeBinding(ctx, b)
	if err := t.Topology.Bind(ctx, b); err != nil {
		return err
	}
	record()
	if guard.Allows(ctx, guard.Deletion) {
		t.footprint().mayDelete[b.Source] = true
	}
	return nil
}

// Unbind keeps a binding that was there before from counting as made, should it be bound again.
func (t topologyTracker) Unbind(ctx context.Context, b broker.Binding) error {
	f := t.footprint()
	if !f.broker.authorship.bound(f.vhost, b) {
		if exists, _ := f.hasBinding(ctx, b); exists {
			f.oldBindings[b.ID()] = true
		}
	}
	if err := t.Topology.Unbind(ctx, b); err != nil {
		return err
	}
	delete(f.bindings, b.ID())
	f.broker.authorship.unbind(f.vhost, b)
	return nil
}

// hasBinding reports whether a binding exists, and whether that can be known.
func (f *Footprint) hasBinding(ctx context.Context, b broker.Binding) (exists, known bool) {
	admin := f.admin(ctx)
	if admin == nil {
		return false, false
	}
	exists, err := admin.HasBinding(ctx, b)
	return exists, err == nil
}

// beforeBinding looks whether a binding is there already, and returns what to call once it has been made.
func (f *Footprint) beforeBinding(ctx context.Context, b broker.Binding) (record func()) {
	if f.made[exchange(b.Source)] || f.made[destinationOf(b)] {
		return func() { f.bound(b) }
	}
	if f.oldBindings[b.ID()] {
		return func() {}
	}
	exists, known := f.hasBinding(ctx, b)
	return func() {
		if !known {
			f.doubt(describeBinding(b))
		} else if !exists {
			f.bound(b)
		}
	}
}

// BeforeFrame records what a STOMP broker is about to declare or publish for a SEND or SUBSCRIBE.
func (t *Tracker) BeforeFrame(ctx context.Context, r adapter.Request) {
	if r.Command != frames.Send && r.Command != frames.Subscribe {
		return
	}
	if r.Command == frames.Send {
		t.beforeSend(r)
	}
	plan, err := adapter.Plan(r)
	name := plan.Queue.Name
	if err != nil || !plan.Declared || name == "" {
		return
	}
	f := t.footprint()
	// A SEND to an exchange declares nothing, and a run of SENDs to one queue needs only one check.
	if r.Command == frames.Send && (plan.Binding != nil || f.checked[name]) {
		return
	}
	admin := f.admin(ctx)
	if admin == nil {
		f.checked[name] = true
		deletesItself := plan.Queue.Exclusive || plan.Queue.AutoDelete && r.Command == frames.Subscribe
		if !deletesItself {
			f.doubt(describe(queue(name)))
		}
		return
	}
	_, err = admin.Queue(ctx, name)
	if broker.CodeOf(err) == broker.NotFound {
		f.checked[name] = true
		f.created(queue(name))
	} else if err == nil {
		f.checked[name] = true
		f.foreign[queue(name)] = !f.made[queue(name)]
	}
	if plan.Binding != nil {
		record := f.beforeBinding(ctx, *plan.Binding)
		record()
	}
}

func (t *Tracker) beforeSend(r adapter.Request) {
	if m, err := adapter.MessageOf(r); err == nil {
		t.broker.authorship.publish(t.vhost, m, true)
	}
}
