package diagnose

import (
	"context"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/analysis/why"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/snapshot"
)

func whyCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "why", Summary: "Say why a queue is down, stuck, growing or empty",
			Detail:   "It then gives the evidence, and says what it could not see. On a live broker it needs the management API.",
			Params:   params.Params{params.Required("QUEUE", params.Queue)},
			Examples: append(slices.Clip(stuckExample), "why jobs"),
		},
		Needs: target.Admin, Run: runWhy,
	}
}

func runWhy(ctx context.Context, call *interp.Call) error {
	look := call.Conn.Inspect()
	vhost, q, err := look.LoadQueue(ctx, call.QueueName("QUEUE"), why.Parts|snapshot.Exchanges|snapshot.Bindings)
	if err != nil {
		return err
	}
	diagnoses, err := why.Judge(ctx, look, vhost, []string{q.Name})
	if err != nil {
		return err
	}
	if len(diagnoses) == 0 {
		return broker.RefuseMissing(broker.KindQueue, q.Name, vhost.Name)
	}
	d := diagnoses[0]
	q = *vhost.Queue(q.Name)
	var likelyPublishers []string
	if api, err := call.Conn.Target.APIOf(ctx, vhost.Name); err == nil && q.Flow != nil && q.Flow.In > 0 {
		likelyPublishers = api.Publishers(ctx)
	}
	d.Evidence = why.Evidence(vhost, q, likelyPublishers)
	d.Unseen = unseenOfBroker(vhost)
	if call.Conn.Target.Can(target.Live) && q.Outage() == "" {
		d.Unseen = append(d.Unseen, unseenOfLiveQueue(vhost, q)...)
	}
	call.Emit(d)
	return nil
}

func unseenOfLiveQueue(vhost *snapshot.Vhost, q broker.QueueInfo) (unseen []string) {
	if q.Flow == nil {
		unseen = append(unseen, "rates, since the broker has no statistics for the queue")
	}
	if q.Ready.Exceeds(0) && q.HeadAge == nil {
		unseen = append(unseen, "the age of the oldest message, which RabbitMQ knows only from a timestamp property")
	}
	unseen = append(unseen, "which clients publish to this queue; proxy can show that")
	if hidden := vhost.Hides(snapshot.Consumers); hidden != "" {
		unseen = append(unseen, hidden)
	} else if q.Consumers.Exceeds(len(vhost.ConsumersOf(q.Name))) {
		unseen = append(unseen, "consumers that came within the last 5 s")
	}
	if why := vhost.Hides(snapshot.Links); why != "" {
		unseen = append(unseen, "shovels and upstreams, since "+why)
	}
	return unseen
}
