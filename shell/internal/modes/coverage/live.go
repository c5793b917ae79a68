package coverage

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/files/msgfile"
	"stompsh/shell/internal/message/death"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/snapshot"
)

// maxSightings limits the different messages of one step that wait to be routed.
const maxSightings = 10_000

// sighting is a message that the shell has sent or received, without its body.
type sighting struct {
	vhost   string
	message *broker.Message
	sent    bool
	// queue is the one that it was received from, if that is known.
	queue string
}

// liveFollower routes what a script sends and receives through snapshots of a live broker. It only reads from that broker.
type liveFollower struct {
	// ctx is the script's, which BeforeStep is not given.
	ctx    context.Context //nolint:containedctx // See above.
	hub    *link.Hub
	target *target.Target
	record *record
	views  map[string]*view
	// sentDeaths holds the x-death entries that the script has sent itself, which show no dead-lettering.
	sentDeaths map[string]bool

	mu sync.Mutex // guards pending and overflowed, since confirms come on the connections' goroutines
	// pending holds the sightings of the running step, by what decides their routes.
	pending    map[string]sighting
	overflowed bool
}

// view is what has been seen of one vhost.
type view struct {
	source inspect.Vhost
	// latest is nil if the vhost could not be read.
	latest *snapshot.Vhost
	// stale is true if a step may have changed the topology since.
	stale bool
	// early holds the IDs of the bindings that were there when the first message was followed. It is nil until then.
	early map[string]bool
}

func followLive(ctx context.Context, s *interp.Session, to *record) *liveFollower {
	f := &liveFollower{
		ctx: ctx, hub: s.Hub, target: s.Hub.Current.Target, record: to,
		views: map[string]*view{}, sentDeaths: map[string]bool{}, pending: map[string]sighting{},
	}
	s.Hub.OnPublish = func(t *target.Target, vhost string, m *broker.Message) {
		if t == f.target {
			f.note(sighting{vhost: vhost, message: m, sent: true})
		}
	}
	s.Observe(f)
	return f
}

func (f *liveFollower) note(s sighting) {
	m := s.message
	s.message = &broker.Message{Exchange: m.Exchange, RoutingKey: m.RoutingKey}
	s.message.Headers = m.Headers
	key := fmt.Sprintf("%q %q %q %q %t %s", s.vhost, s.queue, m.Exchange, m.RoutingKey, s.sent, broker.Text(m.Headers))
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.pending) < maxSightings {
		f.pending[key] = s
	} else {
		f.overflowed = true
	}
}

// BeforeStep looks at the topology before a step takes some of it away.
func (f *liveFollower) BeforeStep(st *interp.Step, conn *link.Conn) {
	if st.Entry.Has(interp.Changes) && (strings.HasSuffix(st.Entry.Name, "delete") || st.Entry.Name == "unbind") {
		if v := f.viewOf(conn); v != nil {
			f.refresh(v)
		}
	}
}

// viewOf returns nil for a connection that has not reached the tested broker.
func (f *liveFollower) viewOf(conn *link.Conn) *view {
	if conn == nil || conn.Target != f.target || !conn.WasOpened() {
		return nil
	}
	if f.views[conn.Vhost()] == nil {
		f.views[conn.Vhost()] = &view{source: conn.Inspect(), stale: true}
	}
	return f.views[conn.Vhost()]
}

func (f *liveFollower) Event(e event.Event) {
	if queue, made := listeningQueue(e); made {
		f.record.leaveOut(queue)
	}
	switch e := e.(type) {
	case event.Change, event.Subscribed, event.Unsubscribed:
		f.outdate()
	case event.Message:
		conn := f.hub.Find(e.Connection)
		if e.Full || f.viewOf(conn) == nil {
			return
		}
		seen := sighting{vhost: conn.Vhost(), message: e.Source}
		if e.Source == nil {
			seen.message = msgfile.FromFrame(e.Frame).Message
		}
		if sub := conn.Subs.Find(e.Subscription); sub != nil {
			seen.queue = sub.Queue.Name
		}
		f.note(seen)
	}
}

func (f *liveFollower) outdate() {
	for _, v := range f.views {
		v.stale = true
	}
}

// AfterStep routes the step's messages at once, since a binding that a later step makes has not carried them.
func (f *liveFollower) AfterStep(_ context.Context, outcome interp.Outcome) {
	hadMessages := f.routePending()
	if !hadMessages && mayOutdate(outcome.Step.Entry) {
		f.outdate()
	}
}

// mayOutdate reports whether a step may change the topology, if only by waiting for a service to. e is nil for a frame.
func mayOutdate(e *interp.Entry) bool {
	if e.Has(interp.Expectation) {
		return e.Name == "expect queue" || e.Name == "expect route"
	}
	return !e.Has(interp.OnlyLooks | interp.RunsOthers)
}

func (f *liveFollower) finish() {
	f.outdate()
	f.routePending()
	for _, v := range f.views {
		f.refresh(v)
	}
	if len(f.views) == 0 {
		f.record.addGap("a script did not reach the broker")
	}
}

func (f *liveFollower) routePending() (hadMessages bool) {
	for _, conn := range f.hub.Conns() {
		f.viewOf(conn)
	}
	f.mu.Lock()
	pending, overflowed := f.pending, f.overflowed
	f.pending = map[string]sighting{}
	f.mu.Unlock()
	if overflowed {
		f.record.addGap(fmt.Sprintf("only the first %d different messages of a step were followed", maxSightings))
	}
	for _, s := range pending {
		for _, entry := range death.Entries(s.message) {
			if s.sent {
				f.sentDeaths[deathID(entry)] = true
			}
		}
		if queue, died := lastDeathOverSTOMP(s.message); died && s.sent {
			f.sentDeaths[queue] = true
		}
	}
	for _, s := range pending {
		if v := f.views[s.vhost]; v != nil {
			f.refresh(v)
			f.route(v, s)
		}
	}
	return len(pending) > 0
}

// refresh loads a view that is stale, and adds its topology to the record.
func (f *liveFollower) refresh(v *view) {
	if !v.stale {
		return
	}
	name := v.source.Name
	seen, err := v.source.Whole().Load(f.ctx, snapshot.Topology)
	if errors.Is(err, target.ErrNeedsAPI) {
		seen, err = fromLedger(v.source), nil
	}
	v.latest, v.stale = nil, false
	if err != nil {
		f.record.addGap(fmt.Sprintf("vhost %s could not always be read: %v", name, err))
		return
	}
	v.latest = seen
	if seen.Partial {
		f.record.addGap("without the management API, only what the scripts declared over AMQP is listed")
	} else if lack := seen.RequireWhole(snapshot.Topology); lack != nil {
		f.record.addGap(lack.Error())
	}
	for _, x := range seen.Exchanges {
		var alternate *string
		if to, has := seen.AlternateOf(x.Name); has {
			alternate = &to
		}
		f.record.Exchange(name, x.Exchange, alternate)
	}
	for _, q := range seen.Queues {
		var limits broker.Limits
		if q.Limits != nil {
			limits = *q.Limits
		}
		f.record.Queue(name, q.Queue, limits)
	}
	for _, b := range seen.Bindings {
		f.record.Binding(name, b)
	}
}

// fromLedger returns what the script has declared. It asks the broker nothing, since that could open a connection
// which the script has closed, or keep a queue from expiring.
func fromLedger(source inspect.Vhost) *snapshot.Vhost {
	seen := snapshot.Unseen(source.Name, "there is no management API")
	for _, name := range source.Ledger.Names(broker.KindQueue) {
		if q, _ := source.Ledger.Queue(name); q.Declared {
			seen.Queues = append(seen.Queues, broker.QueueInfo{Queue: q.Queue, Type: q.TypeUnder(broker.Classic)})
		}
	}
	seen.Index()
	source.Ledger.AddTo(seen)
	return seen
}
