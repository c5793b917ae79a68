package engine

import (
	"fmt"

	"stompsh/gateway/broker"
)

// checkAccess refuses all but the owner of an exclusive queue. A nil connection is the administrator.
func (q *queue) checkAccess(by *Conn) error {
	if q.owner != nil && by != nil && q.owner != by {
		return q.locked()
	}
	return nil
}

func (q *queue) locked() error {
	return broker.Refuse(broker.ResourceLocked, "cannot obtain exclusive access to locked %s. It could be originally declared "+
		"on another connection or the exclusive property value does not match that of the original declaration.", q.describe())
}

func (v *vhost) accessibleQueue(name string, by *Conn) (*queue, error) {
	q, err := v.queue(cleanName(name))
	if err != nil {
		return nil, err
	}
	return q, q.checkAccess(by)
}

func (q *queue) status() broker.QueueStatus {
	return broker.QueueStatus{Name: q.Name, Ready: q.ready.length, Consumers: len(q.consumers.all)}
}

func (v *vhost) declareQueue(spec broker.Queue, by *Conn) (broker.QueueStatus, error) {
	if err := spec.Check(); err != nil {
		return broker.QueueStatus{}, err
	}
	spec.Name = cleanName(spec.Name)
	// RabbitMQ makes an exclusive queue transient, whatever was asked.
	spec.Durable = spec.Durable && !spec.Exclusive
	// Here, unlike for exchanges, the name is checked even if the queue exists.
	if err := v.checkNewName(broker.KindQueue, spec.Name); err != nil {
		return broker.QueueStatus{}, err
	}
	if q := v.queues[spec.Name]; q != nil {
		return q.status(), q.redeclare(spec, by)
	}
	if spec.Name == "" {
		v.engine.generated++
		spec.Name = fmt.Sprint("amq.gen-", v.engine.generated)
	}
	q := &queue{Queue: spec, vhost: v, serial: v.engine.nextSerial(), nameAlone: [1]string{spec.Name}, state: broker.Running}
	if spec.Exclusive {
		q.owner, by.owned[q.serial] = by, q
	}
	v.queues[q.Name] = q
	return broker.QueueStatus{Name: q.Name, Created: true}, nil
}

func (q *queue) redeclare(spec broker.Queue, by *Conn) error {
	if q.checkAccess(by) != nil || spec.Exclusive != q.Exclusive {
		return q.locked()
	}
	return checkEquivalent(q.describe(), flagDifference("durable", spec.Durable, q.Durable), flagDifference("auto_delete", spec.AutoDelete, q.AutoDelete))
}

func (v *vhost) deleteQueue(name string, only broker.Condition, by *Conn) (int, error) {
	q, err := v.accessibleQueue(name, by)
	switch {
	case q == nil:
		return 0, nil
	case err != nil:
		return 0, err
	case only.IfEmpty && q.ready.length > 0:
		return 0, broker.Refuse(broker.PreconditionFailed, "%s not empty", q.describe())
	case only.IfUnused && len(q.consumers.all) > 0:
		return 0, broker.Refuse(broker.PreconditionFailed, "%s in use", q.describe())
	}
	return q.remove(), nil
}

// autoDelete removes a queue that nobody asked to delete.
func (q *queue) autoDelete(reason string) {
	if q.state != broker.Deleted {
		q.vhost.report(broker.Event{Kind: broker.QueueDeleted, Name: q.Name, Reason: reason})
		q.remove()
	}
}

// remove returns how many ready messages went with the queue.
func (q *queue) remove() int {
	q.state = broker.Deleted
	delete(q.vhost.queues, q.Name)
	if q.owner != nil {
		delete(q.owner.owned, q.serial)
	}
	for _, c := range inOrder(q.consumers.all) {
		c.cancel()
		c.channel.outlet.Cancelled(c.Tag, fmt.Sprintf("queue '%s' was deleted", q.Name))
	}
	q.vhost.removeBindings(q.incoming)
	return q.empty("its queue was deleted")
}
