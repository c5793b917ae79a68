package cleanup

import (
	"context"
	"maps"
	"slices"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/transports/apiclient"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
)

// This file decides which of a test's queues, exchanges and bindings must stay.

// judge has the guard decide which queues, exchanges and bindings stay.
func (u *undoing) judge(ctx context.Context) {
	// Every queue is looked at before any is kept, since those that take its dead letters stay with it.
	names := u.namesOf(broker.KindQueue)
	reasons := map[string]string{}
	failures := map[string]error{}
	for _, name := range names {
		reasons[name], failures[name] = u.judgeClients(ctx, name)
	}
	for _, name := range names {
		u.decide(ctx, queue(name), reasons[name], failures[name])
	}
	for _, name := range u.namesOf(broker.KindExchange) {
		why, err := u.patiently(ctx, func() (string, error) { return u.guard.RemovingExchange(ctx, name, u) })
		u.decide(ctx, exchange(name), why, err)
	}
	// The messages come after all the waiting, during which another client may have sent one.
	for _, name := range names {
		u.decideByContents(ctx, name)
	}
	for _, source := range slices.Sorted(maps.Keys(u.bindingsFrom)) {
		if !u.made[exchange(source)] && !u.mayDelete[source] {
			u.judgeBindings(ctx, source)
		}
	}
}

// judgeClients notes what a queue is like now, and returns the reason that other clients keep it from being deleted, or "".
func (u *undoing) judgeClients(ctx context.Context, name string) (string, error) {
	var q broker.QueueInfo
	judge := func() (stays string, err error) {
		q, stays, err = u.guard.RemovingQueue(ctx, name, u)
		return stays, err
	}
	why, err := u.patiently(ctx, judge)
	// A new queue's first figures can take two rounds.
	isAwaited := func(c broker.Count) bool { return !c.Known() && c.Why() != apiclient.NoStatistics }
	awaitsFigure := func() bool {
		// Without AMQP a stream cannot be read, and is judged by its depth.
		needsDepth := q.Type == broker.Stream && !u.guard.Vhost.Target.Can(target.AMQP)
		return why != "" && isAwaited(q.Consumers) || why == "" && needsDepth && isAwaited(q.Ready)
	}
	for awaitsFigure() && time.Since(u.began) < 2*guard.StatisticsTime && ctx.Err() == nil {
		time.Sleep(5 * settleStep)
		why, err = judge()
	}
	// Late figures may show the test's own consumer, or miss another's. A classic queue itself refuses to go while it has one.
	if wait := guard.StatisticsTime - time.Since(u.began); wait > 0 && q.Consumers.Lagging() && (why != "" || q.Type != broker.Classic) {
		time.Sleep(wait)
		why, err = judge()
	}
	// An exclusive queue goes as soon as the broker notices that its connection has.
	if broker.IsMissing(err) || broker.CodeOf(err) == broker.ResourceLocked || q.Exclusive {
		delete(u.queues, name)
		return "", nil
	}
	u.queues[name] = q
	return why, err
}

// decideByContents does not read a queue that stays anyway.
func (u *undoing) decideByContents(ctx context.Context, name string) {
	if q, isThere := u.queues[name]; isThere && u.Removes(queue(name)) {
		why, err := u.judgeContents(ctx, q)
		u.decide(ctx, queue(name), why, err)
	}
}

// judgeBindings keeps one of the test's bindings from another's exchange, if that would go with the last of them.
func (u *undoing) judgeBindings(ctx context.Context, source string) {
	var last *broker.Binding
	for _, b := range u.bindingsFrom[source] {
		_, queueIsThere := u.queues[b.Destination]
		_, isBetweenOld := u.bindings[b.ID()]
		if u.keptBindings[b.ID()] {
			return
		}
		if isBetweenOld || u.made[destinationOf(b)] && (queueIsThere || b.To == broker.KindExchange) {
			last = &b
		}
	}
	if last == nil {
		return
	}
	why, err := u.guard.RemovingBindings(ctx, source, u)
	if why == "" && err == nil {
		return
	}
	u.keptBindings[last.ID()] = true
	if u.made[destinationOf(*last)] {
		u.decide(ctx, destinationOf(*last), why, err)
	} else if u.fail(describeBinding(*last), err); err == nil {
		u.stays(describeBinding(*last), why)
	}
}

// decide keeps a queue or an exchange if there is a reason, or if it could not be judged.
func (u *undoing) decide(ctx context.Context, r broker.Resource, why string, err error) {
	if why != "" {
		u.keep(ctx, r, why)
	} else if err != nil {
		u.kept[r] = true
		u.fail(describe(r), err)
	}
}

// keep leaves one of the test's queues or exchanges, with all that messages pass on their way into it and out of it.
func (u *undoing) keep(ctx context.Context, r broker.Resource, why string) {
	if !u.Removes(r) {
		return
	}
	u.kept[r] = true
	u.stays(describe(r), why)
	for _, b := range u.bindingsTo[r] {
		u.keptBindings[b.ID()] = true
		if !u.made[exchange(b.Source)] {
			u.stays(describeBinding(b), "it feeds "+describe(r))
		}
		u.keep(ctx, exchange(b.Source), "it feeds "+describe(r))
	}
	if r.Kind == broker.KindExchange {
		outlets, _ := u.guard.Vhost.OutletsOf(ctx, r.Name) // The alternate is then judged by its own use.
		if outlets.Alternate != nil {
			u.keepRoute(ctx, exchange(*outlets.Alternate), "it takes what "+r.Name+" cannot route")
		}
	} else if name := u.deadLetterExchangeOf(r.Name); name != nil {
		next := exchange(*name)
		if key := u.queues[r.Name].Limits.DeadLetterKey; *name == "" && key != nil {
			next = queue(*key)
		}
		u.keepRoute(ctx, next, "it takes the dead letters of "+r.Name)
	}
}

func (u *undoing) deadLetterExchangeOf(queue string) *string {
	if limits := u.queues[queue].Limits; limits != nil {
		return limits.DeadLetterExchange
	}
	return nil
}

// keepRoute keeps what the test has made of the way that messages take from a queue or an exchange on.
func (u *undoing) keepRoute(ctx context.Context, from broker.Resource, why string) {
	if _, isThere := u.queues[from.Name]; from.Kind == broker.KindQueue {
		if isThere {
			u.keep(ctx, from, why)
		}
		return
	}
	u.keep(ctx, from, why)
	for _, b := range u.bindingsFrom[from.Name] {
		if !u.keptBindings[b.ID()] {
			u.keptBindings[b.ID()] = true
			u.keepRoute(ctx, destinationOf(b), why)
		}
	}
}
