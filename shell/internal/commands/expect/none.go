package expect

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/hints"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/match"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

func noneExpectation() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "expect none", Summary: "No unexpected message is waiting, and none comes",
			Detail: "With conditions, only a message that meets them counts, or one that they cannot read. " +
				"It fails on a subscription that is unknown, has ended or has overflowed, since silence there shows nothing.",
			Params: params.Params{subParam}, SilentOnMistake: true,
			Flags: slices.Concat(match.Flags, interp.CodecFlags, params.Params{
				params.Flag("for", params.Duration, "how long to listen; 250ms unless given"),
			}),
			Examples: []string{
				"subscribe /topic/orders.eu.* --id eu",
				"send /topic/orders.us.created hello",
				"expect none eu",
			},
		},
		Traits: interp.UsesMessages, Run: runExpectNone,
	}
}

const adviceOnUnread = "if such messages do not count, rule them out, as in: --where '.json != null and .json.n != null and .json.n > 5'"

func runExpectNone(ctx context.Context, call *interp.Call) error {
	s, err := scopeOf(ctx, call)
	if err != nil {
		return err
	}
	codec, err := call.Codec(ctx)
	if err != nil {
		return err
	}
	filter := match.Parse(call.Args, codec)
	quiet := call.Duration("for", interp.DefaultQuiet)
	want := fmt.Sprintf("no message %s%s for %v", s.where, filter, quiet)
	seen := 0
	check := func() (bool, error) {
		for m := s.waiting.After(seen); m != nil; m = s.waiting.After(seen) {
			seen = m.N
			unwanted, err := filter.Wants(m.Message)
			if err != nil {
				return false, err
			}
			if unwanted {
				causes := describeDuplicate(call.Hub.Inbox(), m)
				return false, &fail.Unmet{Want: want, Got: render.Lines(m.Message)[0], Causes: causes}
			}
			if name := filter.MisplacedField(m.Message); name != "" {
				return false, fail.Usage("message #%d has no .%s, but its body has; write .json.%[2]s", m.N, name)
			}
			if why := filter.WhyUnread(); why != nil {
				got := fmt.Sprintf("#%d, which the filter could not read: %.200v", m.N, why)
				causes := []string{"it is:  " + render.Lines(m.Message)[0], adviceOnUnread}
				return false, &fail.Unmet{Want: want, Got: got, Causes: causes}
			}
		}
		if got := s.whyNotSilent(); got != "" {
			return false, &fail.Unmet{Want: want, Got: got}
		}
		return false, nil
	}
	if _, err := call.Hub.Wait(ctx, link.Waiting{For: quiet, Until: check}); err != nil {
		return err
	}
	// A round trip shows that the broker is still there, and brings in whatever it sent before.
	if err := call.Conn.Ping(ctx); err != nil {
		return err
	}
	if _, err := call.Hub.Wait(ctx, link.Waiting{Until: check}); err != nil {
		return err
	}
	if err := checkQueuesAreUp(ctx, call, s); err != nil {
		return err
	}
	warnIfNothingCouldCome(ctx, call, s)
	return call.Passed("%s", want)
}

// whyNotSilent describes an overflow, or a subscription that has ended. Otherwise it returns "".
func (s scope) whyNotSilent() string {
	if overflow := s.overflow(); overflow != "" {
		return overflow
	}
	for _, sub := range s.subs() {
		if ended := hints.Ended(sub); ended != "" {
			return ended
		}
		if sub.HasUnshown() {
			return sub.ID + " holds messages that it has not yet shown" + wording.If(sub.Muted, ", since it is muted")
		}
		if sub.Full() {
			return fmt.Sprintf("%s holds %d messages that nothing has expected, and gets no more", sub.ID, sub.Unacked())
		}
	}
	return ""
}

// checkQueuesAreUp fails if a subscription's queue is down. RabbitMQ does not tell the consumer of a queue that has lost its majority.
func checkQueuesAreUp(ctx context.Context, call *interp.Call, s scope) error {
	if !call.Conn.Target.Can(target.Live) {
		return nil
	}
	var shared []string
	for _, sub := range s.subs() {
		if !sub.Private() && sub.Queue.Name != "" && !call.Conn.Inspect().IsPlainlyClassic(ctx, sub.Queue.Name) {
			shared = append(shared, sub.Queue.Name)
		}
	}
	if shared == nil {
		return nil
	}
	vhost, err := call.Conn.Inspect().Whole().LoadQueues(ctx, 0, shared...)
	if errors.Is(err, target.ErrNeedsAPI) {
		return nil
	}
	if err != nil {
		return err
	}
	for _, q := range vhost.Queues {
		if err := q.CheckAvailable(); err != nil {
			return err
		}
	}
	return nil
}

// warnIfNothingCouldCome warns where silence proves nothing.
func warnIfNothingCouldCome(ctx context.Context, call *interp.Call, s scope) {
	subs := s.subs()
	if s.sub == nil {
		// What a reply subscription gets is seen only by an expectation that names it.
		subs = slices.DeleteFunc(subs, func(sub *link.Sub) bool { return sub.Intake.Answer != nil })
	}
	if len(subs) == 0 {
		call.Warn("connection %s has no subscription, so nothing could have come", call.Conn.Name)
	}
	for _, sub := range subs {
		if why := whyUnreachable(ctx, sub); why != "" {
			call.Warn("%s, so messages may be waiting in its queue", why)
		}
	}
}

// whyUnreachable says why a subscription would get no message even if its queue had one, or returns "".
func whyUnreachable(ctx context.Context, sub *link.Sub) string {
	if sub.Blocked() {
		return fmt.Sprintf("the prefetch of %s is full (%d unacked)", sub.ID, sub.Unacked())
	}
	if sub.Queue.Name == "" {
		return ""
	}
	look := sub.Conn.Inspect().Whole().InPassing()
	vhost, queue, err := look.LoadQueue(ctx, sub.Queue.Name, 0)
	if err != nil {
		return "" // What cannot be seen is no ground for a warning.
	}
	if queue.Halt() != "" {
		return fmt.Sprintf("the queue of %s is %s", sub.ID, queue.State)
	}
	if queue.Arguments.Get("x-single-active-consumer") != broker.Bool(true) || look.Add(ctx, vhost, snapshot.Consumers) != nil {
		return ""
	}
	for _, c := range vhost.ConsumersOf(queue.Name) {
		if c.Tag == adapter.ConsumerTag(sub.ID) && !c.Active {
			return fmt.Sprintf("%s is not the active consumer", sub.ID)
		}
	}
	return ""
}
