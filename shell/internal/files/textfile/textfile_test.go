package textfile

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"stompsh/shell/internal/output/fail"
)

func TestReadDecodesWithinItsLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "utf16")
	if err := os.WriteFile(path, []byte("\xff\xfeh\x00i\x00"), 0o600); err != nil {
		t.Fatal(err)
	}
	if text, err := Read(path, 2); string(text) != "hi" || err != nil {
		t.Errorf("at the limit: got %q and %v", text, err)
	}
	if _, err := Read(path, 1); !fail.Is[fail.UsageError](err) {
		t.Errorf("over the limit: got %v", err)
	}
}

func TestHangingReadEndsWithTheContextsCause(t *testing.T) {
	r, w := io.Pipe()
	defer func() { _ = w.Close() }()
	cause := errors.New("stopped")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	if n, err := InterruptibleReader(ctx, r).Read(make([]byte, 1)); n != 0 || !errors.Is(err, cause) {
		t.Errorf("got %d bytes and %v", n, err)
	}
}
