package repl

import (
	"context"
	"time"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/session/console/editor"
)

// sessionTimeout is the longest that a key waits for the session's goroutine.
const sessionTimeout = 150 * time.Millisecond

// complete is console.Options.Complete. It offers nothing after a |, > or !, where a broker's names would be read by the user's shell.
func (r *REPL) complete(before string) editor.Completion {
	if syntax.OwnPart(before) < len(before) {
		return editor.Completion{}
	}
	return r.assistant.Complete(before, func() []editor.Suggestion { return r.dialogWords })
}

// preview is console.Options.Preview.
func (r *REPL) preview(ctx context.Context, before string) string {
	return r.assistant.Preview(ctx, before)
}
