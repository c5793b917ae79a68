// Package diagnose holds the commands that judge a whole broker: status, why, lint and diff. They only read.
package diagnose

import (
	"context"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/inspect"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/target"
	"stompsh/shell/internal/triage"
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
		Spec: command.Spec{
			Name: "status", Summary: "Show alarms, totals, and the queues that need attention",
			Detail:   "The alarms are the whole broker's, and the rest is of the current vhost. On a live broker it needs the management API.",
			Examples: append(slices.Clip(stuckExample), "status"),
		},
		Needs: target.Admin, Run: runStatus,
	}
}

func runStatus(ctx context.Context, call *interp.Call) error {
	look := call.Conn.Inspect()
	vhost, err := look.Load(ctx, triage.Parts|snapshot.Connections)
	if err != nil {
		return err
	}
	// The queues that are shown get the same fresh counts that why would give them.
	suspects := vhost.Names(broker.KindQueue)
	if len(suspects) > inspect.MaxRecounted {
		suspects = suspects[:0]
		for _, d := range triage.NeedingAttention(diagnoseAll(vhost)) {
			suspects = append(suspects, d.Queue)
		}
		suspects = suspects[:min(len(suspects), render.AttentionShown)]
	}
	if err := look.Recount(ctx, vhost, suspects); err != nil {
		return err
	}
	diagnoses := diagnoseAll(vhost)
	if slices.ContainsFunc(diagnoses, triage.DependsOnDeadLetters) {
		if err := look.AddDeadLetterRoutes(ctx, vhost); err != nil {
			return err
		}
		diagnoses = diagnoseAll(vhost)
	}
	call.Emit(statusOf(vhost, diagnoses))
	return nil
}

func diagnoseAll(vhost *snapshot.Vhost) (all []event.Diagnosis) {
	for _, q := range vhost.Queues {
		all = append(all, triage.Diagnose(vhost, q))
	}
	return all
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
		Unrouted:  vhost.Unrouted,
		Attention: triage.NeedingAttention(diagnoses),
	}
	addConnections(&status, vhost)
	addTotals(&status, vhost.Queues)
	doubts := slices.Concat(unseenOfBroker(vhost), triage.Undecided(diagnoses))
	troubles := len(status.Alarms) + len(status.NodesDown) + len(status.Attention)
	status.AllWell = troubles == 0 && len(doubts) == 0 && status.Unrouted.Count.Is(0)
	status.Unseen = doubts
	if hidden := vhost.Hides(snapshot.Connections); hidden != "" {
		status.Unseen = append(status.Unseen, hidden)
	}
	if delaying := triage.TakenForDelayQueues(diagnoses); len(delaying) > 0 {
		status.Unseen = append(status.Unseen, "whether "+render.Fold(delaying, 3)+" should have a consumer; "+
			"a queue with a TTL and a dead-letter exchange is taken for a delay queue")
	}
	return status
}

// unseenOfBroker says what could not be seen of the troubles that are no one queue's.
func unseenOfBroker(vhost *snapshot.Vhost) (unseen []string) {
	if why := vhost.Hides(snapshot.Health); why != "" {
		unseen = append(unseen, "alarms, since "+why)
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
