// Package assist helps with a step while it is being typed: it completes words, and says where a destination would lead.
//
// Both run off the session's goroutine. They borrow it only to copy a few facts, and read the broker through a cache.
package assist

import (
	"context"
	"time"

	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/text/secret"
)

// Assistant serves one session's prompt.
type Assistant struct {
	table     *interp.Table
	secrets   *secret.Masker
	onSession func(work func())
	cache     *cache
	// patience is how long Tab waits for a broker.
	patience time.Duration

	// The rest belongs to the session's goroutine.
	session *interp.Session
	// observed is the hub whose sends are being remembered.
	observed *link.Hub
	sends    []send
	// checked is the latest broker whose management API has been checked.
	checked *target.Target
}

// New returns the assistant of a session. onSession runs work on the session's goroutine and waits for it, or else drops it.
// New, Expire and Close are for that goroutine, and Complete and Preview for any other.
func New(s *interp.Session, onSession func(work func())) *Assistant {
	a := &Assistant{table: s.Env.Table, secrets: &s.Env.Secrets, onSession: onSession, cache: newCache(time.Now), patience: tabTimeout, session: s}
	a.follow()
	return a
}

// Expire tells of a step, which may have changed the broker.
func (a *Assistant) Expire() {
	a.cache.expire()
	a.follow()
}

// Close ends the work in the background, and waits for it.
func (a *Assistant) Close() { a.cache.close() }

// follow keeps up with a session that has been reopened, or has moved to another broker.
func (a *Assistant) follow() {
	s := a.session
	if s.Terminal != nil && a.checked != s.Hub.Current.Target {
		// A check may open a connection, which no key should cause. The hub has started that of an API which is only guessed.
		t := s.Hub.Current.Target
		a.checked = t
		if t.NamesAPI() {
			a.cache.inBackground(func(ctx context.Context) { _, _ = t.APIOf(ctx, "") }) // A step that needs it reports a failure.
		}
	}
	if a.observed != s.Hub {
		a.observed, a.sends = s.Hub, nil
		s.Observe(interp.Hooks{After: func(context.Context, interp.Outcome) { a.rememberSend() }})
	}
}

// withConn runs work on the session's goroutine, with the connection of the cursor's step.
// It reports false if there is no such connection, or the session is busy.
func (a *Assistant) withConn(at syntax.Cursor, work func(*link.Conn)) (ran bool) {
	a.onSession(func() {
		conn := a.session.Hub.Current
		if at.On != nil {
			conn = a.session.Hub.Find(at.On.String())
		}
		if conn != nil {
			work(conn)
			ran = true
		}
	})
	return ran
}

// vhostOf returns a means of looking at a connection's vhost that any goroutine may use, and that never searches for an API.
func vhostOf(conn *link.Conn) inspect.Vhost {
	return inspect.Vhost{Name: conn.Vhost(), Target: conn.Target}.InPassing()
}

// isVisible reports whether a broker can be looked at without opening a connection to it.
func isVisible(t *target.Target) bool { return t.Engine != nil || t.HasCheckedAPI() }
