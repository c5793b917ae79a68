package messages_test

import (
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestReplyAnswersWhileASendKeepsToItsRate(t *testing.T) {
	const script = "reply /queue/ask pong\nsubscribe /queue/back\nsend ask ping${counter} -H reply-to:/queue/back --count 3 --rate 1/s"
	got := shelltest.Run(script).Want(t, 0, "3 messages: routed to ask").Text
	before, _, _ := strings.Cut(got, "  ping3")
	if answers := strings.Count(before, "/queue/back  pong"); answers != 2 {
		t.Fatalf("%d answers came before the third request, want 2:\n%s", answers, got)
	}
}
