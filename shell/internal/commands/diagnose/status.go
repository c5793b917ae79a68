// Package diagnose holds the commands that judge a whole broker: status, why, lint and diff. They only read.
package diagnose

import (
	"context"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/analysis/why"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

// Commands returns the package's entries, in the order of help.
func Commands() []*interp.Entry {
	entries := []*interp.Entry{statusCommand(), whyCommand(), lintCommand(), diffCommand()}
	for _, e := range entries {
		e.Traits |= interp.OnlyLooks
	}
	return entries
}

var stuckExample = []string{"subscribe /queue/jobs --ack client --prefetch 1", "send /queue/jobs work --count 3"}

func statusCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "status", Summary: "Show alarms, totals, and the queues that need attention",
			Detail:   "The alarms are the whole broker's, and the rest is of the current vhost. On a live broker it needs the management API.",
			Flags:    params.Params{params.Toggle("all", "list every queue that needs attention, and not just the worst eight")},
			Examples: append(slices.Clip(stuckExample), "status"),
		},
		Needs: target.Admin, Run: runStatus,
	}
}

func runStatus(ctx context.Context, call *interp.Call) error {
	look := call.Conn.Inspect()
	vhost, err := look.Load(ctx, why.Parts|snapshot.Connections)
	if err != nil {
		return err
	}
	if err := recount(ctx, look, vhost); err != nil {
		return err
	}
	diagnoses, err := why.Judge(ctx, look, vhost, vhost.Names(broker.KindQueue))
	if err != nil {
		return err
	}
	status := statusOf(vhost, diagnoses)
	status.ShowAll = call.Has("all")
	call.Emit(status)
	return nil
}

// recount gives the fresh counts that why would use to the queues that seem to be in trouble or in doubt, and to those
// that this run has used. If they are too many to ask for one by one, or this run has published and so may have reached
// any queue, the whole list is counted first.
func recount(ctx context.Context, look inspect.Vhost, vhost *snapshot.Vhost) error {
	names := vhost.Names(broker.KindQueue)
	if len(names) <= inspect.MaxRecounted {
		return look.Recount(ctx, vhost, names)
	}
	names = suspects(look, vhost)
	if len(names) > inspect.MaxRecounted || look.Ledger.HasPublished() {
		if err := look.RecountAll(ctx, vhost); err != nil {
			return err
		}
		names = suspects(look, vhost)
	}
	return look.Recount(ctx, vhost, names[:min(len(names), inspect.MaxRecounted)])
}

// suspects names the queues that are worth a recount, the worst first.
func suspects(look inspect.Vhost, vhost *snapshot.Vhost) (names []string) {
	diagnoses := why.DiagnoseEach(vhost, vhost.Names(broker.KindQueue))
	for _, d := range why.NeedingAttention(diagnoses) {
		names = append(names, d.Queue)
	}
	for _, d := range diagnoses {
		if _, used := look.Ledger.Queue(d.Queue); !d.NeedsAttention && (used || why.IsUndecided(d)) {
			names = append(names, d.Queue)
		}
	}
	return names
}

func statusOf(vhost *snapshot.Vhost, diagnoses []event.Diagnosis) event.Status {
	health := vhost.Broker.Health
	status := event.Status{
		Product:   health.Product,
		Version:   health.Version,
		Cluster:   health.Cluster,
		Vhost:     vhost.Name,
		Alarms:    health.Alarms,
		NodesDown: health.Down(),
		NodesSeen: vhost.Broker.NodesUnseen == "",
		Unrouted:  vhost.Unrouted,
		Attention: why.NeedingAttention(diagnoses),
	}
	if slices.ContainsFunc(vhost.Queues, func(q broker.QueueInfo) bool { return q.Ready.Lagging() }) {
		status.MaxAge = int(broker.SampleInterval.Seconds())
	}
	addConnections(&status, vhost)
	addTotals(&status, vhost.Queues)
	doubts := slices.Concat(unseenOfBroker(vhost), why.Undecided(diagnoses))
	troubles := len(status.Alarms) + len(status.NodesDown) + len(status.Attention)
	status.AllWell = troubles == 0 && len(doubts) == 0 && status.Unrouted.Count.Is(0)
	status.Unseen = doubts
	if hidden := vhost.Hides(snapshot.Connections); hidden != "" {
		status.Unseen = append(status.Unseen, hidden)
	}
	if delaying := why.TakenForDelayQueues(diagnoses); len(delaying) > 0 {
		status.Unseen = append(status.Unseen, "whether "+wording.Fold(delaying, 3)+" should have a consumer; "+
			"a queue with a TTL and a dead-letter exchange is taken for a delay queue")
	}
	return status
}

// unseenOfBroker says what could not be seen of the troubles that are no one queue's.
func unseenOfBroker(vhost *snapshot.Vhost) (unseen []string) {
	if why := vhost.Hides(snapshot.Health); why != "" {
		unseen = append(unseen, "alarms, since "+why)
	}
	if why := vhost.Broker.NodesUnseen; why != "" {
		unseen = append(unseen, "whether a node is down, since "+why)
	}
	if count := vhost.Unrouted.Count; !count.Known() {
		unseen = append(unseen, "unrouted messages, since "+count.Why())
	}
	return unseen
}

func addConnections(status *event.Status, vhost *snapshot.Vhost) {
	if vhost.Lacks(snapshot.Connections) == "" {
		status.Connections = broker.Counted(len(vhost.Connections))
		status.Blocked = []string{}
	}
	for _, c := range vhost.Connections {
		// One that is only "blocking" would be blocked if it published.
		if c.Blocked == "blocked" {
			status.Blocked = append(status.Blocked, snapshot.ClientName(c.Name))
		}
	}
}

// addTotals sums up the queues. A sum is unknown if any of its terms is.
func addTotals(status *event.Status, queues []broker.QueueInfo) {
	status.Queues = len(queues)
	status.Ready = broker.Counted(0)
	status.Unacked = broker.Counted(0)
	status.Consumers = broker.Counted(0)
	total := &broker.Flow{}
	for _, q := range queues {
		status.Ready = status.Ready.Plus(q.Ready)
		status.Unacked = status.Unacked.Plus(q.Unacked)
		status.Consumers = status.Consumers.Plus(q.Consumers)
		if q.Flow == nil || total == nil {
			total = nil
			continue
		}
		total.In += q.Flow.In
		total.Out += q.Flow.Out
	}
	status.Rates = event.RatesOf(total)
}
