package messages

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/compose"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/inbox"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/text/wording"
)

func settleCommands() []*interp.Entry {
	const which = "N is the number that a message was printed with, a range such as 3-7, a list such as 3,5, or all. A number may keep its #. " +
		"A range, or all, means the unsettled ones among them. " +
		"Without N: the last expected message if that is unsettled, else the oldest unsettled."
	setUp := []string{"subscribe /queue/jobs --ack client-individual", "send /queue/jobs one --count 4", "expect message"}
	numbers := params.Params{params.Remaining("N", params.Text).Suggesting("all")}
	header := params.HeaderFlag("add a header, such as transaction:NAME")
	harms := []guard.Harm{guard.Drops}
	return []*interp.Entry{{
		Spec: params.Spec{
			Name: "ack", Summary: "Acknowledge messages", Detail: which,
			Params:   numbers,
			Flags:    params.Params{header},
			Examples: append(setUp, "ack", "ack 2-4"),
		},
		Check: checkSpans, Harms: harms, Traits: interp.Changes,
		Run: func(ctx context.Context, call *interp.Call) error { return runSettle(ctx, call, frames.Ack) },
	}, {
		Spec: params.Spec{
			Name: "nack", Summary: "Give messages back to their queue, or reject them",
			Detail: which + " Over AMQP 1.0 the outcome is released, or rejected with --no-requeue. " +
				"--failed, --undeliverable and --annotate make it modified, which takes 1.0 or the engine.",
			Params: numbers,
			Flags: params.Params{
				params.Toggle("no-requeue", "discard the messages, or dead-letter them"),
				params.Toggle("failed", "count the delivery as a failure"),
				params.Toggle("undeliverable", "discard the messages, or dead-letter them with their annotations"),
				{Name: "annotate", Kind: params.Header, Repeated: true, Help: "add an annotation, whose name starts with x-, in a quorum queue"},
				header,
			},
			Examples: append(setUp, "nack 1 --no-requeue", "nack all"),
		},
		Check: checkNack, Harms: harms, Traits: interp.Changes,
		Run: func(ctx context.Context, call *interp.Call) error { return runSettle(ctx, call, frames.Nack) },
	}}
}

// span is one item of N: a number, a range or all.
type span struct {
	first, last  int
	isRange, all bool
}

// parseSpans reads the words of N, each of which may be a list with commas.
func parseSpans(words ...string) (spans []span, _ error) {
	for _, word := range words {
		for item := range strings.SplitSeq(strings.TrimSuffix(word, ","), ",") {
			s, err := parseSpan(item)
			if err != nil {
				return nil, err
			}
			spans = append(spans, s)
		}
	}
	return spans, nil
}

func parseSpan(word string) (span, error) {
	if word == "all" {
		return span{all: true}, nil
	}
	from, to, isRange := strings.Cut(word, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseUint(strings.TrimPrefix(from, "#"), 10, 31)
	last, lastErr := strconv.ParseUint(strings.TrimPrefix(to, "#"), 10, 31)
	switch {
	case firstErr != nil || lastErr != nil:
		return span{}, fmt.Errorf("N must be a whole number, a range such as 3-7, or all, not %q", word)
	case first > last:
		return span{}, fmt.Errorf("the range %s runs backwards; write %d-%d", word, last, first)
	}
	return span{first: int(first), last: int(last), isRange: isRange}, nil
}

func checkSpans(c *params.Call) error {
	for _, word := range c.Words("N") {
		if text, literal := word.Literal(); literal {
			if _, err := parseSpans(text); err != nil {
				return err
			}
		}
	}
	return nil
}

func runSettle(ctx context.Context, call *interp.Call, verb frames.Command) error {
	added := compose.Request(verb, call.Values("header"))
	chosen, err := chooseUnsettled(call, verb, inTransaction(call, added).Headers.Has("transaction"))
	if err != nil {
		return err
	}
	if len(chosen) == 0 {
		call.Note("%s", whyNoneUnsettled(call))
		return nil
	}
	var modification *broker.Modification
	if verb == frames.Nack {
		if modification, err = modificationOf(ctx, call, chosen); err != nil {
			return err
		}
	}
	frameFor := func(u link.Unsettled) adapter.Request {
		r := inTransactionOn(u.Sub.Conn, added)
		r.Headers = append(u.Frame(verb).Headers, r.Headers...)
		r.Modification = modification
		if verb == frames.Nack && (call.Has("no-requeue") || call.Has("undeliverable")) {
			r.Headers.Set("requeue", "false")
		}
		return r
	}
	call.Named = &interp.Naming{Restated: call.Restate("header", "no-requeue", "failed", "undeliverable", "annotate", "dry-run", guard.Drops.Flag())}
	for _, u := range chosen {
		call.Named.Numbers = append(call.Named.Numbers, u.N)
		call.Conn = u.Sub.Conn // Only the connection that received a message can settle it.
		if err := call.Conn.Open(ctx); err != nil {
			return err
		}
	}
	noteIgnoredHeaders(call, frameFor(chosen[0]))
	return link.SettleAll(ctx, chosen, frameFor)
}

// chooseUnsettled returns the messages that the step is about, in their order of arrival.
// They are fixed before any is settled, so one that comes back meanwhile is not among them.
func chooseUnsettled(call *interp.Call, verb frames.Command, transacted bool) ([]link.Unsettled, error) {
	if !call.Has("N") {
		u, err := nextUnsettled(call)
		return []link.Unsettled{u}, err
	}
	conns := call.Hub.Conns()
	if call.NamesConnection() || transacted {
		conns = []*link.Conn{call.Conn} // A transaction belongs to one connection.
	}
	spans, err := parseSpans(call.Texts("N")...)
	if err != nil {
		return nil, fail.AsUsage(err)
	}
	named := map[int]link.Unsettled{}
	several := len(spans) > 1
	for _, s := range spans {
		found, err := unsettledIn(call, s, conns)
		if err != nil {
			return nil, err
		}
		several = several || s.isRange || s.all
		for _, u := range found {
			named[u.N] = u
		}
	}
	chosen := slices.SortedFunc(maps.Values(named), func(a, b link.Unsettled) int { return a.N - b.N })
	if !several {
		return chosen, nil
	}
	return chosen, checkCoversNoMore(verb, chosen, named, transacted)
}

func unsettledIn(call *interp.Call, s span, conns []*link.Conn) ([]link.Unsettled, error) {
	if !s.isRange && !s.all {
		u, err := findNumbered(call, s.first)
		return []link.Unsettled{u}, err
	}
	within := slices.DeleteFunc(link.AllUnsettled(conns...), func(u link.Unsettled) bool {
		return !s.all && (u.N < s.first || u.N > s.last)
	})
	found := slices.DeleteFunc(slices.Clone(within), link.Unsettled.Promised)
	switch {
	case s.all:
	case s.last > call.Hub.Inbox().Last():
		_, err := call.Message(s.last)
		return nil, err
	case len(found) == 0 && len(within) > 0:
		return nil, fail.Usage("%s", heldInTransaction(len(within)))
	case len(found) == 0:
		return nil, fail.Usage("none of #%d to #%d awaits an ack; messages --unacked lists those that do", s.first, s.last)
	}
	return found, nil
}

// checkCoversNoMore refuses a list of messages with a gap that ack:client cannot leave.
func checkCoversNoMore(verb frames.Command, chosen []link.Unsettled, named map[int]link.Unsettled, transacted bool) error {
	checked := map[*link.Sub]bool{}
	for _, u := range slices.Backward(chosen) {
		if checked[u.Sub] {
			continue // It covers no more than the subscription's last.
		}
		checked[u.Sub] = true
		var more []string
		for _, other := range u.Covers(verb) {
			if _, isNamed := named[other.N]; !isNamed && (!transacted || !other.Promised()) {
				more = append(more, fmt.Sprint("#", other.N))
			}
		}
		if len(more) > 0 {
			return fail.Usage("under ack:client, #%d also covers %s; name those too, or subscribe with --ack client-individual",
				u.N, wording.Fold(more, 5))
		}
	}
	return nil
}

// nextUnsettled returns the last expected message if that is unsettled, or else the oldest.
// It prefers the step's connection, and keeps to it if the step starts with @NAME.
func nextUnsettled(call *interp.Call) (link.Unsettled, error) {
	expected := []*inbox.Message{call.Conn.Expected}
	if !call.NamesConnection() {
		expected = []*inbox.Message{call.Hub.Inbox().Expected, call.Conn.Expected}
	}
	for _, m := range expected {
		if m == nil {
			continue
		}
		if u, ok := call.Hub.FindUnsettled(m.N); ok && !u.Promised() {
			return u, nil
		}
	}
	u, ok := link.OldestUnsettled(call.Conn)
	if !ok && !call.NamesConnection() {
		u, ok = link.OldestUnsettled(call.Hub.Conns()...)
	}
	if !ok {
		return u, fail.Usage("%s", whyNoneUnsettled(call))
	}
	return u, nil
}

// whyNoneUnsettled explains that a step has found nothing to settle.
func whyNoneUnsettled(call *interp.Call) string {
	held := slices.DeleteFunc(link.AllUnsettled(connectionsOf(call)...), func(u link.Unsettled) bool { return !u.Promised() })
	if len(held) > 0 {
		return heldInTransaction(len(held))
	}
	return "no message awaits an ack; only subscriptions with --ack client or client-individual have any"
}

func heldInTransaction(count int) string {
	return fmt.Sprintf("a transaction already holds the ack or nack of %s; commit carries that out, and abort takes it back",
		wording.Count(count, "message"))
}

func findNumbered(call *interp.Call, n int) (link.Unsettled, error) {
	u, ok := call.Hub.FindUnsettled(n)
	m, missing := call.Message(n)
	switch {
	case ok:
		return u, nil
	case n < 1 || n > call.Hub.Inbox().Last():
		return u, missing
	case m != nil && !m.NeedsAck:
		return u, fail.Usage("#%d needs no ack or nack: its subscription has ack:auto, or it was only peeked at", n)
	}
	// The broker would say the same, but would close the channel over it.
	return u, fail.Locally(broker.Refuse(broker.PreconditionFailed,
		"unknown delivery tag: #%d is already settled, or went back to its queue when its subscription ended", n))
}
