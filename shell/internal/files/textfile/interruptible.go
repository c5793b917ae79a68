package textfile

import (
	"context"
	"io"
)

// Interruptibly lets a signal end a read that may never return, such as one of standard input.
func Interruptibly[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		var none T
		return none, context.Cause(ctx)
	}
}

type interruptibleReader struct {
	ctx context.Context //nolint:containedctx // Read has no other way to get it
	io.Reader
}

func (r interruptibleReader) Read(p []byte) (int, error) {
	// An abandoned read goes on, so it cannot be given p.
	read, err := Interruptibly(r.ctx, func() ([]byte, error) {
		own := make([]byte, len(p))
		n, err := r.Reader.Read(own)
		return own[:n], err
	})
	return copy(p, read), err
}

// InterruptibleReader returns a reader whose reads end when ctx does.
func InterruptibleReader(ctx context.Context, r io.Reader) io.Reader {
	return interruptibleReader{ctx, r}
}
