package topology_test

import (
	"fmt"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestExchangesThatPickOneQueue(t *testing.T) {
	for kind, key := range map[string]string{"x-consistent-hash": "10", "x-random": "any", "x-local-random": "''"} {
		script := fmt.Sprintf("exchange declare x %s\nfor q in a b\nqueue declare ${q}\nbind x ${q} %s\nend\n", kind, key)
		for i := range 40 {
			script += fmt.Sprintf("explain x k%d\nsend /exchange/x/k%[1]d hi\n", i)
		}
		text := shelltest.Run(script+"expect queue a --where '.ready >= 10 and .ready <= 30'", "-o", "json").Want(t, 0).Text
		var picks []string
		for _, rest := range strings.Split(text, `"queues":["`)[1:] {
			picks = append(picks, rest[:1])
		}
		for i := 0; i < 80; i += 2 {
			if picks[i] != picks[i+1] {
				t.Fatalf("%s: explain named %s, and the message went to %s", kind, picks[i], picks[i+1])
			}
		}
	}
	shelltest.Run("exchange declare x x-consistent-hash\nqueue declare q\nbind x q heavy").Want(t, 3, "weight")
	const delayed = "exchange declare x x-delayed-message x-delayed-type=fanout\nsubscribe /exchange/x\nsend /exchange/x hi -H x-delay:3000\nexpect none --for 2s\nexpect message"
	shelltest.Run(delayed, "--plugin", "delayed-message").Want(t, 0)
	shelltest.Run(delayed).Want(t, 3, "--plugin delayed-message")
}
