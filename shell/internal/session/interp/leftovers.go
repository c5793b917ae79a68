package interp

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/text/wording"
)

// This file keeps what a test or a failed try leaves behind from the steps after it.

// footing is the state that a block starts from.
type footing struct {
	current      *link.Conn
	subs         []*link.Sub
	transactions map[*link.Conn][]string
	// last is the number of the latest message.
	last int
}

func (s *Session) footing() footing {
	f := footing{current: s.Hub.Current, transactions: map[*link.Conn][]string{}, last: s.Hub.Inbox().Last()}
	for _, c := range s.Hub.Conns() {
		f.subs = append(f.subs, c.Subs.List()...)
		f.transactions[c], _ = c.Transactions()
	}
	return f
}

// subsSince returns the subscriptions that have begun since.
func (s *Session) subsSince(before footing) (begun []*link.Sub) {
	for _, c := range s.Hub.Conns() {
		for _, sub := range c.Subs.List() {
			if !slices.Contains(before.subs, sub) {
				begun = append(begun, sub)
			}
		}
	}
	return begun
}

// returnTo ends the transactions and subscriptions that have begun since, and goes back to the connection of then.
// It does that by steps, so that the guard and the observers see it.
func (s *Session) returnTo(ctx context.Context, before footing) {
	for _, c := range s.Hub.Conns() {
		open, _ := c.Transactions()
		for _, name := range open {
			if c.IsOpen() && !slices.Contains(before.transactions[c], name) {
				s.undo(ctx, c, "abort", name)
			}
		}
	}
	for _, sub := range s.subsSince(before) {
		if sub.Conn.IsOpen() {
			s.undo(ctx, sub.Conn, "unsubscribe", sub.ID)
		}
		for _, m := range sub.Waiting.All() {
			m.Take()
		}
	}
	if s.Hub.Current != before.current && s.Hub.Find(before.current.Name) == before.current {
		s.SwitchTo(ctx, before.current)
	}
}

func (s *Session) undo(ctx context.Context, c *link.Conn, command, name string) {
	text := wording.If(c != s.Hub.Current, "@%s ", syntax.Quote(c.Name)) + command +
		wording.If(strings.HasPrefix(name, "-"), " --") + " " + syntax.Quote(name)
	script, err := s.Env.Table.NewLoader().Read(strings.NewReader(text), "", "")
	if err == nil {
		script.Steps[0].implied = true
		err = s.RunStep(ctx, &script.Steps[0])
	}
	if err != nil {
		s.Note("%s failed at the end of the block: %s", text, fail.Describe(err).Text)
	}
}

// awaitLate waits for the messages that a failed test would have expected, so that they do not come in the next one.
func (s *Session) awaitLate(ctx context.Context, before footing, steps []Step) {
	if causesMessages(steps) {
		s.Hub.AwaitStragglers(ctx, before.last, messagesExpectedBy(steps), DefaultWait, DefaultQuiet)
	}
}

// causesMessages is false of steps that only check what earlier ones have caused. What comes meanwhile may be for later ones.
func causesMessages(steps []Step) bool {
	return slices.ContainsFunc(steps, func(st Step) bool { return !st.Has(Expectation | OnlyLooks) })
}

// messagesExpectedBy counts the messages that steps take, as far as that is known without running them.
func messagesExpectedBy(steps []Step) (total int) {
	for i := range steps {
		st := &steps[i]
		if st.Has(TakesMessages) {
			text, _ := st.Call.Literal("count")
			count, _ := strconv.Atoi(text)
			total += max(1, count)
		}
		if st.Sourced != nil {
			total += messagesExpectedBy(st.Sourced.Steps)
		}
		for _, section := range st.Sections {
			total += messagesExpectedBy(section.Steps) * max(1, len(st.Cases))
		}
	}
	return total
}

// recoverFrom hides a failed test's messages from later expectations. It acknowledges none of another client's.
func (s *Session) recoverFrom(ctx context.Context, failure error, before footing, steps []Step) {
	for _, sub := range s.subsSince(before) {
		sub.DisownUnacknowledged()
	}
	count := s.passOverMismatch(failure)
	if causesMessages(steps) {
		count += s.Hub.Inbox().TakeAfter(before.last)
	}
	s.returnTo(ctx, before)
	// They would keep a subscription's prefetch full.
	for _, u := range link.AllUnsettled(s.Hub.Conns()...) {
		if u.N > before.last && causesMessages(steps) && u.IsOwn() {
			s.undo(ctx, u.Sub.Conn, "ack", strconv.Itoa(u.N))
		}
	}
	if count > 0 {
		s.Note("later tests will not see the %s that this one left", wording.Count(count, "unexpected message"))
	}
}

// passOverMismatch takes the message that an expectation has failed on, which would fail the next one too. It returns 1 if it did.
func (s *Session) passOverMismatch(failure error) int {
	unmet, ok := errors.AsType[*fail.Unmet](failure)
	if !ok {
		return 0
	}
	m := s.Hub.Inbox().Get(unmet.Mismatched)
	if m == nil || !m.IsWaiting() {
		return 0
	}
	m.Take()
	return 1
}
