package expect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/hints"
	"stompsh/shell/internal/session/inbox"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/match"
	"stompsh/shell/internal/text/wording"
)

func messageExpectation() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "expect message", Summary: "The oldest message not yet expected matches",
			Detail: "It looks at one subscription of the current connection or, without SUB, at all of them. " +
				"The message then stands behind ${message.body}, ${message.header.NAME}, " +
				"${message.json.PATH} and a plain ack.",
			Params: params.Params{subParam},
			Flags: slices.Concat(match.Flags, fileFlags, interp.CodecFlags, params.Params{
				params.Flag("count", params.Number, "expect N such messages"),
				params.Toggle("any-order", "take the oldest message that matches, and leave the others waiting"),
				params.Toggle("skip", "pass over messages that do not match"),
				withinFlag,
			}),
			Examples: []string{
				"subscribe /queue/jobs --id jobs",
				`send /queue/jobs {"id": 42} -H type:order`,
				"expect message jobs --json id=42 -H type:order",
			},
		},
		Traits: interp.UsesMessages | interp.TakesMessages, Load: loadFiles, Run: runExpectMessage,
		Check: checkMessage,
	}
}

func checkMessage(c *params.Call) error {
	chooses := hasAny(c.Has, match.Flags) || c.Has("schema")
	if c.Has("snapshot") && !chooses && (c.Has("any-order") || c.Has("skip")) {
		return errors.New("--snapshot checks a message, but does not choose one; add a condition that does, such as -H or --like")
	}
	return cmp.Or(c.AtMostOne("any-order", "skip"), checkSnapshotFlags(c))
}

// search is an expect message in progress.
type search struct {
	scope
	conditions
	hub          interp.Hub
	count, found int
	// skip takes the messages that do not match, and anyOrder leaves them. With neither, the first ends the search.
	skip, anyOrder bool
	last           *inbox.Message
	taking         interp.Taking
	// seen is the number of the latest message that has been looked at.
	seen int
	// misses counts those that did not match, and missed holds the latest of them.
	misses int
	missed []*inbox.Message
}

// advance takes the messages that have come, until enough match. It returns what went wrong, or "".
func (s *search) advance() (got string, _ error) {
	for s.found < s.count {
		if overflow := s.overflow(); overflow != "" {
			s.waiting.Overflowed = 0 // It is reported only once, so that the prompt can go on.
			return overflow, nil
		}
		m := s.waiting.After(s.seen)
		if m == nil {
			return hints.Ended(s.sub), nil
		}
		s.seen = m.N
		instead, err := s.filter.Mismatch(m.Message)
		switch {
		case err != nil:
			return "", err
		case instead == "":
			if err := s.snapshot.check(m.Message, fmt.Sprint("#", m.N)); err != nil {
				return "", err
			}
			if s.filter.Codec != (body.Codec{}) {
				m.Codec = s.filter.Codec // ${message.json.PATH} and show then see what the expectation saw.
			}
			s.hub.Custodian().Accept(m.Message)
			s.found++
			s.taking.Matched = append(s.taking.Matched, m.N)
			s.last = m
		case s.skip || s.anyOrder:
			s.misses++
			s.missed = append(s.missed[max(0, len(s.missed)-maxCompared):], m)
		default:
			s.missed = []*inbox.Message{m}
			return fmt.Sprintf("#%d with %s", m.N, instead), nil
		}
		if instead != "" && s.skip {
			s.taking.Skipped = append(s.taking.Skipped, m.N)
		}
		if instead == "" || s.skip {
			m.Take()
		}
	}
	return "", nil
}

func runExpectMessage(ctx context.Context, call *interp.Call) error {
	count := call.Int("count", 1)
	if count == 0 {
		return fail.Usage("--count must be at least 1; for no message, write: expect none")
	}
	wanted, err := conditionsOf(ctx, call, match.Parse)
	if err != nil {
		return err
	}
	where, err := scopeOf(ctx, call)
	if err != nil {
		return err
	}
	s := &search{scope: where, hub: call.Hub, conditions: wanted, count: count, skip: call.Has("skip"), anyOrder: call.Has("any-order")}
	var got string
	decided := func() (bool, error) {
		var err error
		got, err = s.advance()
		return got != "" || s.found == count, err
	}
	if _, err := call.Hub.Wait(ctx, link.Waiting{For: timeLimit(call), Until: decided}); err != nil {
		return err
	}
	if unread := s.filter.Unread("the filter"); unread != "" && s.misses > 0 {
		call.Note("%s", unread)
	}
	if s.last != nil {
		call.Hub.Inbox().Expected = s.last
		call.Conn.Expected = s.last
	}
	if s.found < count {
		return s.failure(ctx, call, got)
	}
	call.Taken = &s.taking
	call.Taken.Subscription, call.Taken.Wants = call.Text("SUB"), s.wouldMatch
	if count == 1 {
		return call.Passed("#%d %s%s%s", s.last.N, s.where, s.filter, s.snapshot)
	}
	return call.Passed("%d messages, up to #%d, %s%s%s", count, s.last.N, s.where, s.filter, s.snapshot)
}

func (s *search) wouldMatch(m event.Message) bool {
	wanted, _ := s.filter.Wants(m) // A message that cannot be read is not wanted.
	return wanted
}

// failure explains a search that found too few messages. got is what stopped it, or "" if its time ran out.
func (s *search) failure(ctx context.Context, call *interp.Call, got string) error {
	timedOut := got == ""
	// Silence counts as a failed expectation only if the broker is still there.
	if timedOut && call.Conn.IsOpen() {
		if err := call.Conn.Ping(ctx); err != nil {
			return err
		}
	}
	var causes []string
	if s.found > 0 {
		causes = append(causes, fmt.Sprintf("%d of the %d matched before that", s.found, s.count))
	}
	nearest, exists := nearestOf(s.filter, s.missed, func(m *inbox.Message) event.Message { return m.Message })
	if exists {
		title := "it is:  "
		if s.misses > 0 {
			title = fmt.Sprintf("%s did not match; the nearest: ", wording.Count(s.misses, "message"))
		}
		causes = append(causes, describeMiss(call.Hub.Inbox(), s.filter, title, nearest)...)
	}
	// In a lesson, nobody expects most of what arrives, so it would only be noise.
	if !call.InLesson {
		causes = append(causes, call.Advisor().OtherArrivals(nearest)...)
	}
	if timedOut {
		within := timeLimit(call)
		got = "nothing" + wording.If(s.found+s.misses > 0, " more") + wording.If(within != 0, " within %v", within)
		causes = append(causes, call.Advisor().NothingCame(ctx, s.subs())...)
	}
	want := fmt.Sprintf("%s %s%s", wording.Count(s.count, "message"), s.where, s.filter)
	failure := &fail.Unmet{Want: want, Got: got, Causes: causes}
	if s.misses == 0 && len(s.missed) == 1 {
		failure.Mismatched = s.missed[0].N
	}
	return failure
}
