package shell_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestAPolicysPatternCannotHoldTheEngine(t *testing.T) {
	const name = "orders.region.eu.west.service.billing.retry.queue.number"
	shelltest.Run("queue declare "+name+"\nqueue declare a-dlq\n"+`policy set p '^(?!amq\.)(\w+\.?)+-dlq$' max-length=1`+
		"\nsend a-dlq x --count 2\nexpect queue a-dlq ready=1").Want(t, 0)
	shelltest.Run("queue declare "+name+"\n"+`policy set p '^(\w+\.?)+(?<!x)-dlq$' max-length=1`).
		Want(t, 3, "takes more than the limit of 100ms")
}
