package shell

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/link"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/syntax"
)

const defaultPeek = 10

var forceFlag = toggle("force", "go ahead even where a delivery limit or a length limit may discard messages")

func peekCommand() *entry {
	return &entry{
		Spec: command.Spec{
			Name: "peek", Summary: "Show a queue's first messages, and leave them there",
			Detail: "It takes them and puts them back, so they become redelivered. On a quorum queue that counts as a delivery, " +
				"so there it needs --force, as it does where the queue's type is unknown.",
			Params: params{required("QUEUE", command.Queue)}, Flags: params{flag("count", command.Number, "how many; 10 unless given"), forceFlag},
			Examples: []string{"send jobs hello --count 3", "peek jobs --count 2", "expect queue jobs ready=3"},
		},
		run: runPeek,
	}
}

// source is a queue whose messages are being taken.
type source struct {
	broker.Fetcher
	info broker.QueueInfo
	// costly says why putting a message back may harm it. It is nil if it cannot, or with --force.
	costly error
}

// openSource leaves the caller to close the source, which puts back what is unsettled.
func (in *invocation) openSource(ctx context.Context) (*source, error) {
	name := in.queueName("QUEUE")
	if strings.HasPrefix(name, "/") {
		if exchange, key, err := addressOf(name); err == nil && exchange == "" {
			name = key
		}
	}
	conn, err := in.conn.AMQP(ctx)
	if err != nil {
		return nil, err
	}
	view, err := in.conn.View(ctx)
	if err != nil {
		return nil, err
	}
	s := &source{}
	if s.info, err = view.Queue(ctx, name); err != nil {
		return nil, err
	}
	switch limited := slices.ContainsFunc(s.info.Settings, func(s broker.Setting) bool { return s.Name == "delivery-limit" }); {
	case s.info.Type == broker.Stream:
		return nil, explain(fmt.Errorf("%s is a stream, which gives nothing up", name),
			"read it with: subscribe "+syntax.Quote(name)+" --ack client --prefetch 10 -H x-stream-offset:first")
	case s.info.State == broker.Paused || s.info.State == broker.Closed:
		return nil, fmt.Errorf("%s is %s, and gives out no message", name, s.info.State)
	case in.Has("force"):
	case s.info.Type == broker.Quorum || limited:
		s.costly = risk("putting a message back counts towards the delivery limit of %s, at which it is discarded; add --force to do it anyway", name)
	case s.info.Type == "":
		s.costly = risk("the type of %s is unknown, and on a quorum queue putting a message back counts towards the limit at which it is discarded; add --api, or --force", name)
	}
	s.Fetcher, err = conn.Fetch(ctx, name)
	return s, err
}

func risk(format string, args ...any) error {
	return &broker.Refusal{Title: "Needs --force", Reason: fmt.Sprintf(format, args...)}
}

func (s *source) close(ctx context.Context) error {
	ctx, cancel := link.Farewell(ctx)
	defer cancel()
	return s.Close(ctx)
}

func runPeek(ctx context.Context, in *invocation) (err error) {
	s, err := in.openSource(ctx)
	if err != nil {
		return err
	}
	seen := 0
	for err = s.costly; err == nil && seen < in.Int("count", defaultPeek); seen++ {
		var d *broker.Delivery
		if d, err = s.Next(ctx); d == nil {
			break
		}
		in.conn.Display("peek", gateway.FrameOf(*d), d.Message)
	}
	return in.changed(cmp.Or(err, s.close(ctx)), event.Change{Action: "peeked at", Kind: broker.KindQueue, Name: s.info.Name,
		Reason: fmt.Sprintf("%d of %s, all left in the queue", seen, render.Count(max(seen, s.info.Ready.N), "ready message"))})
}
