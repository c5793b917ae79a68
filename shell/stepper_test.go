package shell_test

import (
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestBackWithdrawsADeferredStep(t *testing.T) {
	shelltest.InFolder(t, "s.stomp", "set a fir\ndefer echo ${a}st\ndefer echo ${a}m\necho done")
	text := shelltest.Run("\n\n\nback\nskip\ncontinue\n", "run", "--step", "s.stomp").Want(t, 0, "done").Text
	if strings.Count(text, "first") != 1 || strings.Contains(text, "firm") {
		t.Errorf("only the first should have run, and once:\n%s", text)
	}
}
