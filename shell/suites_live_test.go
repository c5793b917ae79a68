//go:build live

package shell

import (
	"strings"
	"testing"
)

func TestLiveExampleSuite(t *testing.T) {
	checkShop(t, func(t *testing.T) string {
		_, vhost := inOwnVhost(t)
		return live(t, "AMQP") + "/" + vhost
	})
}

func TestLiveWaitingEndsAtAWrongPassword(t *testing.T) {
	wrong := func(url string) string { return "://guest:wrong@" + hostOf(url) }
	for _, args := range [][]string{
		{"-b", "amqp" + wrong(live(t, "AMQP"))},
		{"-b", "stomp" + wrong(live(t, "STOMP"))},
		{"-b", live(t, "AMQP"), "--api", strings.Replace(live(t, "API"), "://", "://guest:wrong@", 1)},
	} {
		inFolder(t, "a.stomp", "status")
		stompsh("", append([]string{"test", ".", "--wait", "1m"}, args...)...).want(t, 3).lacks(t, "waiting")
	}
}
