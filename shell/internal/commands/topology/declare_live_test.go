//go:build live

package topology_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveRedeclareShowsTypes(t *testing.T) {
	shelltest.Run("queue declare t-${run} --exclusive x-message-ttl=10000\nqueue declare t-${run} --exclusive x-message-ttl:=\"10000\"", "-b", shelltest.Live(t, "AMQP")).
		Want(t, 3, "sent as '10000' of type longstr, and the queue has '10000' of type long")
}
