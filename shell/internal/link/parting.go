package link

import (
	"context"
	"fmt"
	"time"
)

// Farewell returns a short-lived context for what must be done even after ctx has ended.
func Farewell(ctx context.Context) (context.Context, context.CancelFunc) {
	const patience = 5 * time.Second
	return context.WithTimeoutCause(context.WithoutCancel(ctx), patience, fmt.Errorf("the broker did not answer within %v", patience))
}

// Linger returns a context that ends a while after ctx does, for work that should not stop half way.
func Linger(ctx context.Context) (context.Context, context.CancelFunc) {
	lingering, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(2*time.Second, func() { cancel(context.Cause(ctx)) }) })
	return lingering, func() {
		stop()
		cancel(nil)
	}
}
