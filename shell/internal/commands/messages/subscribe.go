package messages

import (
	"context"
	"fmt"
	"math"
	"slices"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/formats/filter"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/compose"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/text/wording"
)

var timeoutFlag = params.Param{
	Name:        "timeout",
	Kind:        params.Duration,
	CommandLine: true,
	Help:        "stop after this long; exit 1 if --count was not reached",
}

// followFlags are those of a command whose subscription ends by itself only on the command line.
var followFlags = params.Params{{Name: "count", Kind: params.Number, CommandLine: true, Help: "stop after N messages"}, timeoutFlag}

// subscribeHarms are those that any subscription can do.
var subscribeHarms = []guard.Harm{guard.Diversion, guard.Deletion}

// consumeHarms are those of a subscription that may be to a shared queue.
var consumeHarms = slices.Concat(subscribeHarms, []guard.Harm{guard.Redelivery})

func subscribeCommands() []*interp.Entry {
	return []*interp.Entry{{
		Spec: params.Spec{
			Name: "subscribe", Summary: "Receive messages from a destination", SilentOnMistake: true,
			Detail: "It sends a SUBSCRIBE frame. " +
				"A bare DEST is the queue of that name as it stands, declared only if it is missing. " +
				"What --where passes over in a shared queue stays unacknowledged, and goes back when the subscription ends. " +
				"On the command line a bare DEST must exist, and it goes on until Ctrl-C, --count or --timeout.",
			Params: params.Params{params.Required("DEST", params.Destination)},
			Flags: append(params.Params{
				params.Flag("id", params.Text, "name the subscription; otherwise sub-1, sub-2 and so on"),
				{
					Name:    "ack",
					Kind:    "MODE",
					Choices: []string{"auto", "client", "client-individual"},
					Help:    "how messages are settled; auto unless given",
				},
				params.Flag("prefetch", params.Number, "the most unsettled messages at a time"),
				params.Toggle("exclusive", "be the queue's only consumer, or be refused"),
				params.Flag("sql", "EXPR", "have the broker filter a stream; it takes AMQP 1.0 or the engine"),
				params.HeaderFlag("add a header to the frame"),
			}, intakeFlags...),
			Examples: []string{
				"subscribe /topic/orders.# --id orders",
				"subscribe /queue/jobs --id worker --ack client-individual --prefetch 1",
				"subscribe /topic/paid --where '.json.total > 100' --show .json.id --count 5",
			},
		},
		Harms: consumeHarms, Traits: interp.Follows | interp.Changes, Run: runSubscribe,
	}, {
		Spec: params.Spec{
			Name: "unsubscribe", Summary: "End a subscription",
			Detail: "Its unsettled messages are requeued, and a private queue is deleted. " +
				"RabbitMQ's STOMP plugin requeues them only when the connection closes.",
			Params: params.Params{params.Required("ID", params.Subscription)},
			Flags: params.Params{
				params.HeaderFlag("add a header, such as durable:true to delete a durable subscription's queue"),
			},
			Examples: []string{"subscribe /topic/news --id news", "unsubscribe news"},
		},
		Traits: interp.Changes, Run: runUnsubscribe,
	}}
}

func runUnsubscribe(ctx context.Context, call *interp.Call) error {
	r := compose.Request(frames.Unsubscribe, call.Values("header"))
	r.Headers.Set("id", call.Text("ID"))
	return doFrame(ctx, call, r)
}

func runSubscribe(ctx context.Context, call *interp.Call) error {
	r, err := buildRequest(ctx, call, frames.Subscribe)
	if err != nil {
		return err
	}
	setFromFlag := func(header, flag string) {
		if call.Has(flag) {
			r.Headers.Set(header, call.Text(flag))
		}
	}
	setFromFlag("id", "id")
	setFromFlag("ack", "ack")
	setFromFlag("prefetch-count", "prefetch")
	r.Exclusive = call.Has("exclusive")
	if call.Has("sql") {
		r.SQL = call.Text("sql")
		if _, err := filter.ParseSQL(r.SQL); err != nil {
			return fail.Usage("--sql: %v", err)
		}
		if err := call.Conn.Require10("--sql"); err != nil {
			return err
		}
	}
	intake, err := intakeOf(ctx, call)
	if err != nil {
		return err
	}
	sub, err := subscribe(ctx, call, r, intake)
	if err != nil {
		return err
	}
	return follow(ctx, call, sub)
}

// subscribe sends a SUBSCRIBE for a command that has --count.
func subscribe(ctx context.Context, call *interp.Call, r adapter.Request, intake link.Intake) (*link.Sub, error) {
	intake.OneCommand = call.CommandLine
	intake.Count = call.Int("count", 0)
	if intake.Count == 0 && call.Has("count") {
		return nil, fail.Usage("--count must be at least 1")
	}
	noteIgnoredHeaders(call, r)
	return call.Conn.Subs.Subscribe(ctx, r, intake)
}

// follow prints a subscription's messages until Ctrl-C, --count or --timeout. It does nothing in a script.
func follow(ctx context.Context, call *interp.Call, sub *link.Sub) error {
	if !call.CommandLine {
		return nil
	}
	count := call.Int("count", math.MaxInt)
	noted := false
	countReached := func() (bool, error) {
		if sub.Blocked() && sub.Received < count && !noted {
			noted = true
			call.Note("the prefetch is full, and nothing on the command line acknowledges; no more messages will come")
		}
		if sub.Full() && sub.Intake.Answer != nil && sub.Received < count && !noted {
			noted = true
			call.Note("%s holds %d messages that it could not answer; no more will come", sub.ID, sub.Unacked())
		}
		if !sub.Active {
			return false, fmt.Errorf("subscription %s has ended: %s", sub.ID, sub.Cancelled)
		}
		return sub.Received >= count, nil
	}
	timeout := call.Duration("timeout", math.MaxInt64)
	reached, err := call.Hub.Wait(ctx, link.Waiting{For: timeout, Real: true, Until: countReached})
	if err != nil && !fail.Is[fail.Stopped](err) {
		return err
	}
	// This acknowledges the last of what was printed, so it must be done even after Ctrl-C.
	ctx, cancel := grace.CleanupContext(ctx)
	defer cancel()
	unsubscribe := compose.Request(frames.Unsubscribe, []params.Value{{Name: "id", Text: sub.ID}})
	if err := call.Conn.Do(ctx, unsubscribe); err != nil {
		return err
	}
	if !reached && call.Has("count") && sub.Received < count {
		return &fail.Unmet{Want: wording.Count(count, "message"), Got: fmt.Sprint(sub.Received)}
	}
	return nil
}
