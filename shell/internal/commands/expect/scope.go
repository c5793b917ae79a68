package expect

import (
	"context"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/inbox"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/text/wording"
)

// subParam is the argument that scopeOf reads.
var subParam = params.Optional("SUB", params.Subscription)

// scope is where an expectation looks: one subscription, or a whole connection.
type scope struct {
	waiting *inbox.Waitlist
	conn    *link.Conn
	// sub is nil for the whole connection.
	sub   *link.Sub
	where string
}

func (s scope) subs() []*link.Sub {
	if s.sub != nil {
		return []*link.Sub{s.sub}
	}
	return s.conn.Subs.List()
}

func scopeOf(ctx context.Context, call *interp.Call) (scope, error) {
	s := scope{waiting: &call.Conn.Waiting, conn: call.Conn, where: "on connection " + call.Conn.Name}
	id := call.Text("SUB")
	s.sub = call.Conn.Subs.Find(id)
	if s.sub != nil {
		s.waiting = &s.sub.Waiting
		s.where = "on " + id
	}
	// An unreachable broker is to be reported as that, not as silence.
	if s.waiting.Oldest() == nil && s.sub == nil {
		if err := call.Conn.Open(ctx); err != nil {
			return s, err
		}
	}
	if s.sub == nil && call.Has("SUB") {
		return s, &fail.Unmet{
			Want: "a subscription " + id + " " + s.where,
			Got:  "there is none" + call.Advisor().SubscriptionHint(id),
		}
	}
	return s, nil
}

// overflow describes the messages that the inbox had to drop, or returns "".
func (s scope) overflow() string {
	return wording.If(s.waiting.Overflowed != 0, "%s overflowed the inbox before being expected; "+
		"it holds %d messages, up to %d MiB",
		wording.Count(s.waiting.Overflowed, "message"), inbox.MaxKept, inbox.MaxKeptBytes>>20)
}
