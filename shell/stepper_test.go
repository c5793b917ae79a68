package shell

import (
	"strings"
	"testing"
)

func TestBackWithdrawsADeferredStep(t *testing.T) {
	inFolder(t, "s.stomp", "set a fir\ndefer echo ${a}st\ndefer echo ${a}m\necho done")
	text := stompsh("\n\n\nback\nskip\ncontinue\n", "run", "--step", "s.stomp").want(t, 0, "done").text
	if strings.Count(text, "first") != 1 || strings.Contains(text, "firm") {
		t.Errorf("only the first should have run, and once:\n%s", text)
	}
}
