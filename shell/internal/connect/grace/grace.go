// Package grace makes contexts for work that must go on after the user has pressed Ctrl-C.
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
