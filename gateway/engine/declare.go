package engine

import (
	"cmp"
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
	return broker.Refuse(broker.ResourceLocked,
		"cannot obtain exclusive access to locked %s. It could be originally declared on another connection "+
			"or the exclusive property value does not match that of the original declaration.", q.describe())
}

func (v *vhost) accessibleQueue(name string, by *Conn) (*queue, error) {
	q, err := v.queue(broker.StoredName(name))
	if err != nil {
		return nil, err
	}
	return q, q.checkAccess(by)
}

// permittedQueue is accessibleQueue for an operation that takes a right.
func (v *vhost) permittedQueue(name string, r right, by *Conn) (*queue, error) {
	if err := by.permit(need{r, broker.KindQueue, name}); err != nil {
		return nil, err
	}
	return v.accessibleQueue(name, by)
}

func (q *queue) status() broker.QueueStatus {
	ready, _ := q.depth()
	consumers := len(q.consumers.all)
	if q.kind == broker.Quorum && q.consumers.singleActive {
		consumers = min(consumers, 1) // A quorum queue does not count waiting consumers.
	}
	return broker.QueueStatus{Name: q.Name, Ready: ready, Consumers: consumers + q.cancelledConsumers}
}

// permitPassive refuses a passive declare unless the user has one of the rights that the release asks for.
func (c *Conn) permitPassive(kind broker.Kind, name string) (err error) {
	if c == nil {
		return nil
	}
	for _, r := range c.vhost.engine.flavor.passiveRights {
		if err = c.permit(need{r, kind, name}); err == nil {
			break
		}
	}
	return err
}

// checkQueue is a passive declare.
func (v *vhost) checkQueue(name string, by *Conn) (broker.QueueStatus, error) {
	if v.replyConsumers[name] != nil || name == broker.DirectReplyTo {
		return broker.QueueStatus{Name: name, Consumers: 1}, nil
	}
	if err := by.permitPassive(broker.KindQueue, name); err != nil {
		return broker.QueueStatus{}, err
	}
	q, err := v.accessibleQueue(name, by)
	if err != nil {
		return broker.QueueStatus{}, err
	}
	q.resetIdleTimer()
	return q.status(), nil
}

func (v *vhost) declareQueue(spec broker.Queue, by *Conn) (broker.QueueStatus, error) {
	spec.Name = broker.StoredName(spec.Name)
	// Here, unlike for exchanges, the name is checked even if the queue exists.
	if err := v.checkNewName(broker.KindQueue, spec.Name); err != nil {
		return broker.QueueStatus{}, err
	}
	return v.makeQueue(spec, by)
}

// makeQueue is declareQueue without the rules for new names, so it accepts a server-generated name too.
func (v *vhost) makeQueue(spec broker.Queue, by *Conn) (broker.QueueStatus, error) {
	if err := spec.Check(); err != nil {
		return broker.QueueStatus{}, err
	}
	resource := v.describe(broker.KindQueue, spec.Name)
	declared, typeErr := v.typeOf(spec, resource)
	// For a queue that exists, an unknown type is reported as a mismatch with that queue's type.
	if q := v.queues[spec.Name]; q != nil {
		if err := q.redeclare(spec, declared, by); err != nil {
			return broker.QueueStatus{}, err
		}
		q.resetIdleTimer()
		return q.status(), nil
	}
	if typeErr != nil {
		return broker.QueueStatus{}, typeErr
	}
	if err := v.engine.flavor.checkNewQueue(spec, declared, resource); err != nil {
		return broker.QueueStatus{}, err
	}
	if spec.Name == "" {
		spec.Name = v.generateQueueName()
	}
	if err := v.checkQueueLimit(spec.Name); err != nil {
		return broker.QueueStatus{}, err
	}
	q := v.addQueue(spec, declared)
	if spec.Exclusive {
		q.owner = by
		by.owned[q.serial] = q
		q.Durable = false // RabbitMQ makes an exclusive queue transient, whatever was asked.
	}
	q.save()
	if q.Durable {
		v.engine.onCommitFailure(func() {
			// Another client may have published to the queue meanwhile, and must not lose its messages.
			if ready, _ := q.depth(); q.state != broker.Deleted && ready+q.unacked == 0 {
				q.remove()
			}
		})
	}
	return broker.QueueStatus{Name: q.Name, Created: true}, nil
}

func (f *flavor) checkNewQueue(spec broker.Queue, declared broker.QueueType, resource string) error {
	kind := f.kindOf(declared)
	if err := f.checkValues(spec.Arguments, kind, resource); err != nil {
		return err
	}
	if err := checkFlags(spec, kind, resource); err != nil {
		return err
	}
	if err := f.checkKind(spec.Arguments, kind, resource); err != nil {
		return err
	}
	return f.refuseObjections(broker.QueueInfo{Queue: spec, Type: kind}.Objections43())
}

const generatedPrefix = "amq.gen-"

// generateQueueName returns an unused name for a server-named queue.
func (v *vhost) generateQueueName() string {
	for {
		v.engine.generatedNames++
		name := fmt.Sprint(generatedPrefix, v.engine.generatedNames)
		if v.queues[name] == nil {
			return name
		}
	}
}

// typeOf returns the type that a declare asks for. The vhost's default type applies only to a
// queue whose flags would suit every type.
func (v *vhost) typeOf(spec broker.Queue, resource string) (broker.QueueType, error) {
	if named := spec.Arguments.Get("x-queue-type"); named != nil && named != broker.String("undefined") {
		kind := broker.QueueType(broker.Text(named))
		if !isQueueType(kind) {
			problem := fmt.Sprintf("unsupported queue type '%s'; it is classic, quorum or stream", kind)
			return kind, invalidArgument("x-queue-type", resource, problem)
		}
		return kind, nil
	}
	if !spec.Durable || spec.Exclusive || spec.AutoDelete {
		return broker.Classic, nil
	}
	return cmp.Or(v.defaultType, broker.Classic), nil
}

func checkFlags(spec broker.Queue, kind broker.QueueType, resource string) error {
	var property string
	switch {
	case kind == broker.Classic:
		return nil
	case spec.Name == "":
		return broker.Refuse(broker.PreconditionFailed,
			"Cannot declare a server-named queue for type rabbit_%s_queue", kind)
	case spec.AutoDelete:
		property = "auto-delete"
	case spec.Exclusive:
		property = "exclusive-owner"
	case !spec.Durable:
		property = "non-durable"
	default:
		return nil
	}
	return &broker.Refusal{
		Code:   broker.PreconditionFailed,
		Reason: fmt.Sprintf("invalid property '%s' for %s", property, resource),
		Cause:  broker.UnsuitedFlag,
	}
}

func (v *vhost) addQueue(spec broker.Queue, declared broker.QueueType) *queue {
	f := v.engine.flavor
	q := &queue{
		Queue:        spec,
		declaredType: declared,
		kind:         f.kindOf(declared),
		vhost:        v,
		serial:       v.engine.nextSerial(),
		nameAsList:   [1]string{spec.Name},
		state:        broker.Running,
		duplicates:   v.engine.newDeduplicator(spec.Arguments),
	}
	q.headTimer.fire = q.dispatch
	q.idleTimer.fire = q.onIdle
	q.Expires = forever // configure starts the idle timer if it changes this.
	q.consumers.singleActive = spec.Arguments.Get("x-single-active-consumer") == broker.Bool(true)
	highestLevel, _ := spec.Arguments.Int("x-max-priority")
	switch q.kind {
	case broker.Stream:
		q.log = &streamLog{}
	case broker.Quorum:
		q.ready.weighted = true
		q.consumers.preemptive = true
		highestLevel = 1
		if f.strictPriorities {
			q.ready.strict = true
			highestLevel = maxStrictPriority
		}
	}
	q.ready.limits = &q.Limits
	q.ready.levels = make([]priorityLevel, highestLevel+1)
	q.configure()
	v.queues[q.Name] = q
	v.engine.topologyMemory += q.cost()
	return q
}

func (q *queue) cost() int { return queueCost(q.Queue, len(q.ready.levels)) }

func (q *queue) redeclare(spec broker.Queue, declared broker.QueueType, by *Conn) error {
	if q.checkAccess(by) != nil || spec.Exclusive != q.Exclusive {
		return q.locked()
	}
	properties := []difference{
		flagDifference("durable", spec.Durable && !spec.Exclusive, q.Durable),
		flagDifference("auto_delete", spec.AutoDelete, q.AutoDelete),
		{"x-queue-type", broker.String(declared), broker.String(q.declaredType)},
	}
	f := q.vhost.engine.flavor
	arguments := f.argumentDifferences(spec.Arguments, q.Arguments, f.comparedArguments(q.kind))
	return q.vhost.checkEquivalent(broker.KindQueue, q.Name, append(properties, arguments...))
}

func (v *vhost) purgeQueue(name string, by *Conn) (int, error) {
	q, err := v.permittedQueue(name, read, by)
	if err != nil {
		return 0, err
	}
	if q.isStream() {
		return 0, broker.Refuse(broker.NotImplemented, "queue.purge not supported by stream %s", q.describe())
	}
	v.engine.mustCommit = v.engine.store != nil
	count := q.dropAll(purged) + q.dropRetries(purged)
	if v.engine.flavor.purgesDeadLetters {
		count += q.dropHeld(purged)
	}
	return count, nil
}

func (v *vhost) deleteQueue(name string, only broker.Condition, by *Conn) (int, error) {
	q, err := v.permittedQueue(name, configure, by)
	switch {
	case broker.CodeOf(err) == broker.NotFound: // Deleting a queue that does not exist succeeds.
		return 0, nil
	case err != nil:
		return 0, err
	case q.kind == broker.Quorum && only != broker.Condition{}:
		return 0, broker.Refuse(broker.NotImplemented,
			"cannot delete %s. queue.delete operations with if-unused or if-empty flag set "+
				"are not supported by quorum queues", q.describe())
	case q.kind == broker.Stream: // A stream ignores both conditions.
	case only.IfEmpty && q.ready.length > 0:
		return 0, broker.Refuse(broker.PreconditionFailed, "%s not empty", q.describe())
	case only.IfUnused && len(q.consumers.all) > 0:
		return 0, broker.Refuse(broker.PreconditionFailed, "%s in use", q.describe())
	}
	return q.remove(), nil
}

// autoDelete deletes the queue on the engine's own initiative, and reports why.
func (q *queue) autoDelete(reason string) {
	if q.state != broker.Deleted {
		q.report(broker.QueueDeleted, reason, nil, nil)
		q.remove()
	}
}

// remove deletes the queue, and returns how many ready messages it held.
func (q *queue) remove() int {
	q.state = broker.Deleted
	delete(q.vhost.queues, q.Name)
	q.uncountIfGone()
	q.duplicates.forgetAll()
	q.vhost.erase(queueRecord, q.serial, q.Durable)
	q.eraseUnacked()
	if q.owner != nil {
		delete(q.owner.owned, q.serial)
	}
	q.clock().clear(&q.headTimer)
	q.clock().clear(&q.idleTimer)
	q.cancelConsumers(fmt.Sprintf("queue '%s' was deleted", q.Name))
	for _, deleted := range q.onDelete {
		(*deleted)()
	}
	q.vhost.removeBindings(q.incoming)
	const reason = "its queue was deleted"
	q.dropHeld(reason)
	q.dropRetries(reason)
	return q.dropAll(reason)
}

// uncountIfGone stops counting a deleted queue's cost, once no unacked message keeps the queue alive.
func (q *queue) uncountIfGone() {
	if q.unacked == 0 && q.state == broker.Deleted {
		q.vhost.engine.topologyMemory -= q.cost()
	}
}

func (q *queue) cancelConsumers(reason string) {
	for _, c := range sortedValues(q.consumers.all) {
		c.cancel()
		c.channel.outlet.Cancelled(c.Tag, reason)
	}
}
