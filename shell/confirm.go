package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/render"
)

var errDeclined = errors.New("nothing was done")

// asks reports whether a step that destroys something should ask first: one typed at the prompt, for a live broker.
func (in *invocation) asks() bool {
	return in.ask != nil && in.depth == 0 && in.conn.Target.Engine == nil && !in.conn.Target.ReadOnly
}

func (in *invocation) confirm(ctx context.Context, format string, args ...any) error {
	if !in.asks() {
		return nil
	}
	answer, err := in.ask(ctx, render.Safe(fmt.Sprintf(format, args...))+" [y/N] ")
	if answer = strings.ToLower(strings.TrimSpace(answer)); err != nil || answer != "y" && answer != "yes" {
		return cmp.Or(context.Cause(ctx), errDeclined)
	}
	return nil
}

// confirmLoss asks unless the queue is known to hold no message.
func (in *invocation) confirmLoss(ctx context.Context, verb, queue string) error {
	if !in.asks() {
		return nil
	}
	view, err := in.conn.View(ctx)
	if err != nil {
		return err
	}
	info, err := view.Queue(ctx, queue)
	if broker.CodeOf(err) != 0 {
		return nil // the step itself will meet the same refusal
	} else if err != nil {
		return err
	}
	// Without the API, only its consumers show that a queue may have unacked messages.
	if info.Ready.Known && info.Ready.N+info.Unacked.N == 0 && (info.Unacked.Known || info.Consumers.N == 0) {
		return nil
	}
	return in.confirm(ctx, "%s %s, with %s ready and %s unacked?", verb, queue, info.Ready, info.Unacked)
}
