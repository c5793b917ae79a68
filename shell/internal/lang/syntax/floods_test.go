//go:build floods

package syntax_test

import (
	"io"
	"strings"
	"testing"

	"stompsh/shell/internal/lang/syntax"
)

// endless repeats its text for ever.
type endless string

func (e endless) Read(p []byte) (n int, _ error) {
	for n+len(e) <= len(p) {
		n += copy(p[n:], e)
	}
	return n + copy(p[n:], e), nil
}

func TestEndlessInputIsRefused(t *testing.T) {
	for want, input := range map[string]io.Reader{
		"line is longer":   endless(strings.Repeat("x", 1024)),
		"script is longer": endless(strings.Repeat(" ", 1023) + "\n"),
	} {
		if _, err := syntax.Parse(input, "f"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
