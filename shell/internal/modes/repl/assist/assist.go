// Package assist helps with a step while it is being typed: it completes words, and says where a destination would lead.
package assist

import (
	"context"

	"stompsh/shell/internal/session/interp"
)

// Assistant serves one session's prompt.
type Assistant struct {
	*interp.Session
	onSession func(work func())
	names     nameCache
}

// New returns the assistant of a session. onSession runs work on the session's goroutine and waits for it, or else drops it.
func New(s *interp.Session, onSession func(work func())) *Assistant {
	return &Assistant{Session: s, onSession: onSession}
}

// Expire tells of a step, which may have changed the broker.
func (a *Assistant) Expire() { a.names.expire() }

// Close ends the work in the background.
func (a *Assistant) Close() {}

// Preview says where the destination that is being typed would lead, or returns "".
func (a *Assistant) Preview(context.Context, string) string { return "" }
