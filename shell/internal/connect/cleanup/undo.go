package cleanup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/snapshot"
)

// Site is a connection to one vhost, which opens when it is first needed. All that it hands out is guarded.
type Site interface {
	Guard() guard.Guard
	Topology(ctx context.Context) (broker.Topology, error)
	AMQP(ctx context.Context) (broker.Conn, error)
	Admin(ctx context.Context) (broker.Admin, error)
	Gatekeeper(ctx context.Context) (broker.Gatekeeper, error)
	// HangUp closes it, until it is needed again.
	HangUp(ctx context.Context)
}

// A broker takes a moment to notice that the test's own connections have gone. So what seems to be in use is
// looked at again, until settleTime after the start.
const (
	settleTime = 1500 * time.Millisecond
	settleStep = 100 * time.Millisecond
)

// report collects what a clean-up has to say.
type report struct {
	notes    []string
	failures []error
	// began is when the test's connections had been closed.
	began time.Time
}

func (r *report) stays(what, why string) { r.notes = append(r.notes, what+" was left, because "+why) }

// fail passes over something that is gone already. It does not wrap err, so that a failed
// clean-up cannot pass for a refusal of the script's own.
func (r *report) fail(what string, err error) {
	if err != nil && broker.CodeOf(err) != broker.NotFound {
		r.failures = append(r.failures, fmt.Errorf("%s could not be cleaned up: %s", what, err.Error()))
	}
}

// patiently repeats a judgement while it says that something must stay, and the broker may not have settled.
func (r *report) patiently(ctx context.Context, judge func() (string, error)) (stays string, err error) {
	for {
		stays, err = judge()
		if stays == "" || err != nil || time.Since(r.began) > settleTime || ctx.Err() != nil {
			return stays, err
		}
		time.Sleep(settleStep)
	}
}

// Undo removes what is still the test's alone, and restores what the test has changed. It goes on after a failure, and
// returns them all. The notes name what it has left, and say why. The test's connections must have been closed.
// enter returns a connection that logs in with some CONNECT headers.
func (b *Broker) Undo(ctx context.Context, enter func(*Footprint) Site) (notes []string, _ error) {
	all := &report{began: time.Now()}
	undo := func(f *Footprint) *report {
		one := &report{began: all.began}
		site := enter(f)
		f.undo(ctx, site, one)
		site.HangUp(ctx)
		return one
	}
	var later []*Footprint
	for _, f := range b.sortedFootprints() {
		one := undo(f)
		if one.failures != nil && b.accounts != nil {
			later = append(later, f) // The test may have taken away a permission that its clean-up needs.
			continue
		}
		all.add(one)
	}
	if b.accounts != nil {
		site := enter(b.accounts.footprint)
		b.accounts.restore(ctx, site, all)
		site.HangUp(ctx)
	}
	for _, f := range later {
		all.add(undo(f))
	}
	return all.notes, errors.Join(all.failures...)
}

func (r *report) add(other *report) {
	r.notes = append(r.notes, other.notes...)
	r.failures = append(r.failures, other.failures...)
}

// undoing is the clean-up of one vhost. It first decides what stays, and only then removes the rest.
type undoing struct {
	*Footprint
	*report
	authorship *Authorship
	site       Site
	guard      guard.Guard
	// bindingsTo and bindingsFrom hold the test's bindings.
	bindingsTo   map[broker.Resource][]broker.Binding
	bindingsFrom map[string][]broker.Binding
	// queues holds those of the test's queues that are still there, as they were judged.
	queues map[string]broker.QueueInfo
	// routes holds the topology behind each exchange that a message has been followed through.
	routes map[string]*snapshot.Vhost
	// kept holds the test's queues and exchanges that stay, and keptBindings the IDs of its bindings that do.
	kept         map[broker.Resource]bool
	keptBindings map[string]bool
}

// Bound implements guard.Work.
func (u *undoing) Bound(b broker.Binding) bool { return u.authorship.bound(u.vhost, b) }

// Removes implements guard.Work.
func (u *undoing) Removes(r broker.Resource) bool { return u.made[r] && !u.kept[r] }

func (f *Footprint) undo(ctx context.Context, site Site, out *report) {
	u := &undoing{
		Footprint: f, report: out, authorship: f.broker.authorship, site: site, guard: site.Guard(),
		bindingsTo:   map[broker.Resource][]broker.Binding{},
		bindingsFrom: map[string][]broker.Binding{},
		queues:       map[string]broker.QueueInfo{},
		routes:       map[string]*snapshot.Vhost{},
		kept:         map[broker.Resource]bool{},
		keptBindings: map[string]bool{},
	}
	for _, what := range f.unsure {
		u.stays(what, "without --api it cannot be told whether it was there before")
	}
	bindings := u.authorship.bindingsIn(f.vhost)
	slices.SortFunc(bindings, func(a, b broker.Binding) int { return cmp.Compare(a.ID(), b.ID()) })
	for _, b := range bindings {
		u.bindingsTo[destinationOf(b)] = append(u.bindingsTo[destinationOf(b)], b)
		u.bindingsFrom[b.Source] = append(u.bindingsFrom[b.Source], b)
	}
	u.judge(ctx)
	if f.madeVhost && u.removeVhost(ctx) {
		return
	}
	u.restorePolicies(ctx)
	u.restoreSettings(ctx)
	if len(f.made)+len(f.bindings) == 0 {
		return
	}
	topology, err := site.Topology(ctx)
	if err != nil {
		u.fail("what the script made", err)
		return
	}
	// A queue may yet turn out to be in use, and must then still have the queue for its dead letters.
	for _, deadLetters := range []bool{true, false} {
		for _, name := range f.namesOf(broker.KindQueue) {
			if (u.deadLetterExchangeOf(name) != nil) == deadLetters {
				u.removeQueue(ctx, topology, name)
			}
		}
	}
	for _, b := range bindings {
		_, isBetweenOld := f.bindings[b.ID()]
		wentWithQueue := b.To == broker.KindQueue && u.Removes(destinationOf(b))
		isOfMade := f.made[exchange(b.Source)] || f.made[destinationOf(b)]
		if (isBetweenOld || isOfMade) && !wentWithQueue && !u.keptBindings[b.ID()] {
			u.fail("a binding of "+b.Source, topology.Unbind(guard.Cleared(ctx), b))
		}
	}
	for _, name := range f.namesOf(broker.KindExchange) {
		u.removeExchange(ctx, topology, name)
	}
}

func (f *Footprint) namesOf(kind broker.Kind) (names []string) {
	for r := range f.made {
		if r.Kind == kind {
			names = append(names, r.Name)
		}
	}
	slices.Sort(names)
	return names
}

func destinationOf(b broker.Binding) broker.Resource {
	return broker.Resource{Kind: b.To, Name: b.Destination}
}

func describe(r broker.Resource) string { return fmt.Sprintf("the %s %s", r.Kind, r.Name) }

// removeVhost deletes a vhost that the test has made, with all that is in it, and reports whether it has.
func (u *undoing) removeVhost(ctx context.Context) bool {
	what := "the vhost " + u.vhost
	u.site.HangUp(ctx)
	why, err := u.patiently(ctx, func() (string, error) { return u.guard.RemovingVhost(ctx, u) })
	if why != "" {
		u.stays(what, why)
		return false
	}
	if err == nil {
		err = u.administer(ctx, func(ctx context.Context, admin broker.Admin) error { return admin.DeleteVhost(ctx, u.vhost) })
	}
	u.fail(what, err)
	return true
}

// administer makes a change that has been judged.
func (u *undoing) administer(ctx context.Context, change func(context.Context, broker.Admin) error) error {
	admin, err := u.site.Admin(ctx)
	if err != nil {
		return err
	}
	return change(guard.Cleared(ctx), admin)
}

// removeQueue deletes a queue unless it has changed since it was judged. Then it is judged again.
func (u *undoing) removeQueue(ctx context.Context, topology broker.Topology, name string) {
	const attempts = 3
	for range attempts {
		judged, isThere := u.queues[name]
		if !isThere || !u.Removes(queue(name)) {
			return
		}
		changed, err := u.deleteUnchanged(ctx, topology, judged)
		if !changed {
			u.fail(describe(queue(name)), err)
			delete(u.queues, name)
			return
		}
		why, err := u.judgeClients(ctx, name)
		u.decide(ctx, queue(name), why, err)
		u.decideByContents(ctx, name)
	}
	u.keep(ctx, queue(name), "another client is using it")
}

func (u *undoing) deleteUnchanged(ctx context.Context, topology broker.Topology, judged broker.QueueInfo) (changed bool, _ error) {
	mayGrow := u.holdsCopies(ctx, judged.Name) || judged.Type == broker.Stream || judged.Ready.Lagging()
	var only broker.Condition
	// Only a classic queue takes conditions, which leave no moment between looking and deleting.
	if judged.Type == broker.Classic {
		only = broker.Condition{IfUnused: true, IfEmpty: judged.Ready.Is(0) && !mayGrow}
	}
	if !only.IfEmpty && !mayGrow {
		now, err := topology.CheckQueue(ctx, judged.Name)
		// A quorum queue counts the clean-up's own reading as a consumer for a moment longer.
		for began := time.Now(); err == nil && now.Consumers > 0 && time.Since(began) < settleTime; {
			time.Sleep(settleStep)
			now, err = topology.CheckQueue(ctx, judged.Name)
		}
		if err != nil || now.Consumers > 0 || now.Ready > judged.Ready.Or(now.Ready) {
			return err == nil, err
		}
	}
	_, err := topology.DeleteQueue(guard.Cleared(ctx), judged.Name, only)
	return broker.CodeOf(err) == broker.PreconditionFailed, err
}

// removeExchange comes after the test's bindings have gone, so that any which is left is another client's.
func (u *undoing) removeExchange(ctx context.Context, topology broker.Topology, name string) {
	if !u.Removes(exchange(name)) {
		return
	}
	why, err := u.patiently(ctx, func() (string, error) {
		err := topology.DeleteExchange(guard.Cleared(ctx), name, broker.Condition{IfUnused: true})
		if broker.CodeOf(err) == broker.PreconditionFailed {
			return "another client has bound to it", nil
		}
		return "", err
	})
	u.decide(ctx, exchange(name), why, err)
}
