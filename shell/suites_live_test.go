//go:build live

package shell_test

import (
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveExampleSuite(t *testing.T) {
	checkShop(t, func(t *testing.T) string {
		_, vhost := shelltest.InOwnVhost(t)
		return shelltest.Live(t, "AMQP") + "/" + vhost
	})
}

func TestLiveWaitingEndsAtAWrongPassword(t *testing.T) {
	wrong := func(url string) string { return "://guest:wrong@" + shelltest.HostOf(url) }
	for _, args := range [][]string{
		{"-b", "amqp" + wrong(shelltest.Live(t, "AMQP"))},
		{"-b", "stomp" + wrong(shelltest.Live(t, "STOMP"))},
		{"-b", shelltest.Live(t, "AMQP"), "--api", strings.Replace(shelltest.Live(t, "API"), "://", "://guest:wrong@", 1)},
	} {
		shelltest.InFolder(t, "a.stomp", "status")
		shelltest.Run("", append([]string{"test", ".", "--wait", "1m"}, args...)...).Want(t, 3).Lacks(t, "waiting")
	}
}
