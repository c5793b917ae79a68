//go:build live

package look_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveActiveMQGetsNoAdviceToAddAnAPI(t *testing.T) {
	for _, steps := range []string{"queues", "graph", "status", "queue declare a", "CONNECT\n\nqueues"} {
		shelltest.Run(steps, "-b", shelltest.Live(t, "ACTIVEMQ")).Want(t, 3, "which ActiveMQ does not have").Lacks(t, "--api")
	}
}
