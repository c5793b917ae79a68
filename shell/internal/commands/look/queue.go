package look

import (
	"cmp"
	"context"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/snapshot"
)

// QueueShow returns the entry for queue show, which help lists with the other queue commands.
func QueueShow() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "queue show", Summary: "Print all that is known of a queue",
			Params:   params.Params{params.Required("NAME", params.Queue)},
			Examples: []string{"subscribe /queue/jobs", "queue show jobs"},
		},
		Needs: target.Topology, Traits: interp.OnlyLooks, Run: runQueueShow,
	}
}

func runQueueShow(ctx context.Context, call *interp.Call) error {
	const parts = snapshot.Counts | snapshot.Rates | snapshot.Bindings | snapshot.Consumers
	vhost, q, err := call.Conn.Inspect().LoadQueue(ctx, call.QueueName("NAME"), parts)
	if err != nil {
		return err
	}
	noteGaps(call, vhost, snapshot.Consumers)
	noteUncounted(call, []broker.QueueInfo{q})
	if q.PoliciesUnknown && !vhost.Partial {
		call.Note("a policy may be left out: %s", cmp.Or(vhost.UnreadPolicies(), "the policies are changing"))
	}
	detail := event.QueueDetail{
		Queue:      queueRow(q),
		ReadyBytes: q.ReadyBytes,
		Withheld:   q.Withheld,
		Bindings:   vhost.BindingsTo(broker.KindQueue, q.Name),
		Settings:   settingRows(q.Settings),
	}
	for _, c := range vhost.ConsumersOf(q.Name) {
		detail.Readers = append(detail.Readers, event.Consumer(c))
	}
	call.Emit(detail)
	return nil
}

func settingRows(settings []broker.Setting) (rows []event.Setting) {
	for _, s := range settings {
		rows = append(rows, event.Setting{
			Name:      s.Name,
			Value:     broker.Text(s.Value),
			Source:    s.Source,
			Overrides: settingRows(s.Overrides),
		})
	}
	return rows
}
