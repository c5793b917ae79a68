package link

import (
	"context"

	"stompsh/frames"
	"stompsh/gateway"
	"stompsh/gateway/broker"
)

// tracked notes in the footprint what topology calls make. Each call is seen through even after
// Ctrl-C, or something could be made unnoticed.
type tracked struct {
	broker.Topology
	conn *Conn
}

func (t tracked) DeclareExchange(ctx context.Context, e broker.Exchange) (bool, error) {
	ctx, cancel := Linger(ctx)
	defer cancel()
	created, err := t.Topology.DeclareExchange(ctx, e)
	t.conn.footprint().add(broker.KindExchange, e.Name, created)
	return created, err
}

func (t tracked) DeclareQueue(ctx context.Context, q broker.Queue) (broker.QueueStatus, error) {
	ctx, cancel := Linger(ctx)
	defer cancel()
	status, err := t.Topology.DeclareQueue(ctx, q)
	t.conn.footprint().add(broker.KindQueue, status.Name, status.Created && err == nil)
	return status, err
}

// deleting keeps something that was there before from counting as made, should it be declared again.
func (t tracked) deleting(ctx context.Context, kind broker.Kind, name string) error {
	f, r := t.conn.footprint(), resource{kind, name}
	if f.made[r] {
		return nil
	}
	exists, err := t.Exists(ctx, kind, name)
	f.foreign[r] = f.foreign[r] || exists
	return err
}

func (t tracked) DeleteExchange(ctx context.Context, name string, only broker.Condition) error {
	if err := t.deleting(ctx, broker.KindExchange, name); err != nil {
		return err
	}
	return t.Topology.DeleteExchange(ctx, name, only)
}

func (t tracked) DeleteQueue(ctx context.Context, name string, only broker.Condition) (int, error) {
	if err := t.deleting(ctx, broker.KindQueue, name); err != nil {
		return 0, err
	}
	return t.Topology.DeleteQueue(ctx, name, only)
}

func (t tracked) Bind(ctx context.Context, b broker.Binding) error {
	ctx, cancel := Linger(ctx)
	defer cancel()
	made := t.conn.foreseeBinding(ctx, b)
	err := t.Topology.Bind(ctx, b)
	if err == nil {
		made()
	}
	return err
}

// Unbind keeps a binding that was there before from counting as made, should it be bound again.
func (t tracked) Unbind(ctx context.Context, b broker.Binding) error {
	f := t.conn.footprint()
	if _, own := f.bindings[b.ID()]; !own {
		f.foreign[resource{name: b.ID()}], _ = t.conn.HasBinding(ctx, b)
	}
	return t.Topology.Unbind(ctx, b)
}

// foreseeBinding looks whether a binding is there, and returns what to call once it has been made.
func (c *Conn) foreseeBinding(ctx context.Context, b broker.Binding) (made func()) {
	f := c.footprint()
	if end := ends(b); f.made[end[0]] || f.made[end[1]] || f.foreign[resource{name: b.ID()}] {
		return func() {} // it goes with its queue or exchange, or is not ours
	}
	there, known := c.HasBinding(ctx, b)
	return func() {
		if !known {
			f.doubt("the binding from %s to %s by '%s'", b.Source, b.Destination, b.Key)
		} else if !there {
			f.bindings[b.ID()] = b
		}
	}
}

// foreseeFrame notes what a STOMP broker is about to declare by itself for a SEND or SUBSCRIBE.
func (c *Conn) foreseeFrame(ctx context.Context, r gateway.Request) {
	f := c.footprint()
	if f == nil || c.wire == nil || r.Command != frames.Send && r.Command != frames.Subscribe {
		return
	}
	plan, err := gateway.Plan(r)
	q := resource{broker.KindQueue, plan.Queue.Name}
	if _, seen := f.foreign[q]; err != nil || !plan.Declared || q.name == "" || r.Command == frames.Send && (plan.Binding != nil || seen) {
		return
	}
	if c.Target.api == nil {
		if f.foreign[q] = false; !plan.Queue.Exclusive && (!plan.Queue.AutoDelete || r.Command == frames.Send) {
			f.doubt("the queue %s", q.name)
		}
		return
	}
	if exists, err := c.Exists(ctx, q.name); err == nil {
		f.foreign[q] = f.foreign[q] || exists && !f.made[q]
		f.add(q.kind, q.name, !exists)
	}
	if plan.Binding != nil {
		c.foreseeBinding(ctx, *plan.Binding)()
	}
}
