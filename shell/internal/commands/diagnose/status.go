// Package diagnose holds the commands that judge a whole broker: status, why, lint and diff. They only read.
package diagnose

import (
	"context"
	"slices"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/target"
	"stompsh/shell/internal/topo"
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
			Detail:   "The alarms are the whole broker's, and the rest is of the current vhost. On a live broker it needs --api.",
			Examples: append(slices.Clip(stuckExample), "status"),
		},
		Needs: target.Admin, Run: runStatus,
	}
}

const unseenAlarms = "alarms, which the broker would not tell"

func runStatus(ctx context.Context, call *interp.Call) error {
	operator, err := call.Conn.Operator()
	if err != nil {
		return err
	}
	health, err := operator.Health(ctx)
	if err != nil {
		return err
	}
	queues, err := operator.Activities(ctx)
	if err != nil {
		return err
	}
	status := event.Status{
		Product:   health.Product,
		Version:   health.Version,
		Cluster:   health.Cluster,
		Vhost:     call.Conn.Vhost(),
		NodesDown: health.Down,
	}
	if health.AlarmsKnown {
		status.Alarms = append([]broker.Alarm{}, health.Alarms...)
	} else {
		status.Unseen = append(status.Unseen, unseenAlarms)
	}
	if err := addConnections(ctx, call, &status); err != nil {
		return err
	}
	if err := applyLimits(ctx, call, queues); err != nil {
		return err
	}
	addQueues(&status, queues, health.Alarms)
	call.Emit(status)
	return nil
}

func addConnections(ctx context.Context, call *interp.Call, status *event.Status) error {
	view, err := call.Conn.Inspect().View(ctx)
	if err != nil {
		return err
	}
	if hidden := view.HiddenClients(ctx); hidden != "" {
		status.Unseen = append(status.Unseen, hidden)
	}
	connections, err := view.Connections(ctx)
	status.Connections = len(connections)
	status.Blocked = []string{}
	for _, c := range connections {
		// One that is only "blocking" would be blocked if it published.
		if c.Blocked == "blocked" {
			status.Blocked = append(status.Blocked, topo.ClientName(c.Name))
		}
	}
	return err
}

// applyLimits gives each queue the limits that its arguments and the policies put in force.
func applyLimits(ctx context.Context, call *interp.Call, queues []broker.Activity) error {
	policies, err := call.Conn.Inspect().Whole().Policies(ctx)
	if err != nil {
		return err
	}
	release, err := call.Conn.Target.Release(ctx)
	infos := make([]broker.QueueInfo, len(queues))
	for i, q := range queues {
		infos[i] = q.QueueInfo
	}
	gateway.ApplyPoliciesAs(release, policies, infos, nil)
	for i := range queues {
		queues[i].QueueInfo = infos[i]
	}
	return err
}

func addQueues(status *event.Status, queues []broker.Activity, alarms []broker.Alarm) {
	var ready, unacked, consumers, uncounted int
	var total broker.Rate
	consumersKnown, ratesKnown := len(queues) == 0, len(queues) == 0
	diagnoses := []event.Diagnosis{}
	for _, q := range queues {
		ready += q.Ready.N
		unacked += q.Unacked.N
		consumers += q.Consumers.N
		total.In += q.In
		total.Out += q.Out
		consumersKnown = consumersKnown || q.Consumers.Known
		ratesKnown = ratesKnown || q.RatesKnown
		if !q.Ready.Known {
			uncounted++
		}
		diagnoses = append(diagnoses, triage.Diagnose(triage.Facts{Activity: q, Alarms: alarms}))
	}
	status.Queues = len(queues)
	status.Ready = broker.Counted(ready)
	status.Unacked = broker.Counted(unacked)
	status.Consumers = broker.Count{N: consumers, Known: consumersKnown}
	if ratesKnown {
		status.Rates = event.Rates{In: &total.In, Out: &total.Out}
	}
	if uncounted > 0 {
		status.Unseen = append(status.Unseen,
			render.Count(uncounted, "queue")+" that the broker has not counted yet; it does so every 5 s")
	}
	if delaying := triage.TakenForDelayQueues(diagnoses); len(delaying) > 0 {
		status.Unseen = append(status.Unseen, "whether "+render.Fold(delaying, 3)+" should have a consumer; "+
			"a queue with a TTL and a dead-letter exchange is taken for a delay queue")
	}
	status.Attention = triage.NeedingAttention(diagnoses)
}
