// Package grace decides what happens to work when the user presses Ctrl-C: a wait ends at once, and what must be finished gets a little longer.
package grace

import (
	"context"
	"fmt"
	"time"
)

const (
	cleanupTimeout = 5 * time.Second
	extension      = 2 * time.Second
)

// CleanupContext returns a short-lived context for what must be done even if ctx has ended.
func CleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	late := fmt.Errorf("the broker did not answer within %v", cleanupTimeout)
	return context.WithTimeoutCause(context.WithoutCancel(ctx), cleanupTimeout, late)
}

// Extend returns a context that ends a little while after ctx does, for work that should not stop half way.
func Extend(ctx context.Context) (context.Context, context.CancelFunc) {
	extended, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		time.AfterFunc(extension, func() { cancel(context.Cause(ctx)) })
	})
	return extended, func() {
		stop()
		cancel(nil)
	}
}

// Sleep waits in real time. If ctx ends first, it returns the cause.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
